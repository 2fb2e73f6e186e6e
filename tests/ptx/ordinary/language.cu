// What C++ lets a kernel do besides arithmetic.
#include <cassert>
#include <cstdio>
#include <new>

#define KERNEL extern "C" __global__ void

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__device__ __noinline__ void quicksort(short* keys, int n) {
  if (n < 2) return;
  int smaller = 0;
  for (int i = 0; i < n; i++)
    if (keys[i] <= keys[n - 1]) {
      short kept = keys[i];
      keys[i] = keys[smaller];
      keys[smaller++] = kept;
    }
  quicksort(keys, smaller - 1);
  quicksort(keys + smaller, n - smaller);
}

KERNEL recursion(int* numbers, short* keys) {
  numbers[threadIdx.x] = fibonacci(threadIdx.x % 9);
  short own[6];
  memcpy(own, keys + 6 * threadIdx.x, sizeof own);
  quicksort(own, 6);
  memcpy(keys + 6 * threadIdx.x, own, sizeof own);
}

struct Shape {
  __device__ virtual float area() const = 0;
};
struct Square : Shape {
  float side;
  __device__ Square(float side) : side(side) {}
  __device__ float area() const override { return side * side; }
};
struct Strip : Shape {
  double length;
  __device__ Strip(double length) : length(length) {}
  __device__ float area() const override { return 2 * length; }
};

__device__ float negated(float x) { return -x; }
__device__ float halved(float x) { return x / 2; }
__device__ float (*FUNCTIONS[])(float) = {negated, halved, fabsf};

KERNEL indirect_calls(float* out) {
  __shared__ double storage[32][2];
  int t = threadIdx.x;
  if (t % 2) new (storage[t]) Square(t);
  else new (storage[t]) Strip(t);
  __syncthreads();
  out[t] = FUNCTIONS[t % 3](reinterpret_cast<Shape*>(storage[31 - t])->area());
}

KERNEL stack_machine(const char* programs, long long* out) {
  long long stack[8] = {threadIdx.x + 3ll};
  int top = 0;
  for (const char* at = programs + 8 * (threadIdx.x % 4);; at++) switch (*at) {
      case 'a': stack[top + 1] = stack[top]; top++; break;
      case 'b': top--; stack[top] += stack[top + 1]; break;
      case 'c': top--; stack[top] *= stack[top + 1]; break;
      case 'd': stack[top] <<= 33; [[fallthrough]];
      case 'e': stack[top] = -stack[top]; break;
      case 'f': stack[top] /= 7; continue;
      case 'g': stack[top] %= stack[0] >> 20 | 5; break;
      case 'h': stack[top] = (__int128)stack[top] * 1000000007 / (threadIdx.x + 1000000007); break;
      default: goto done;
    }
done:
  out[threadIdx.x] = stack[top];
}

struct Settings {
  char tag;
  double scale;
  short offsets[5];
  unsigned low : 3, high : 9;
};

__device__ __noinline__ Settings changed(Settings settings, int t, bool doubles, signed char step) {
  settings.offsets[t % 5] += step;
  settings.scale *= doubles ? 2 : 1;
  settings.high += settings.low;
  return settings;
}

KERNEL structs(Settings settings, double* out) {
  int t = threadIdx.x;
  Settings own = changed(settings, t, t & 1, -t);
  auto shifted = [&](auto x) { return x + own.offsets[t % 5] + settings.offsets[(t + 1) % 5]; };
  out[t] = shifted(own.scale) + own.tag + own.high;
}

KERNEL heap(int* out) {
  int t = threadIdx.x;
  for (int round = 0; round < 3; round++) {  // Together, these would not fit.
    int count = 20000 + 400 * t;
    volatile int* numbers = new int[count];
    numbers[0] = numbers[count - 1] = t;
    __syncthreads();
    out[t] += numbers[0] + numbers[count - 1];
    delete[] numbers;
    __syncthreads();
  }
  if (malloc(1ull << 30) || malloc(7 << 20)) out[t] = -1;
}

KERNEL prints(int limit) {
  assert(threadIdx.x < limit);
  if (threadIdx.x == 1) printf("%s %03d %lld %.2f %c|%5.1e\n", "lane", threadIdx.x, -1ll << 40, 0.5f, 'x', 1e10);
}
