format: 1
name: cuda_reduction
description: A CUDA kernel. The sum of 500,000 integers, through shuffles and shared memory.
source: cuda/reduction.ptx
buffers:
  x: {shape: [500000], dtype: int32, random: 1}
  total: {shape: [1], dtype: int32}
launches:
  - {kernel: reduce, grid: 216, block: 256, shared_bytes: 32, args: [x, 500000, total]}
