"""`tl.dot`, which is `mma.sync` on sm_80 and for small tiles, and otherwise `wgmma`.

Whole numbers make every sum exact, so they test the layouts to the bit. Random numbers test the rounding.
"""

import torch
import triton
import triton.language as tl

from .inputs import edges, random, whole, zeros
from .registry import BITS, VALUES, Within, add, name_of, probe


@triton.jit
def _matmul(a, b, out, k, am, ak, bk, bn, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, PRECISION: tl.constexpr):
    rows, columns, inner = tl.program_id(0) * M + tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, K)
    total = tl.zeros((M, N), out.dtype.element_ty)
    for start in range(0, k, K):
        x = tl.load(a + rows * am + (start + inner)[None, :] * ak, (start + inner)[None, :] < k, other=0.0)
        y = tl.load(b + (start + inner)[:, None] * bk + columns * bn, (start + inner)[:, None] < k, other=0.0)
        total = tl.dot(x, y, total, input_precision=PRECISION, out_dtype=out.dtype.element_ty)
    tl.store(out + rows * N + columns, total)


def matmul(dtype, tile, order="rc", result=torch.float32, precision=None, error=None, other=None, **options):
    """`order` says of A and of B whether its rows or its columns are contiguous. `error` is for random numbers."""
    (m, n, step), k = tile, 3 * tile[2] + 16
    for name, make, bound in [("whole", whole, BITS)] + ([("random", random, Within(0, error))] if error else []):
        a = make(dtype, 2 * m, k) if order[0] == "r" else make(dtype, k, 2 * m).T
        b = make(other or dtype, k, n, seed=1) if order[1] == "r" else make(other or dtype, n, k, seed=1).T
        out = zeros(result, 2 * m, n)
        _matmul[(2,)](a, b, out, k, *a.stride(), *b.stride(), m, n, step, precision, **options)
        yield name, out, bound


HOPPER = {"archs": ("sm_90",)}
E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2
for size, tile in (("small", (32, 16, 32)), ("large", (64, 64, 32))):
    for each in (torch.float16, torch.bfloat16):
        add(f"dot_{size}_{name_of(each)}", matmul, each, tile, error=5e-5)
    add(f"dot_{size}_into_float16", matmul, torch.float16, tile, result=torch.float16)
    add(f"dot_{size}_tf32", matmul, torch.float32, tile, error=5e-5)
    add(f"dot_{size}_tf32x3", matmul, torch.float32, tile, precision="tf32x3", error=5e-5)
    add(f"dot_{size}_int8", matmul, torch.int8, tile, result=torch.int32)
    # The card sums products of fp8 in about 14 bits.
    add(f"dot_{size}_e4m3", matmul, E4M3, tile, error=2e-2, **HOPPER)
    add(f"dot_{size}_e5m2_by_e4m3", matmul, E5M2, tile, other=E4M3, **HOPPER)
add("dot_ieee", matmul, torch.float32, (16, 16, 16), precision="ieee", error=5e-5)
add("dot_float64", matmul, torch.float64, (32, 16, 16), result=torch.float64, error=1e-13)
for order in ("rr", "cr", "cc", "rc"):
    for width in (16, 32, 64):
        add(f"dot_{order}_{width}", matmul, torch.float16, (64, width, width), order)
add("dot_two_warpgroups", matmul, torch.bfloat16, (128, 128, 64), "rr", num_warps=8)
add("dot_without_pipeline", matmul, torch.float16, (64, 32, 128), "rr", num_stages=1)
add("dot_tf32_transposed", matmul, torch.float32, (64, 32, 16), "cr")


@triton.jit
def _attention(q, k, v, out, n, M: tl.constexpr, D: tl.constexpr):
    rows, across = tl.arange(0, M)[:, None], tl.arange(0, D)[None, :]
    query = tl.load(q + rows * D + across)
    peak, total = tl.full((M,), float("-inf"), tl.float32), tl.zeros((M,), tl.float32)
    result = tl.zeros((M, D), tl.float32)
    for start in range(0, n, M):
        scores = tl.dot(query, tl.trans(tl.load(k + (start + rows) * D + across))) * 0.25
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, fading = tl.exp2(scores - higher[:, None]), tl.exp2(peak - higher)
        values = tl.load(v + (start + rows) * D + across)
        result = tl.dot(weights.to(values.dtype), values, result * fading[:, None])
        peak, total = higher, total * fading + tl.sum(weights, 1)
    tl.store(out + rows * D + across, result / total[:, None])


@probe
def attention():
    q, k, v = (random(torch.float16, 192, 32, seed=seed) for seed in range(3))
    out = zeros(torch.float16, 64, 32)
    _attention[(1,)](q, k, v, out, 192, 64, 32)
    yield "all", out, Within(1, 2e-4)


@triton.jit
def _chained(a, b, out, M: tl.constexpr):
    at = tl.arange(0, M)[:, None] * M + tl.arange(0, M)
    x, y = tl.load(a + at), tl.load(b + at)
    first = tl.dot(x, y).to(x.dtype)
    tl.store(out + at, tl.dot(tl.trans(first), tl.dot(first, y).to(x.dtype)).to(out.dtype.element_ty))


def chained(dtype, size, warps):
    a, b = (whole(dtype, size, size, seed=seed, low=-1, high=2) for seed in range(2))
    out = zeros(dtype, size, size)
    _chained[(1,)](a, b, out, size, num_warps=warps)
    yield "all", out, BITS


add("chained_dots", chained, torch.float16, 64, 4)
add("chained_dots_tf32", chained, torch.float32, 64, 4)
add("chained_dots_in_a_warp", chained, torch.bfloat16, 16, 1)


def special_values(dtype, size):
    """Each sum has one term that is not zero."""
    a, b, out = torch.zeros(size, 32, dtype=dtype), torch.ones(32, size, dtype=dtype), zeros(torch.float32, size, size)
    a[:30, 3] = edges(dtype)
    b[3, :4] = torch.tensor([0.0, -2.0, float("inf"), 0.25], dtype=dtype)
    _matmul[(1,)](a.cuda(), b.cuda(), out, 32, 32, 1, size, 1, size, size, 32, None)
    yield "all", out + 0.0, VALUES


for each in (torch.float16, torch.bfloat16, torch.float32):
    for size in (32, 64):
        add(f"dot_of_edges_{name_of(each)}_{size}", special_values, each, size)


@triton.jit
def _scaled(a, scales, b, out, FORMAT: tl.constexpr, BYTES: tl.constexpr):
    rows = tl.arange(0, 64)[:, None]
    x, s = tl.load(a + rows * BYTES + tl.arange(0, BYTES)), tl.load(scales + rows * 2 + tl.arange(0, 2))
    y = tl.load(b + rows * 64 + tl.arange(0, 64))
    tl.store(out + rows * 64 + tl.arange(0, 64), tl.dot_scaled(x, s, FORMAT, y, None, "bf16"))


def scaled(format):
    a = random(torch.uint8, 64, 32) if format == "e2m1" else whole(E5M2, 64, 64).view(torch.uint8)
    out, scales = zeros(torch.float32, 64, 64), whole(torch.uint8, 64, 2, low=125, high=130)
    _scaled[(1,)](a, scales, whole(torch.bfloat16, 64, 64), out, format, a.shape[1])
    yield "all", out, BITS


for each in ("e2m1", "e5m2"):
    add(f"dot_scaled_{each}", scaled, each)
