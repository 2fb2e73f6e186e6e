format: 1
name: two_engines
description: A GPU with a systolic array beside it
extends: gpu.yaml
default_engine: gpu
engines:
  gpu: {clock: 1.2 GHz, warp_scheduler: LRR, l2: {replacement: fifo, write_policy: Write-Back}}
  npu:
    kind: systolic
    clock: 500MHz
    rows: &side 16
    columns: *side
    dataflow: os
    input_buffer: &buffer {size: 32 KB}
    weight_buffer: {<<: *buffer, banks: 0x10}
    output_buffer: {size: 65_536 B}
    global_buffer: {size: 1 MiB, bytes_per_cycle: 64}
time_model: {overhead: 1.5 us, scale: 1.08, floor: 4 us, engine: gpu}
