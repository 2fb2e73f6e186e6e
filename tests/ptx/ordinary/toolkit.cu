// The toolkit's own headers.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_pipeline.h>

#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>
#include <cuda/std/complex>

namespace cg = cooperative_groups;
#define KERNEL extern "C" __global__ void

KERNEL groups(const int* in, int (*out)[128]) {
  __shared__ cg::block_tile_memory<128> scratch;
  auto block = cg::this_thread_block(scratch);
  __shared__ int staged[128];
  cg::memcpy_async(block, staged, in, sizeof staged);
  cg::wait(block);
  int t = block.thread_rank(), x = staged[t];
  auto eight = cg::tiled_partition<8>(block);
  auto warp = cg::tiled_partition<32>(block);
  out[0][t] = cg::reduce(eight, x, cg::plus<int>());
  out[1][t] = cg::inclusive_scan(warp, x);
  out[2][t] = cg::reduce(warp, x, cg::greater<int>());
  out[3][t] = cg::reduce(cg::labeled_partition(warp, t % 3), x, cg::plus<int>());
  if (t % 2) out[4][t] = cg::exclusive_scan(cg::coalesced_threads(), x);
  out[5][t] = cg::reduce(cg::tiled_partition<64>(block), x, cg::plus<int>());
  out[6][t] = eight.shfl_down((double)x, 3);
}

KERNEL grid_sync(int* data) {
  auto grid = cg::this_grid();
  int mine = data[grid.size() - 1 - grid.thread_rank()];
  grid.sync();
  data[grid.thread_rank()] = mine;
}

KERNEL cub_blocks(const float* in, float (*out)[256], unsigned* bins) {
  using Load = cub::BlockLoad<float, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<float, 64, 4, cub::BLOCK_STORE_VECTORIZE>;
  float items[4], sums[4];
  Load().Load(in, items);
  cub::BlockScan<float, 64>().InclusiveSum(items, sums);
  Store().Store(out[0], sums);
  float total = cub::BlockReduce<float, 64>().Sum(items);
  if (threadIdx.x == 0) out[1][0] = total;
  unsigned char digits[4];
  for (int i = 0; i < 4; i++) digits[i] = (int)items[i] & 15, sums[i] = items[i];
  cub::BlockHistogram<unsigned char, 64, 4, 16>().Histogram(digits, bins);
  cub::BlockRadixSort<float, 64, 4>().Sort(items);
  Store().Store(out[2], items);
  __shared__ cub::BlockMergeSort<float, 64, 4>::TempStorage merging;
  cub::BlockMergeSort<float, 64, 4>(merging).Sort(sums, [](float a, float b) { return a > b; });
  Store().Store(out[3], sums);
}

KERNEL cub_warps(const long long* in, long long* sums, double* segments) {
  __shared__ cub::WarpScan<long long, 16>::TempStorage scanning[2];
  __shared__ cub::WarpReduce<double>::TempStorage reducing;
  int t = threadIdx.x;
  cub::WarpScan<long long, 16>(scanning[t / 16]).InclusiveSum(in[t], sums[t]);
  segments[t] = cub::WarpReduce<double>(reducing).HeadSegmentedSum((double)in[t], t % 5 == 0);
}

KERNEL pipeline(const int* in, int* out, int steps) {
  __shared__ alignas(16) int stages[2][64];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  for (int step = 0, fetched = 0; step < steps; step++) {
    for (; fetched < steps && fetched < step + 2; fetched++) {
      pipe.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % 2], in + 64 * fetched, sizeof stages[0], pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    out[threadIdx.x] += stages[step % 2][63 - threadIdx.x];
    pipe.consumer_release();
  }
}

KERNEL barrier(const int* in, int* out, int steps) {
  __shared__ alignas(16) int stage[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> bar;
  auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&bar, block.size());
  block.sync();
  for (int step = 0; step < steps; step++) {
    cuda::memcpy_async(block, stage, in + 64 * step, cuda::aligned_size_t<16>(sizeof stage), bar);
    bar.arrive_and_wait();
    out[threadIdx.x] += stage[63 - threadIdx.x];
    bar.wait(bar.arrive());
  }
}

KERNEL primitives(const int* in, int* out, int steps) {
  __shared__ int stage[64];
  for (int step = 0; step < steps; step++) {
    __pipeline_memcpy_async(&stage[threadIdx.x], in + 64 * step + threadIdx.x, 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[threadIdx.x] += stage[63 - threadIdx.x];
    __syncthreads();
  }
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> turn(1);

KERNEL atomics(double* doubles, short* shorts, half* halves, __nv_bfloat162* brains, int* guarded) {
  int t = threadIdx.x + blockIdx.x * blockDim.x;
  cuda::atomic_ref<double, cuda::thread_scope_device>(doubles[0]).fetch_add(t);
  cuda::atomic_ref<double, cuda::thread_scope_device>(doubles[1]).fetch_max(t);
  cuda::atomic_ref<short>(shorts[t % 2]).fetch_sub(t);
  atomicAdd(&halves[t % 2], half(1));
  atomicAdd(brains, __floats2bfloat162_rn(1, 2));
  turn.acquire();
  *guarded += t;
  turn.release();
}

KERNEL small_floats(const float* in, float (*out)[32]) {
  int t = threadIdx.x;
  float x = in[t];
  half h = x;
  __nv_bfloat16 b = x;
  out[0][t] = float(__nv_fp8_e4m3(x));
  out[1][t] = float2(__nv_fp8x2_e5m2(float2{1, x})).y;
  out[2][t] = hexp(h);
  out[3][t] = h / half(3);
  out[4][t] = hsin(h);
  out[5][t] = __high2float(h2sqrt(__habs2(__halves2half2(1, h))));
  out[6][t] = b * b + b;
  out[7][t] = hlog(__habs(b));
  out[8][t] = __hmax(hfloor(h), __half(__half2int_rz(h)));
  out[9][t] = __low2float(__hgt2(__half2half2(h), __float2half2_rn(0)));
  out[10][t] = __shfl_xor_sync(~0u, b, 1);
  out[11][t] = (cuda::std::exp(cuda::std::complex<float>(0, x)) / cuda::std::complex<float>(0, 2)).real();
}
