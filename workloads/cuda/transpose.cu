// Transposes a matrix through shared memory, so that both its reads and its writes are coalesced.
// A block is 32 x 8 threads, and moves a tile of 32 x 32.
//
// With no padding, a column of the tile lies in one bank, and a warp reads it in 32 passes.
// One word of padding in each row spreads it over all the banks.

constexpr int TILE = 32, BLOCK_ROWS = 8;

template <int PADDING>
__global__ void transpose(const float* in, float* out, int rows, int columns) {
    __shared__ float tile[TILE][TILE + PADDING];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE, x = threadIdx.x;

    for (int step = 0; step < TILE; step += BLOCK_ROWS) {
        int y = threadIdx.y + step;
        if (top + y < rows && left + x < columns)
            tile[y][x] = in[(top + y) * columns + left + x];
    }
    __syncthreads();
    for (int step = 0; step < TILE; step += BLOCK_ROWS) {
        int y = threadIdx.y + step;
        if (left + y < columns && top + x < rows)
            out[(left + y) * rows + top + x] = tile[x][y];
    }
}

template __global__ void transpose<0>(const float*, float*, int, int);
template __global__ void transpose<1>(const float*, float*, int, int);
