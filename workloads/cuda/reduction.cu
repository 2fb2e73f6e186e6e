// Adds n integers to *total: first within each thread, then each warp, then each block.
// Blocks are whole warps, and need 4 bytes of dynamic shared memory for each warp.

__device__ int warp_sum(int value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xffffffff, value, distance);
    return value;
}

__global__ void reduce(const int* x, int n, int* total) {
    extern __shared__ int warp_sums[];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    int sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += x[i];
    sum = warp_sum(sum);
    if (lane == 0) warp_sums[warp] = sum;
    __syncthreads();

    if (warp == 0) {
        sum = warp_sum(lane < blockDim.x / 32 ? warp_sums[lane] : 0);
        if (lane == 0) atomicAdd(total, sum);
    }
}
