// Counts each value among n bytes. A block counts in shared memory, and adds that to `counts`.

constexpr int BINS = 256;

__global__ void histogram(const unsigned char* data, int n, unsigned* counts) {
    __shared__ unsigned own[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) own[bin] = 0;
    __syncthreads();

    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[data[i]], 1);
    __syncthreads();

    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
        if (own[bin]) atomicAdd(&counts[bin], own[bin]);
}
