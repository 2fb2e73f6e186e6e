format: 1
arch: systolic.yaml
workloads:
  - small.yaml
  - {source: transformer.yaml, batch: 1}
set: {engines.npu.dma.memory: ideal}
vary:
  - engines.npu.rows: 16..32x2
    engines.npu.input_buffer.size: [32 KiB, 64 KiB]
  - engines.npu.dataflow: [os]
