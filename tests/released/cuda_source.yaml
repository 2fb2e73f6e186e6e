format: 1
source: kernels.cu
include: .
defines: [FACTOR=2, UNUSED]
compiler_flags: --use_fast_math --maxrregcount=32
buffers:
  x: {file: x.npy, shape: [2, 32], dtype: fp32}
launches:
  - {kernel: "scale<float, 3>", grid: 2, block: 32, shared_bytes: 0, args: [x, null]}
