format: 1
name: cuda_transpose
description: A CUDA kernel. A 1024 x 1024 transpose, with bank conflicts and then without.
source: cuda/transpose.ptx
buffers:                              # Each launch has its own, so that neither finds them in L2.
  in0: {shape: [1024, 1024], dtype: fp32, random: 1}
  out0: {shape: [1024, 1024], dtype: fp32}
  in1: {shape: [1024, 1024], dtype: fp32, random: 1}
  out1: {shape: [1024, 1024], dtype: fp32}
launches:
  - {kernel: transpose<0>, grid: [32, 32], block: [32, 8], args: [in0, out0, 1024, 1024]}
  - {kernel: transpose<1>, grid: [32, 32], block: [32, 8], args: [in1, out1, 1024, 1024]}
