// A side is a multiple of 32. A block is 32 x 8 threads, and its tile has no padding.

__global__ void tile_transpose(float* out, const float* in, int side) {
    __shared__ float tile[32][32];
    int top = blockIdx.y * 32, left = blockIdx.x * 32, x = threadIdx.x, y = threadIdx.y;
    for (int i = 0; i < 32; i += 8) tile[y + i][x] = in[(top + y + i) * side + left + x];
    __syncthreads();
    for (int i = 0; i < 32; i += 8) out[(left + y + i) * side + top + x] = tile[x][y + i];
}
