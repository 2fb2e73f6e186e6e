format: 1
name: linear
description: A MatMul and a Relu
onnx: linear.onnx
dims: {rows: 4}
batch: 2
dtype: int8
