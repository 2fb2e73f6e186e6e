format: 1
name: cuda_histogram
description: A CUDA kernel. A histogram of a million bytes, with atomics.
source: cuda/histogram.ptx
buffers:
  data: {shape: [1000000], dtype: uint8, random: 1}
  counts: {shape: [256], dtype: uint32}
launches:
  - {kernel: histogram, grid: 216, block: 256, args: [data, 1000000, counts]}
