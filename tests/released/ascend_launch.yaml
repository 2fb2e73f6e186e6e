format: 1
name: scale_and_shift
description: y = 6x - 1
source: kernels.py
include: [.]
defines: {EXTRA: 3}
time_limit: 60 s
races: warn
buffers:
  x: {file: x.npy}
  y: {shape: [64], dtype: fp32}
  noise: {shape: 64, dtype: fp32, random: 7}
launches:
  - {kernel: scale, grid: 2, args: [x, y, 2.0, null]}
  - {kernel: shift, args: [[y, {fp32: -1}]]}
kernel_name: s*
launch_count: 2
