format: 1
name: cuda_wmma_gemm
description: A CUDA kernel. A 256 x 256 x 256 product on tensor cores, through wmma.
source: cuda/wmma_gemm.ptx
buffers:
  a: {shape: [256, 256], dtype: fp16, random: 1}
  b: {shape: [256, 256], dtype: fp16, random: 2}
  c: {shape: [256, 256], dtype: fp32}
launches:
  - {kernel: wmma_gemm, grid: [8, 8], block: [64, 2], args: [a, b, c, 256, 256, 256]}
