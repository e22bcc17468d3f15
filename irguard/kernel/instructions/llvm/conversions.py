"""Casts, after LLVM's LangRef. Where a float does not fit an integer, the result is that of the machine code."""

import numpy as np

from irguard.ir import types
from irguard.kernel import arrays
from irguard.kernel.arrays import Array, dtype_of, unsigned
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.instructions.llvm.integers import sign_extension, width, wrapping
from irguard.kernel.named import Named
from irguard.kernel.operations import Moves, Value


@instruction("bitcast")
def bitcast(b: Builder) -> Value:
    return b.bitcast(b.args[0], b.type)


@instruction("freeze", "llvm.expect", "llvm.expect.with.probability")
def identity(b: Builder) -> Value:
    return b.args[0]


@instruction("trunc", "zext", "ptrtoint", "ptrtoaddr", "inttoptr")
def resize(b: Builder) -> Value:
    source, target = b.args[0].type, b.type
    before, after = types.element_of(source).bits, types.element_of(target).bits
    if before == after:
        return b.bitcast(b.args[0], target)
    if max(before, after) <= 64:
        name = "trunc" if after < before else "zext"
        return b.compute(Named(name, wrapping(after)), *b.args, flow=Moves(), meaning=name)
    if isinstance(target, types.Vector):
        b.unsupported(f"from {source} to {target}")
    return b.compute(lambda x: arrays.bitcast(x, source, target), *b.args, flow=Moves())


@instruction("sext")
def sign_extend(b: Builder) -> Value:
    extend, wrap = sign_extension(width(b, b.args[0].type)), wrapping(width(b, b.type))
    return b.compute(Named("sext", lambda x: wrap(extend(x))), *b.args, flow=Moves(), meaning="sext")


def to_nearest(x: Array, dtype: np.dtype) -> Array:
    """To nearest even. ml_dtypes makes a bf16 by way of f32, so that step must round to odd."""
    if dtype == arrays.BFLOAT16 and x.dtype != np.float32:
        exact = x.astype(np.float64)
        near = exact.astype(np.float32)
        bits = unsigned(near) - (np.abs(near) > np.abs(exact))
        x = (bits | (near != exact)).view(np.float32)
    return x.astype(dtype)


@instruction("fpext", "fptrunc", "uitofp")
def to_float(b: Builder) -> Value:
    width(b, b.args[0].type)
    dtype = dtype_of(b.type)
    # To and from bf16, the back end mostly moves bits.
    emit = b.compute if types.BF16 in map(types.element_of, (b.type, b.args[0].type)) else b.arithmetic
    return emit(Named("to float", lambda x: to_nearest(x, dtype), False), *b.args)


@instruction("sitofp")
def signed_to_float(b: Builder) -> Value:
    extend, dtype = sign_extension(width(b, b.args[0].type)), dtype_of(b.type)
    return b.compute(Named("to float", lambda x: to_nearest(extend(x), dtype), True), *b.args)


def hardware_conversion(opcode: str, source: types.Scalar, bits: int) -> tuple[str, int]:
    """The conversion and width that the back end selects for `fptosi` or `fptoui`, whose result it then truncates."""
    wide = 16 if source == types.F16 and bits <= 16 else 32 if bits <= 32 else 64
    return opcode if bits in (16, 32, 64) else "fptosi", wide


@instruction("fptosi", "fptoui")
def to_integer(b: Builder) -> Value:
    source, bits = b.args[0], width(b, b.type)
    if bits == 1:
        true = -1 if b.name == "fptosi" else 1
        return b.compute(lambda x: x == true, source)
    opcode, wide = hardware_conversion(b.name, types.element_of(source.type), bits)
    return b.emit("trunc", b.type, b.emit(f"llvm.{opcode}.sat", types.with_element(b.type, types.Int(wide)), source))


@instruction("llvm.fptosi.sat", "llvm.fptoui.sat")
def to_integer_saturating(b: Builder) -> Value:
    """NaN gives 0. AMD's `v_cvt` instructions do the same."""
    bits = width(b, b.type)
    low = -(1 << (bits - 1)) if "fptosi" in b.name else 0
    high, wrap = low + (1 << bits) - 1, wrapping(bits)

    def convert(x: Array) -> Array:
        x = x.astype(np.float64)
        whole = np.where(x == x, np.maximum(x, low), 0).astype(np.int64 if low else np.uint64)
        return wrap(np.where(x >= high, high, whole))

    return b.compute(Named("to integer", convert, low < 0), *b.args)
