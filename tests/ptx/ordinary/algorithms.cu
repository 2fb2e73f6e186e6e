// Kernels as a course on parallel programming would have them.
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
constexpr unsigned ALL = 0xFFFFFFFFu;

KERNEL scan(int* data, int n) {
  extern __shared__ int tree[];
  int t = threadIdx.x, step = 1;
  tree[2 * t] = data[2 * t];
  tree[2 * t + 1] = data[2 * t + 1];
  for (int d = n / 2; d > 0; d /= 2, step *= 2) {
    __syncthreads();
    if (t < d) tree[step * (2 * t + 2) - 1] += tree[step * (2 * t + 1) - 1];
  }
  if (t == 0) tree[n - 1] = 0;
  for (int d = 1; d < n; d *= 2) {
    step /= 2;
    __syncthreads();
    if (t < d) {
      int left = step * (2 * t + 1) - 1, right = left + step, kept = tree[left];
      tree[left] = tree[right];
      tree[right] += kept;
    }
  }
  __syncthreads();
  data[2 * t] = tree[2 * t];
  data[2 * t + 1] = tree[2 * t + 1];
}

KERNEL bitonic_sort(float* keys) {
  __shared__ float s[128];
  unsigned t = threadIdx.x;
  s[t] = keys[t];
  for (unsigned size = 2; size <= blockDim.x; size *= 2)
    for (unsigned gap = size / 2; gap; gap /= 2) {
      __syncthreads();
      unsigned other = t ^ gap;
      if (other > t && (s[t] > s[other]) == !(t & size)) {
        float kept = s[t];
        s[t] = s[other];
        s[other] = kept;
      }
    }
  __syncthreads();
  keys[t] = s[t];
}

__constant__ float WEIGHTS[3][3] = {{1, 2, 1}, {0, 0, 0}, {-1, -2, -1}};

KERNEL convolve(const unsigned char* __restrict__ image, float* out, int rows, int columns) {
  __shared__ unsigned char tile[10][10];
  for (int i = threadIdx.y * 8 + threadIdx.x; i < 100; i += 64) {
    int y = blockIdx.y * 8 + i / 10 - 1, x = blockIdx.x * 8 + i % 10 - 1;
    tile[i / 10][i % 10] = y >= 0 && y < rows && x >= 0 && x < columns ? image[y * columns + x] : 0;
  }
  __syncthreads();
  int y = blockIdx.y * 8 + threadIdx.y, x = blockIdx.x * 8 + threadIdx.x;
  if (y >= rows || x >= columns) return;
  float sum = 0;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) sum += WEIGHTS[i][j] * tile[threadIdx.y + i][threadIdx.x + j];
  out[y * columns + x] = sum;
}

__device__ float warp_sum(float value) {
  for (int gap = 16; gap; gap /= 2) value += __shfl_xor_sync(ALL, value, gap);
  return value;
}

KERNEL layer_norm(half2* x, int pairs) {
  half2* row = x + (INDEX / 32) * pairs;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x % 32; i < pairs; i += 32) {
    float2 v = __half22float2(row[i]);
    sum += v.x + v.y;
    squares += v.x * v.x + v.y * v.y;
  }
  float mean = warp_sum(sum) / (2 * pairs);
  float scale = rsqrtf(warp_sum(squares) / (2 * pairs) - mean * mean);
  for (int i = threadIdx.x % 32; i < pairs; i += 32)
    row[i] = (row[i] - __float2half2_rn(mean)) * __float2half2_rn(scale);
}

KERNEL causal_attention(const float4* q, const float4* k, const float4* v, float4* out) {
  __shared__ float4 keys[32], values[32];
  float4 mine = q[INDEX], sum = {};
  float top = -INFINITY, total = 0;
  for (int start = 0; start <= blockIdx.x * 32; start += 32) {
    keys[threadIdx.x] = k[start + threadIdx.x];
    values[threadIdx.x] = v[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 32 && start + j <= INDEX; j++) {
      float4 key = keys[j], value = values[j];
      float score = mine.x * key.x + mine.y * key.y + mine.z * key.z + mine.w * key.w;
      float new_top = fmaxf(top, score), old = __expf(top - new_top), p = expf(score - new_top);
      sum = {sum.x * old + p * value.x, sum.y * old + p * value.y, sum.z * old + p * value.z,
             sum.w * old + p * value.w};
      total = total * old + p;
      top = new_top;
    }
    __syncthreads();
  }
  out[INDEX] = {sum.x / total, sum.y / total, sum.z / total, sum.w / total};
}

KERNEL gravity(const double3* bodies, double3* pull, int n) {
  double3 me = bodies[INDEX], sum = {};
  for (int j = 0; j < n; j++) {
    double x = bodies[j].x - me.x, y = bodies[j].y - me.y, z = bodies[j].z - me.z;
    double scale = pow(x * x + y * y + z * z + 0.1, -1.5);
    sum = {sum.x + x * scale, sum.y + y * scale, sum.z + z * scale};
  }
  pull[INDEX] = sum;
}

KERNEL breadth_first(const int* starts, const short* edges, int* level) {
  int changed, depth = 0;
  do {
    changed = 0;
    if (level[threadIdx.x] == depth)
      for (int e = starts[threadIdx.x]; e < starts[threadIdx.x + 1]; e++)
        changed |= atomicCAS(&level[edges[e]], -1, depth + 1) == -1;
    depth++;
  } while (__syncthreads_or(changed));
}

KERNEL count_keys(const unsigned long long* keys, unsigned long long* table, unsigned* counts,
                  unsigned long long slots) {
  unsigned long long key = keys[INDEX], slot = key * 0x9E3779B97F4A7C15ull % slots;
  for (;; slot = (slot + 1) % slots) {
    unsigned long long found = atomicCAS(&table[slot], 0, key);
    if (found == 0 || found == key) break;
  }
  atomicAdd(&counts[slot], 1);
}

KERNEL keep_positive(const int* in, int* out, int* count) {
  if (in[INDEX] <= 0) return;
  unsigned peers = __activemask(), lane = threadIdx.x % 32, leader = __ffs(peers) - 1;
  int first = lane == leader ? atomicAdd(count, __popc(peers)) : 0;
  out[__shfl_sync(peers, first, leader) + __popc(peers & ((1u << lane) - 1))] = in[INDEX];
}

KERNEL locked_sum(int* lock, volatile int* sum) {
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  *sum = *sum + INDEX;
  __threadfence();
  atomicExch(lock, 0);
}

// Each block waits for the one before it, as a single-pass scan does.
KERNEL chained_sums(volatile int* sums) {
  if (threadIdx.x) return;
  while (blockIdx.x && !sums[blockIdx.x - 1]) {}
  sums[blockIdx.x] = (blockIdx.x ? sums[blockIdx.x - 1] : 1) + blockIdx.x;
}

__device__ unsigned finished;

KERNEL last_block_sums(const float* in, volatile float* parts, float* total) {
  __shared__ volatile float s[64];
  __shared__ bool is_last;
  unsigned t = threadIdx.x;
  s[t] = in[INDEX];
  __syncthreads();
  if (t < 32)
    for (int gap = 32; gap; gap /= 2) {
      float sum = s[t] + s[t + gap];
      __syncwarp();
      s[t] = sum;
      __syncwarp();
    }
  if (t == 0) {
    parts[blockIdx.x] = s[0];
    __threadfence();
    is_last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && t < gridDim.x) atomicAdd(total, parts[t]);
}
