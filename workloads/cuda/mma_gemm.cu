// C = A B on tensor cores, through cp.async, ldmatrix and mma.sync. A (m x k) and B (k x n) are
// fp16, C is fp32, and all are row-major. m and n are multiples of 64, and k is one of 32.
// A block of four warps works out 64 x 64 of C, and fetches the next tiles of A and B meanwhile.

#include <cuda_fp16.h>

constexpr int TILE = 64, DEPTH = 32, THREADS = 128;
constexpr int CHUNK = 8;  // Elements in 16 bytes. One more in each row keeps ldmatrix conflict-free.

struct alignas(16) Stage {
    half a[TILE][DEPTH + CHUNK];
    half b[DEPTH][TILE + CHUNK];
};

__device__ unsigned shared_address(const void* pointer) {
    return (unsigned)__cvta_generic_to_shared(pointer);
}

template <int ROWS, int PADDED>
__device__ void start_copy(half (&tile)[ROWS][PADDED], const half* from, int stride) {
    constexpr int CHUNKS_IN_ROW = PADDED / CHUNK - 1;
    for (int first = 0; first < ROWS * CHUNKS_IN_ROW; first += THREADS) {
        unsigned chunk = first + threadIdx.x;
        int row = chunk / CHUNKS_IN_ROW, column = chunk % CHUNKS_IN_ROW * CHUNK;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(
            &tile[row][column])), "l"(from + row * stride + column));
    }
}

// Both load 16 x 16 elements, as four matrices of 8 x 8. Each lane names a row of one.
__device__ void load_a(unsigned (&to)[4], const half* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(shared_address(row)));
}

__device__ void load_b(unsigned (&to)[4], const half* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(shared_address(row)));
}

__device__ void multiply_add(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__global__ void __launch_bounds__(THREADS)
mma_gemm(const half* a, const half* b, float* c, int n, int k) {
    __shared__ Stage stages[2];
    int lane = threadIdx.x % 32, top = threadIdx.x / 64 * 32, left = threadIdx.x / 32 % 2 * 32;
    a += blockIdx.y * TILE * k;
    b += blockIdx.x * TILE;
    c += (blockIdx.y * TILE + top) * n + blockIdx.x * TILE + left;

    auto fetch = [&](int step) {
        if (step * DEPTH < k) {
            start_copy(stages[step % 2].a, a + step * DEPTH, k);
            start_copy(stages[step % 2].b, b + step * DEPTH * n, n);
        }
        asm volatile("cp.async.commit_group;");
    };

    float sums[2][4][4] = {};  // A warp has 32 x 32 of C, in pieces of 16 x 8.
    fetch(0);
    for (int step = 0; step * DEPTH < k; ++step) {
        fetch(step + 1);
        asm volatile("cp.async.wait_group 1;" ::: "memory");
        __syncthreads();
        const Stage& stage = stages[step % 2];
        for (int depth = 0; depth < DEPTH; depth += 16) {
            unsigned a_parts[2][4], b_parts[2][4];
            for (int i = 0; i < 2; ++i) {
                load_a(a_parts[i], &stage.a[top + i * 16 + lane % 16][depth + lane / 16 * 8]);
                load_b(b_parts[i], &stage.b[depth + lane % 16][left + i * 16 + lane / 16 * 8]);
            }
            for (int i = 0; i < 2; ++i)
                for (int j = 0; j < 4; ++j)
                    multiply_add(sums[i][j], a_parts[i], b_parts[j / 2][j % 2 * 2],
                                 b_parts[j / 2][j % 2 * 2 + 1]);
        }
        __syncthreads();
    }

    for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 4; ++j)
            for (int lower = 0; lower < 2; ++lower) {
                float* pair = c + (i * 16 + lower * 8 + lane / 4) * n + j * 8 + lane % 4 * 2;
                *(float2*)pair = make_float2(sums[i][j][lower * 2], sums[i][j][lower * 2 + 1]);
            }
}
