format: 1
name: cuda_softmax
description: A CUDA kernel. The softmax of 256 rows of 1,000 numbers.
source: cuda/softmax.ptx
buffers:
  x: {shape: [256, 1000], dtype: fp32, random: 1}
  y: {shape: [256, 1000], dtype: fp32}
launches:
  - {kernel: softmax, grid: 256, block: 128, args: [x, y, 1000]}
