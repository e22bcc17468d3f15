"""Accesses through buffer descriptors, after LLVM's IntrinsicsAMDGPU.td, AMDGPUUsage.rst and SIDefines.h (`CPol`)."""

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, concatenate
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.instructions.llvm.memory import ATOMICS, compare_and_swap
from irguard.kernel.named import Named
from irguard.kernel.operations import COHERENT, PLAIN, BufferAddress, Spread, Sync, Value
from irguard.model import targets

_GLC, _SC1, _VOLATILE = 1, 16, 1 << 31
_SWIZZLED, _SWIZZLED_GFX12 = 8, 64
_DEVICE_SCOPE_GFX12 = 16
_ATOMIC_NAMES = {
    **{name: name for name in ["add", "sub", "and", "or", "xor", "umin", "umax", "fadd", "fmin", "fmax"]},
    "swap": "xchg",
    "smin": "min",
    "smax": "max",
    "inc": "uinc_wrap",
    "dec": "udec_wrap",
}


def _both_forms(*names: str) -> list[str]:
    return [f"llvm.amdgcn.raw.{form}{name}" for form in ("", "ptr.") for name in names]


def cache_policy(b: Builder, aux: int) -> Sync:
    """Whether the `aux` operand makes an access go past the caches that other workgroups do not share."""
    arch = b.target.arch
    if aux & (_SWIZZLED_GFX12 if arch.startswith("gfx12") else _SWIZZLED):
        b.unsupported("swizzled addressing")
    bit = _DEVICE_SCOPE_GFX12 if arch.startswith("gfx12") else _SC1 if arch.startswith(("gfx94", "gfx95")) else _GLC
    return COHERENT if aux & (bit | _VOLATILE) else PLAIN


def _descriptor(base: Array, stride: Array, records: Array, flags: Array) -> Array:
    high = (base >> 32 & 0xFFFF).astype(np.uint32) | stride.astype(np.uint32) << 16
    return concatenate(base.astype(np.uint32), high, records.astype(np.uint32), flags)


def _gfx1250_descriptor(base: Array, stride: Array, records: Array, flags: Array) -> Array:
    """An address of 57 bits, a size of 45, and room for only four of the flags."""
    records = records.astype(np.uint64) & (1 << 45) - 1
    last = records >> 39 | stride.astype(np.uint64) << 12 | flags.astype(np.uint64) << 28
    return concatenate(*(word.astype(np.uint32) for word in (base, base >> 32 | records << 25, records >> 7, last)))


@instruction("llvm.amdgcn.make.buffer.rsrc")
def make_descriptor(b: Builder) -> Value:
    if b.type != types.Pointer(types.BUFFER_RESOURCE):
        b.unsupported(f"a result of type {b.type}")
    layout = _gfx1250_descriptor if b.target.arch in targets.GFX1250 else Named("descriptor", _descriptor)
    return b.compute(layout, *b.args, flow=Spread.LANE, meaning="descriptor")


@instruction(*_both_forms("buffer.load", "atomic.buffer.load"))
def load(b: Builder) -> Value:
    sync = cache_policy(b, b.immediate(3))
    return b.load(BufferAddress(*b.args[:3]), b.type, sync=sync)


@instruction("llvm.amdgcn.s.buffer.load", "llvm.amdgcn.ptr.s.buffer.load")
def scalar_load(b: Builder) -> Value:
    """The scalar unit ignores the low bits of an address."""
    address = BufferAddress(b.args[0], b.args[1], b.constant(types.I32, 0))
    return b.load(address, b.type, align=min(types.store_size(b.type), 4), counter=None)


@instruction(*_both_forms("buffer.store"))
def store(b: Builder) -> None:
    b.store(BufferAddress(*b.args[1:4]), b.args[0], sync=cache_policy(b, b.immediate(4)))


@instruction(*_both_forms(*[f"buffer.atomic.{name}" for name in _ATOMIC_NAMES]))
def atomic(b: Builder) -> Value:
    return b.atomic(BufferAddress(*b.args[1:4]), ATOMICS[_ATOMIC_NAMES[b.stem.rpartition(".")[2]]], b.args[0])


@instruction(*_both_forms("buffer.atomic.cmpswap"))
def compare_swap(b: Builder) -> Value:
    return b.atomic(BufferAddress(*b.args[2:5]), compare_and_swap, b.args[1], b.args[0])
