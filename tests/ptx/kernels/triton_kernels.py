"""Kernels in Triton. As a script, this writes their PTX for sm_80 into a folder, with no GPU."""

import json
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TARGET = GPUTarget("cuda", 80, 32)


@triton.jit
def matmul(a, b, c, m, n, k, tile: tl.constexpr, depth: tl.constexpr):
    """All three are row-major, and no side need be a whole number of tiles."""
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    sums = tl.zeros((tile, tile), tl.float32)
    for start in range(0, k, depth):
        across, down = start + tl.arange(0, depth)[None, :], start + tl.arange(0, depth)[:, None]
        left = tl.load(a + rows * k + across, (rows < m) & (across < k), 0.0)
        right = tl.load(b + down * n + columns, (down < k) & (columns < n), 0.0)
        sums = tl.dot(left, right, sums)
    tl.store(c + rows * n + columns, sums.to(tl.float16), (rows < m) & (columns < n))


@triton.jit
def softmax(x, y, length, width: tl.constexpr):
    columns = tl.arange(0, width)
    offsets, inside = tl.program_id(0) * length + columns, columns < length
    row = tl.load(x + offsets, inside, float("-inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + offsets, powers / tl.sum(powers, 0), inside)


def write_ptx(folder, kernel, types, constants, aligned):
    """The first `aligned` arguments are promised to be multiples of 16."""
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    promises = {(index,): [["tt.divisibility", 16]] for index in range(aligned)}
    compiled = triton.compile(ASTSource(kernel, signature, constants, promises), TARGET)
    path, needs = folder / compiled.name, compiled.metadata
    path.with_suffix(".ptx").write_text(compiled.asm["ptx"])
    shape = {"block": TARGET.warp_size * needs.num_warps, "shared_bytes": needs.shared}
    path.with_suffix(".json").write_text(json.dumps(shape))


if __name__ == "__main__":
    out = Path(sys.argv[1])
    write_ptx(out, matmul, ["*fp16"] * 3 + ["i32"] * 3, {"tile": 64, "depth": 32}, aligned=6)
    write_ptx(out, softmax, ["*fp32", "*fp32", "i32"], {"width": 1024}, aligned=2)
