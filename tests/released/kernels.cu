template <typename T, int N>
__global__ void scale(T *x, const T *unused) {
  x[blockIdx.x * blockDim.x + threadIdx.x] *= FACTOR * N;
}
