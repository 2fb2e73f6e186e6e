format: 1
name: cuda_saxpy
description: A CUDA kernel. y = 2 x + y, on 100,000 numbers.
source: cuda/saxpy.ptx
buffers:
  x: {shape: [100000], dtype: fp32, random: 1}
  y: {shape: [100000], dtype: fp32, random: 2}
launches:
  - {kernel: saxpy, grid: 391, block: 256, args: [100000, 2.0, x, y]}
