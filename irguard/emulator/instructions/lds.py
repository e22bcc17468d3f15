"""Transposed LDS reads, and copies from global memory straight into LDS.

Copies are from LLVM's AMDGPUAsyncOperations.rst and IntrinsicsAMDGPU.td. The 16-bit transpose is that of ds_transpose.h
in AMD's rocjitsu. The 8-bit one follows the same rule, as the fp8 attention kernels in ROCm/FlyDSL need it to.
"""

from irguard.emulator import features
from irguard.emulator.arrays import Array
from irguard.emulator.builder import Builder
from irguard.emulator.context import Context
from irguard.emulator.instructions.lanes import lane_id, require_whole_waves
from irguard.emulator.operations import Address, BufferAddress, Counter, Moves, Value
from irguard.emulator.registry import instruction
from irguard.ir import types

_SWIZZLED = 8


@instruction("llvm.amdgcn.ds.read.tr16.b64", "llvm.amdgcn.ds.read.tr8.b64")
def read_transposed(b: Builder) -> Value:
    """Each 16 lanes read a matrix of 16 columns, row after row, and each lane is left with one column."""
    features.require(b, features.CDNA4)
    bits = 16 if "tr16" in b.stem else 8
    type = types.Vector(types.Int(bits), 64 // bits)

    def transpose(context: Context, x: Array) -> Array:
        require_whole_waves(context)
        x = context.all_lanes(x)
        return x.reshape(-1, type.count, 16).swapaxes(1, 2).reshape(x.shape)

    rows = b.load(b.args[0], type, align=8)
    return b.bitcast(b.compute(transpose, rows, type=type, flow=Moves(), contextual=True), b.type)


def copy_wave(b: Builder, source: Address, base: Value, offset: Value, size: int, *, tracked: bool) -> None:
    """Lanes land side by side, from the LDS address in the first active lane, which goes to `m0`."""
    features.require(b, features.CDNA if size == 4 else features.CDNA4)
    if size not in (4, 16):
        b.unsupported(f"a copy of {size} bytes a lane")
    stride = b.constant(types.I32, size)
    place = b.emit("add", types.I32, b.emit("mul", types.I32, lane_id(b), stride), offset)
    destination = b.offset(b.emit("llvm.amdgcn.readfirstlane", base.type, base), place)
    b.copy_to_lds(source, destination, size, tracked=tracked)


@instruction(*(f"llvm.amdgcn.raw.{ptr}buffer.load.{mode}lds" for ptr in ("", "ptr.") for mode in ("", "async.")))
def copy_from_buffer(b: Builder) -> None:
    """The immediate offset moves both ends."""
    descriptor, base, _, offset, scalar_offset, immediate, _ = b.args
    if b.immediate(6) & _SWIZZLED:
        b.unsupported("a swizzled buffer")
    source = BufferAddress(descriptor, b.emit("add", types.I32, offset, immediate), scalar_offset)
    copy_wave(b, source, base, immediate, b.immediate(2), tracked="async" not in b.stem)


@instruction(
    "llvm.amdgcn.global.load.lds",
    "llvm.amdgcn.global.load.async.lds",
    "llvm.amdgcn.load.to.lds",
    "llvm.amdgcn.load.async.to.lds",
)
def copy_from_pointer(b: Builder) -> None:
    source, base, _, immediate, _ = b.args
    copy_wave(b, b.offset(source, immediate), base, immediate, b.immediate(2), tracked="async" not in b.stem)


@instruction(*(f"llvm.amdgcn.global.load.async.to.lds.b{bits}" for bits in (32, 64, 128)))
def copy_each_lane(b: Builder) -> None:
    """Here each lane has an LDS address of its own."""
    features.require(b, features.GFX1250)
    source, destination = (b.offset(pointer, b.args[2]) for pointer in b.args[:2])
    b.copy_to_lds(source, destination, int(b.stem.rpartition(".b")[2]) // 8, counter=Counter.ASYNC)
