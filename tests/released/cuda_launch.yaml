format: 1
name: scale_and_shift
description: y = 6x - 1
source: kernels.ptx
instruction_limit: 1000
races: warn
buffers:
  x: {file: x.npy}
  y: {shape: [64], dtype: fp32}
  noise: {shape: 64, dtype: fp32, random: 7}
launches:
  - {kernel: affine, grid: 2, block: 32, args: [x, y, 3, [{fp32: 0}, {int32: 1}]]}
  - {kernel: affine, grid: [1, 1, 1], block: [64], shared_bytes: 1 KiB, args: [y, y, 2.0, [{fp32: [-1, 0]}]]}
