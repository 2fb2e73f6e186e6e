format: 1
name: cuda_mma_gemm
description: A CUDA kernel. A 512 x 512 x 512 product through cp.async, ldmatrix and mma.sync.
source: cuda/mma_gemm.ptx
buffers:
  a: {shape: [512, 512], dtype: fp16, random: 1}
  b: {shape: [512, 512], dtype: fp16, random: 2}
  c: {shape: [512, 512], dtype: fp32}
launches:
  - {kernel: mma_gemm, grid: [8, 8], block: 128, args: [a, b, c, 512, 512]}
