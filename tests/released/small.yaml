format: 1
layers:
  - {name: first, op: gemm, m: 32, n: 32, k: 32}
  - {name: second, op: relu, input: 1024}
