format: 1
name: every_layer
description: Each operation, and each key
dtype: fp16
start: chained
engine_fallback: yes
layers:
  - {name: stem, op: conv, input: [8, 9, 9], filters: 16, kernel: [3, 1], stride: 2, padding: [1, 0],
     dilation: 1, groups: 1, round_up: true, bias: true, activation: relu, batch: 2, start: cold}
  - {op: conv, input: [8, 8, 8], filters: 8, kernel: 3, dilation: 2, sparsity: "2:4", engine: npu}
  - {op: conv_transpose, input: [8, 4, 4], filters: 8, kernel: 2, stride: 2, engine: npu, dtype: native}
  - {op: gemm, m: 64, n: 64, k: 128, trans_b: true, tile: [64, 64, 32], stages: 2, split_k: 2}
  - {op: gemm, m: 8, n: 8, k: 8, batch: 2, trans_a: true, batched_b: true, dtype: fp32, count: 2}
  - {op: attention, heads: 2, kv_heads: 1, queries: 8, keys: 16, head_size: 16, causal: true,
     window: 8, cached: true, engine: npu}
  - {op: maxpool, input: [8, 8, 8], kernel: 2, start: warm}
  - {op: avgpool, input: [8, 4, 4], engine: npu}
  - {op: add, input: [8, 16], activation: gelu, engine: absent}
  - {op: mul, input: 128, broadcast: 16, engine: npu}
  - {op: silu, input: 1e3, engine: npu}
  - {op: softmax, input: [4, 32], engine: npu}
  - {op: layernorm, input: [4, 32], engine: npu}
  - {op: gather, rows: 4, width: 32, table_rows: 100, engine: npu}
  - {op: copy, input: [4, 32], output: 64, engine: npu}
