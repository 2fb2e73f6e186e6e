// D = A B with CUTLASS: fp16 with fp32 sums. A and D are row-major, and B is column-major.
// The grid is [m / 128, n / 128], rounded up. A block has 128 threads, and 16 KiB of shared memory
// for each stage: three with Ampere's instructions, or two with Volta's if VOLTA is defined.

#include <cutlass/cutlass.h>
#include <cutlass/epilogue/thread/linear_combination.h>
#include <cutlass/gemm/kernel/default_gemm.h>
#include <cutlass/gemm/threadblock/threadblock_swizzle.h>

using Half = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
using cutlass::gemm::GemmShape;

constexpr int ALIGNMENT = 8;

#ifdef VOLTA
using Chip = cutlass::arch::Sm70;
using Instruction = GemmShape<8, 8, 4>;
constexpr int STAGES = 2;
#else
using Chip = cutlass::arch::Sm80;
using Instruction = GemmShape<16, 8, 16>;
constexpr int STAGES = 3;
#endif

using Gemm = cutlass::gemm::kernel::DefaultGemm<
    Half, Rows, ALIGNMENT, Half, Columns, ALIGNMENT, Half, Rows, float,
    cutlass::arch::OpClassTensorOp, Chip,
    GemmShape<128, 128, 32>, GemmShape<64, 64, 32>, Instruction,
    cutlass::epilogue::thread::LinearCombination<Half, ALIGNMENT, float, float>,
    cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>,
    STAGES, false, cutlass::arch::OpMultiplyAdd>::GemmKernel;

static_assert(Gemm::kThreadCount == 128 && sizeof(Gemm::SharedStorage) == STAGES * 16 * 1024);

__global__ void __launch_bounds__(Gemm::kThreadCount)
cutlass_gemm(Half* a, Half* b, Half* d, int m, int n, int k) {
    extern __shared__ __align__(16) char shared[];
    Gemm::Params params({m, n, k}, {(int)gridDim.x, (int)gridDim.y, 1}, {a, Rows(k)},
                        {b, Columns(k)}, {d, Rows(n)}, {d, Rows(n)}, {1.0f, 0.0f});
    Gemm()(params, *reinterpret_cast<Gemm::SharedStorage*>(shared));
}
