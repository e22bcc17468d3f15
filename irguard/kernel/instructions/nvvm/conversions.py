"""`cvt`, and LLVM's conversions as the back end selects it for them. What becomes of a NaN is as measured on a card."""

from functools import partial

import ml_dtypes
import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, concatenate, dtype_of, signed, unsigned
from irguard.kernel.builder import Builder
from irguard.kernel.denormals import flushed
from irguard.kernel.instructions.llvm.conversions import to_integer, to_nearest
from irguard.kernel.instructions.nvvm import rounding
from irguard.kernel.instructions.nvvm.block import FLOATS, INTEGERS, TYPES, Ptx, statement
from irguard.kernel.instructions.nvvm.floats import limited, with_one_nan
from irguard.kernel.minifloats import Minifloat
from irguard.kernel.operations import Value
from irguard.kernel.vendors.nvidia import NVIDIA
from irguard.model import targets

FP8 = {"e4m3": Minifloat(ml_dtypes.float8_e4m3fn, 8), "e5m2": Minifloat(ml_dtypes.float8_e5m2, 8)}
_NAMES = (*TYPES, "tf32", *(f"{name}x2" for name in FP8))


def _with_own_nan(result: Array, source: Array) -> Array:
    """A NaN keeps its bits to and from f64, and from bf16 to f32."""
    keeps_bits = 8 in (result.itemsize, source.itemsize) or (source.dtype.kind == "V" and result.itemsize == 4)
    return result if keeps_bits else with_one_nan(result)


def _to_float(x: Array, dtype: np.dtype, mode: str = "rn") -> Array:
    result = to_nearest(x, dtype)
    if mode != "rn":
        exact = x.astype(np.longdouble if x.dtype.kind in "iu" else np.float64)
        result = rounding.directed(result, exact - result.astype(np.float64), mode)
    return _with_own_nan(result, x)


def _to_integer(x: Array, bits: int, is_signed: bool) -> Array:
    """Saturating. A NaN gives 0, or only the top bit if either side has 64 bits."""
    low = -(1 << bits - 1) if is_signed else 0
    high, wide = low + (1 << bits) - 1, x.astype(np.float64)
    whole = np.where(x == x, np.maximum(wide, low), 0).astype(np.int64 if is_signed else np.uint64)
    result = np.where(wide >= high, high, whole).astype(f"u{bits // 8}")
    return np.where(x == x, result, result.dtype.type(1 << bits - 1)) if 64 in (bits, 8 * x.itemsize) else result


def to_tf32(x: Array, mode: str) -> Array:
    bits = unsigned(x)
    increment = {"rna": 0x1000, "rn": 0xFFF + (bits >> 13 & 1), "rz": 0}[mode]
    return np.where(x == x, bits + increment, bits if mode == "rna" else np.uint32(0x7FFFFFFF)) & np.uint32(0xFFFFE000)


def _to_fp8(format: Minifloat, x: Array) -> Array:
    largest = format.values[np.isfinite(format.values)].max()
    codes = format.encode(np.clip(x.astype(np.float32), -largest, largest))
    return np.where(x == x, codes, np.uint8(0x7F))


@statement("cvt")
def convert(p: Ptx) -> None:
    target, source = p.need(*_NAMES), p.need(*_NAMES)
    if target[:4] in FP8 or source[:4] in FP8:
        _convert_fp8(p, target, source)
    elif target == "tf32" and source == "f32":
        p.apply(partial(to_tf32, mode=p.need("rna", "rn", "rz")), types.I32, types.F32)
    elif target in FLOATS and source in (*FLOATS, *INTEGERS):
        _convert_to_float(p, FLOATS[target], source)
    elif target in INTEGERS and source in (*FLOATS, *INTEGERS):
        _convert_to_integer(p, target, source)
    else:
        p.refuse()


def _convert_fp8(p: Ptx, target: str, source: str) -> None:
    p.b.require(targets.HOPPER, "conversions of fp8")
    p.need("rn")
    if target == "f16x2":
        halves = FP8[source[:4]].values.astype(np.float16)
        halves = with_one_nan(halves)
        p.apply(halves.take, FLOATS[target], types.Vector(types.I8, 2))
    elif target[:4] in FP8 and source in ("f32", "f16x2") and p.need("satfinite"):
        given, format = [FLOATS[source]] * (2 if source == "f32" else 1), FP8[target[:4]]
        p.apply(lambda *x: _to_fp8(format, concatenate(*x[::-1])), types.Vector(types.I8, 2), *given)
    else:
        p.refuse()


def _convert_to_float(p: Ptx, type: types.Type, source: str) -> None:
    """The first of two operands becomes the upper half."""
    dtype, mode, is_finite = dtype_of(type), p.take(*rounding.MODES, *rounding.TO_WHOLE) or "rn", p.take("satfinite")

    def run(*given: Array) -> Array:
        x = concatenate(*given[::-1]) if given[1:] else given[0]
        if is_finite:
            x = np.clip(x, -(largest := x.dtype.type(ml_dtypes.finfo(dtype).max)), largest)
        if mode in rounding.TO_WHOLE:
            return _to_float(rounding.TO_WHOLE[mode](x), dtype)
        return _to_float(signed(x) if source[0] == "s" else x, dtype, mode)

    p.apply(limited(p, run, type), type, *[TYPES[source]] * types.count_of(type))


def _convert_to_integer(p: Ptx, target: str, source: str) -> None:
    b, type, (register, operand) = p.b, INTEGERS[target], p.operands(2)
    value, bits, is_signed = p.read(operand, TYPES[source]), types.bits_of(type), target[0] == "s"
    saturates = p.take("sat")
    if source in FLOATS:
        whole = rounding.TO_WHOLE[p.need(*rounding.TO_WHOLE)]
        value = b.compute(flushed, value, type=value.type) if p.take("ftz") else value
        result = b.compute(lambda x: _to_integer(whole(x), bits, is_signed), value, type=type)
    elif saturates:
        limits = np.iinfo(f"{'i' if is_signed else 'u'}{bits // 8}")

        def clamp(x: Array) -> Array:
            x = signed(x) if source[0] == "s" else x
            own = np.iinfo(x.dtype)
            return np.asarray(np.clip(x, max(limits.min, own.min), min(limits.max, own.max))).astype(dtype_of(type))

        result = b.compute(clamp, value, type=type)
    else:
        is_extended = source[0] == "s" and bits > types.bits_of(value.type)
        result = b.emit("sext", type, value) if is_extended else p.cast(value, type)
    p.write(register, result, is_signed=is_signed)


@NVIDIA.instruction("fpext", "fptrunc")
def llvm_to_float(b: Builder) -> Value:
    return b.compute(partial(_to_float, dtype=dtype_of(b.type)), *b.args)


@NVIDIA.instruction("fptosi", "fptoui")
def llvm_to_integer(b: Builder) -> Value | None:
    """There are no registers of 8 bits, so such a result is the low half of one of 16."""
    bits = types.element_of(b.type).bits
    if bits not in (8, 16, 32, 64):
        return to_integer(b)
    wide, is_signed = max(bits, 16), b.name == "fptosi"
    return b.compute(lambda x: _to_integer(x, wide, is_signed).astype(f"u{bits // 8}"), *b.args)
