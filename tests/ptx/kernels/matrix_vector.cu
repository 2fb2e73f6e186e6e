// y = A x, with a block of one warp for each row. nvcc unrolls the loop 4 times, and ptxas makes
// that 16. With UNROLLED, the PTX has all 16 already.

__global__ void matrix_vector(const float* a, const float* x, float* y, int columns) {
    float sum = 0;
#ifdef UNROLLED
#pragma unroll 16
#endif
    for (int i = threadIdx.x; i < columns; i += 32) sum += a[blockIdx.x * columns + i] * x[i];
    for (int offset = 16; offset; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
    if (threadIdx.x == 0) y[blockIdx.x] = sum;
}
