"""The functions of libdevice that Triton offers. They are inlined, so this tests the NVVM intrinsics in them."""

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import libdevice

from .inputs import operands, zeros
from .registry import BITS, VALUES, Within, add, name_of

F32, F64, I32, U32, I64, U64 = torch.float32, torch.float64, torch.int32, torch.uint32, torch.int64, torch.uint64


@triton.jit
def _call(a, b, c, out, NAMES: tl.constexpr, ARITY: tl.constexpr, N: tl.constexpr):
    at = tl.arange(0, N)
    x, y, z = tl.load(a + at), tl.load(b + at), tl.load(c + at)
    for row in tl.static_range(len(NAMES)):
        if ARITY == 1:
            result = getattr(libdevice, NAMES[row])(x)
        elif ARITY == 2:
            result = getattr(libdevice, NAMES[row])(x, y)
        else:
            result = getattr(libdevice, NAMES[row])(x, y, z)
        tl.store(out + row * N + at, result)


def call(names, arity, source, target, bound, largest=None, **options):
    size = 128 if isinstance(bound, Within) else 1024
    inputs, out = operands(source, size), zeros(target, len(names), size)
    if largest:
        inputs = [torch.where(x.abs() > largest, 0.75, x) for x in inputs]
    _call[(1,)](*inputs, out, tuple(map(tl.constexpr, names)), arity, size, num_warps=8, **options)
    for name, row in zip(names, out, strict=True):
        yield name, row, bound


def group(names, arity, source, target, bound, **options):
    names = names.split()
    title = f"libdevice_{names[0]}_{name_of(source)}"
    add(title, call, names, arity, source, target, bound, **options)
    if source == F32:
        add(f"{title}_with_denormals", call, names, arity, source, target, bound, enable_reflect_ftz=False, **options)


def rounded(*stems):
    return " ".join(f"{stem}_{mode}" for stem in stems for mode in ("rn", "rz", "rd", "ru"))


for real, word in ((F32, "float"), (F64, "double")):
    group("floor ceil trunc rint round nearbyint abs logb " + rounded("rcp", "sqrt"), 1, real, real, VALUES)
    group(rounded("add", "sub", "mul", "div") + " copysign fdim nextafter", 2, real, real, VALUES)
    group(rounded("fma") + " fma", 3, real, real, VALUES)
    group(rounded(f"{word}2int", f"{word}2uint") + " isnan isinf signbit ilogb", 1, real, I32, BITS)
    group(rounded(f"{word}2ll", f"{word}2ull") + " llrint llround", 1, real, I64, BITS)
    group(rounded(f"ll2{word}"), 1, I64, real, BITS)
    group(rounded(f"ull2{word}"), 1, U64, real, BITS)
    group("sqrt rsqrt cbrt rcbrt exp exp2 exp10 expm1 log log2 log10 log1p", 1, real, real, Within(4))
    group("tan sinpi cospi asin acos atan sinh cosh tanh asinh acosh atanh", 1, real, real, Within(4))
    group("erf erfc erfcx erfinv erfcinv normcdf normcdfinv tgamma cyl_bessel_i0", 1, real, real, Within(8))
    group("pow atan2 hypot rhypot fmod remainder", 2, real, real, Within(4))
group("saturatef rsqrt_rn", 1, F32, F32, VALUES)
group(rounded("double2float"), 1, F64, F32, BITS)
group("double2hiint double2loint", 1, F64, I32, BITS)
group(rounded("int2float"), 1, I32, F32, BITS)
group(rounded("uint2float"), 1, U32, F32, BITS)
group("int2double_rn", 1, I32, F64, BITS)
group("uint2double_rn", 1, U32, F64, BITS)
group("hiloint2double", 2, I32, F64, BITS)
group("clz popc brev ffs abs", 1, I32, I32, BITS)
group("byte_perm", 3, I32, I32, BITS)
for each in (I32, U32):
    group("mulhi mul24 hadd rhadd", 2, each, each, BITS)
group("mulhi", 2, I64, I64, BITS)
group("lgamma j0 j1 y0 y1", 1, F32, F32, Within(8, 2e-6), largest=100)
group("fast_sinf fast_cosf fast_logf fast_log2f fast_log10f", 1, F32, F32, Within(4, 2**-20), largest=3.1)
group("fast_expf fast_exp10f", 1, F32, F32, Within(4))
group("fast_dividef", 2, F32, F32, Within(2))
