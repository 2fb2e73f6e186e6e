// C = A B on tensor cores, through wmma. A (m x k) and B (k x n) are fp16, C is fp32, and all are
// row-major. m, n and k are multiples of 16.
// Each warp works out 16 x 16 of C, straight from global memory. A block's warps lie along x and y.

#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

__global__ void wmma_gemm(const half* a, const half* b, float* c, int m, int n, int k) {
    int row = (blockIdx.y * blockDim.y + threadIdx.y) * 16;
    int column = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 16;
    if (row >= m || column >= n) return;

    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a_part;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b_part;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
    wmma::fill_fragment(sums, 0.0f);
    for (int first = 0; first < k; first += 16) {
        wmma::load_matrix_sync(a_part, a + row * k + first, k);
        wmma::load_matrix_sync(b_part, b + first * n + column, n);
        wmma::mma_sync(sums, a_part, b_part, sums);
    }
    wmma::store_matrix_sync(c + row * n + column, sums, n, wmma::mem_row_major);
}
