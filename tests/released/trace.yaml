format: 1
name: add
description: The first of two kernels
trace: trace/kernelslist.g
kernel_name: ["*"]
launch_count: 1
