format: 1
name: copy
description: A scaled copy
loop: copy.c
constants: {N: 2000}
