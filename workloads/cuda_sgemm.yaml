format: 1
name: cuda_sgemm
description: A CUDA kernel. A 256 x 256 x 256 product in fp32, through tiles in shared memory.
source: cuda/sgemm.ptx
buffers:
  a: {shape: [256, 256], dtype: fp32, random: 1}
  b: {shape: [256, 256], dtype: fp32, random: 2}
  c: {shape: [256, 256], dtype: fp32}
launches:
  - {kernel: sgemm, grid: [16, 16], block: [16, 16], args: [a, b, c, 256, 256, 256]}
