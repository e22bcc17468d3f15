"""Triton's own operators and conversions, on edge values."""

import torch
import triton
import triton.language as tl

from .inputs import operands, random, zeros
from .registry import BITS, VALUES, Within, add, name_of, probe

N = 1024
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
INTEGERS = (torch.int8, torch.uint8, torch.int16, torch.int32, torch.uint32, torch.int64)


@triton.jit
def _store_rows(out, rows, N: tl.constexpr):
    for row in tl.static_range(len(rows)):
        tl.store(out + row * N + tl.arange(0, N), rows[row])


@triton.jit
def _integers(a, b, out, N: tl.constexpr):
    x, y = tl.load(a + tl.arange(0, N)), tl.load(b + tl.arange(0, N))
    divisor = tl.where((y == 0) | (y + 1 == 0), 3, y).to(y.dtype)
    amount = y & (x.dtype.primitive_bitwidth - 1)
    rows = (x + y, x - y, x * y, x // divisor, x % divisor, x << amount, x >> amount, x & y | x ^ ~y)
    _store_rows(out, rows + (tl.minimum(x, y), tl.maximum(x, y), tl.abs(x), x < y), N)


def integers(dtype):
    out = zeros(dtype, 12, N)
    _integers[(1,)](*operands(dtype, N)[:2], out, N)
    yield "all", out, BITS


@triton.jit
def _floats(a, b, c, out, N: tl.constexpr):
    x, y, z = tl.load(a + tl.arange(0, N)), tl.load(b + tl.arange(0, N)), tl.load(c + tl.arange(0, N))
    extremes = (tl.minimum(x, y), tl.maximum(x, y), tl.maximum(x, y, tl.PropagateNan.ALL))
    _store_rows(out, (x + y, x - z, x * y, tl.fma(x, z, y), -x, tl.abs(x), x < y, x != y) + extremes, N)


def floats(dtype):
    out = zeros(dtype, 11, N)
    _floats[(1,)](*operands(dtype, N), out, N)
    for name, row in zip(
        ["add", "sub", "mul", "fma", "neg", "abs", "lt", "ne", "min", "max", "max_nan"], out, strict=True
    ):
        yield name, row, VALUES


@triton.jit
def _of_nans(a, out, sums, N: tl.constexpr):
    at = tl.arange(0, N)
    x, y = tl.load(a + at), tl.load(a + N - 1 - at)
    extremes = (tl.minimum(x, y), tl.maximum(x, y))
    keeping = (tl.minimum(x, y, tl.PropagateNan.ALL), tl.maximum(x, y, tl.PropagateNan.ALL))
    _store_rows(out, (x + y, x - y, x * y, tl.fma(x, y, y)) + extremes + keeping, N)
    # Several lanes hold each sum, in another order of its terms, and they all store it.
    tl.store(sums + tl.arange(0, 16), tl.sum(x.reshape(16, N // 16), 1))


def of_nans(dtype):
    words = {2: torch.int16, 4: torch.int32}[dtype.itemsize]
    infinity = torch.tensor(torch.inf, dtype=dtype).view(words)
    x = (((torch.arange(N) * 2654435761).to(words)) | infinity | 1).view(dtype).cuda()
    out, sums = zeros(dtype, 8, N), zeros(dtype, 16)
    _of_nans[(1,)](x, out, sums, N)
    yield "each", out, BITS
    yield "sums", sums, BITS


@triton.jit
def _convert(a, outs, N: tl.constexpr, ROUNDING: tl.constexpr, LOW: tl.constexpr, HIGH: tl.constexpr):
    x = tl.load(a + tl.arange(0, N))
    if HIGH:
        x = tl.where((x >= LOW) & (x <= HIGH), x, 0)  # LLVM leaves the rest undefined
    for place in tl.static_range(len(outs)):
        tl.store(outs[place] + tl.arange(0, N), x.to(outs[place].dtype.element_ty, fp_downcast_rounding=ROUNDING))


def convert(source, targets, rounding=None, limits=(0, 0)):
    is_fp8 = source.is_floating_point and source.itemsize == 1
    x = torch.arange(N).to(torch.uint8).view(source).cuda() if is_fp8 else operands(source, N)[0]
    outs = tuple(zeros(target, N) for target in targets)
    _convert[(1,)](x, outs, N, rounding, *limits)
    for target, out in zip(targets, outs, strict=True):
        yield name_of(target), out, BITS


for each in INTEGERS:
    add(f"integers_{name_of(each)}", integers, each)
    add(f"convert_{name_of(each)}", convert, each, (*FLOATS, torch.int8, torch.int32, torch.int64))
for each in FLOATS[:3]:
    add(f"nans_{name_of(each)}", of_nans, each)
for each in FLOATS:
    add(f"floats_{name_of(each)}", floats, each)
    add(f"convert_{name_of(each)}", convert, each, [other for other in FLOATS if other != each])
    add(f"truncate_{name_of(each)}", convert, each, (torch.int32, torch.int64), limits=(-60000, 60000))
    add(f"truncate_{name_of(each)}_narrow", convert, each, (torch.int8, torch.uint8, torch.int16))
add("convert_towards_zero", convert, torch.float32, (torch.float16, torch.bfloat16), "rtz")
for each in FLOATS[:3]:
    fp8 = (torch.float8_e4m3fn, torch.float8_e5m2)
    add(f"convert_{name_of(each)}_to_fp8", convert, each, fp8, archs=("sm_90",))
add("convert_float8_e4m3fn", convert, torch.float8_e4m3fn, FLOATS[:3], archs=("sm_90",))
add("convert_float8_e5m2", convert, torch.float8_e5m2, FLOATS[:3])
add("convert_to_e5m2_by_bits", convert, torch.float16, (torch.float8_e5m2,), limits=(-9, 9), archs=("sm_80",))


@triton.jit
def _math(a, b, out, N: tl.constexpr):
    x, y = tl.load(a + tl.arange(0, N)), tl.load(b + tl.arange(0, N))
    rows = (tl.floor(x), tl.ceil(x), x / y, tl.sqrt(x), tl.rsqrt(x), tl.exp2(x), tl.exp(x), tl.log(x), tl.log2(x))
    _store_rows(out, rows + (tl.sin(x), tl.cos(x), tl.erf(x), tl.sigmoid(x), x % y), N)


def math(dtype):
    out = zeros(dtype, 14, 128)
    _math[(1,)](*operands(dtype, 128)[:2], out, 128)
    names = [
        "floor",
        "ceil",
        "div",
        "sqrt",
        "rsqrt",
        "exp2",
        "exp",
        "log",
        "log2",
        "sin",
        "cos",
        "erf",
        "sigmoid",
        "remainder",
    ]
    for name, row in zip(names, out, strict=True):
        yield name, row, VALUES if name in ("floor", "ceil") else Within(4)


add("math_float32", math, torch.float32)
add("math_float64", math, torch.float64)


@triton.jit
def _rounded(a, b, out, N: tl.constexpr):
    x, y = tl.load(a + tl.arange(0, N)), tl.load(b + tl.arange(0, N))
    limit = tl.where(y == y, tl.abs(y), 1)
    _store_rows(out, (tl.div_rn(x, y), tl.sqrt_rn(x), tl.clamp(x, -limit, limit), tl.clamp(x, -2.0, 2.0)), N)


@probe
def rounded_to_nearest():
    out = zeros(torch.float32, 4, N)
    _rounded[(1,)](*operands(torch.float32, N)[:2], out, N)
    yield "quotient and root", out[:2], VALUES
    # Of a NaN, and of two zeros, Triton leaves the result to the architecture.
    yield "clamp", out[2:, 900:], VALUES


@triton.jit
def _philox(a, out, seed, N: tl.constexpr):
    x = tl.load(a + tl.arange(0, N))
    wide = tl.umulhi(x.to(tl.uint64) * 0x123456789, x.to(tl.uint64) << 31)
    rows = (tl.randint(seed, x), tl.rand(seed, x).to(tl.uint32, bitcast=True), tl.umulhi(x, x), wide >> 7)
    _store_rows(out, rows, N)


@probe
def philox():
    out = zeros(torch.uint32, 4, 256)
    _philox[(1,)](random(torch.uint32, 256), out, 1234, 256)
    yield "all", out, BITS


@triton.jit
def _ids(out):
    place = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0) + tl.program_id(0)
    tl.store(out + place, tl.program_id(0) + 10 * tl.program_id(1) + 100 * tl.program_id(2) + 1000 * tl.num_programs(2))


@probe
def program_ids():
    out = zeros(torch.int32, 24)
    _ids[(2, 3, 4)](out)
    yield "all", out, BITS


@triton.jit
def _checked(a, out, N: tl.constexpr):
    x = tl.load(a + tl.arange(0, N))
    tl.device_assert(x == x, "a NaN")
    if tl.program_id(0) > 0:
        tl.device_print("x", x)
    tl.store(out + tl.arange(0, N), x)


@probe
def assertion_and_print():
    out = zeros(torch.float32, 128)
    _checked[(1,)](random(torch.float32, 128), out, 128, debug=True)
    yield "all", out, BITS


@triton.jit
def _through_e4b15(a, out, N: tl.constexpr):
    tl.store(out + tl.arange(0, N), tl.load(a + tl.arange(0, N)).to(tl.float8e4b15).to(tl.float16))


def through_e4b15():
    out = zeros(torch.float16, N)
    _through_e4b15[(1,)](operands(torch.float16, N)[0], out, N)
    yield "all", out, BITS


add("convert_through_e4b15", through_e4b15, archs=("sm_80",))


@triton.jit
def _shift(a, b, out, N: tl.constexpr):
    x, amount = tl.load(a + tl.arange(0, N)), tl.load(b + tl.arange(0, N))
    _store_rows(out, (x << amount, x >> amount, x.to(tl.uint32) >> amount.to(tl.uint32)), N)


@probe
def shifts_past_the_width():
    out = zeros(torch.int32, 3, N)
    _shift[(1,)](*operands(torch.int32, N)[:2], out, N)
    yield "all", out, BITS
