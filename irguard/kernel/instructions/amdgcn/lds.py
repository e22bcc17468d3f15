"""Transposed reads, and copies between global memory and LDS.

Copies are from LLVM's AMDGPUAsyncOperations.rst and IntrinsicsAMDGPU.td, and their padding from MLIR's ROCDL dialect
and the tests of AMD's rocjitsu. Transposes are from ds_transpose.h in rocjitsu, and Triton's lowering agrees.
"""

from irguard.ir import types
from irguard.kernel.addresses import NOWHERE, is_masked
from irguard.kernel.arrays import Array
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.lanes import as_waves, lane_id, require_whole_waves
from irguard.kernel.named import FIXED_PATTERN, Named
from irguard.kernel.operations import PLAIN, Address, BufferAddress, Copy, Counter, Mark, Moves, Value
from irguard.model import targets

_SWIZZLED = 8
_COPY_STRIDES = {1: 4, 2: 4, 4: 4, 12: 16, 16: 16}
_TRANSPOSES = {
    "llvm.amdgcn.ds.read.tr16.b64": (targets.CDNA4, types.Vector(types.I16, 4), (4, 4, 1)),
    "llvm.amdgcn.ds.read.tr8.b64": (targets.CDNA4, types.Vector(types.I8, 8), (8, 2, 1)),
    "llvm.amdgcn.ds.load.tr16.b128": (targets.GFX1250, types.Vector(types.I16, 8), (8, 1, 1)),
    "llvm.amdgcn.ds.load.tr8.b64": (targets.GFX1250, types.Vector(types.I8, 8), (2, 2, 4)),
    "llvm.amdgcn.global.load.tr.b128": (targets.GFX12, types.Vector(types.I16, 8), (8, 1, 1)),
}
"""Architectures, what a lane reads, and how lanes cover a matrix: (bands of rows, pieces of a row, rows in a band)."""


@instruction(*_TRANSPOSES)
def read_transposed(b: Builder) -> Value:
    """Each group of lanes reads a matrix with as many columns as it has lanes, and each lane is left with a column."""
    archs, type, lanes = _TRANSPOSES[b.stem]
    b.require(archs)

    def transpose(context: Context, x: Array) -> Array:
        require_whole_waves(context)
        x = context.all_lanes(x)
        return x.reshape(-1, *lanes, type.count).transpose(0, 2, 4, 1, 3).reshape(x.shape)

    rows = b.load(b.args[0], type, align=types.store_size(type))
    columns = b.compute(Named(FIXED_PATTERN, transpose), rows, type=type, flow=Moves(), contextual=True)
    return b.bitcast(columns, b.type)


def copy_wave(b: Builder, source: Address, base: Value, offset: Value, size: int, *, tracked: bool) -> None:
    """Lanes land side by side, from the LDS address in the first active lane, which goes to `m0`.

    A lane's 1 or 2 bytes are zero-extended to 4. Its 12 bytes take the room of 16, and leave the last 4 as they were.
    """
    b.require(targets.CDNA if size <= 4 else targets.CDNA4)
    if size not in _COPY_STRIDES:
        b.unsupported(f"a copy of {size} bytes a lane")
    stride = b.constant(types.I32, _COPY_STRIDES[size])
    place = b.emit("add", types.I32, b.emit("mul", types.I32, lane_id(b), stride), offset)
    destination = b.offset(b.emit("llvm.amdgcn.readfirstlane", base.type, base), place)
    if size >= 4:
        b.copy_to_lds(source, destination, size, tracked=tracked)
        return
    word = b.bitcast(b.emit("zext", types.I32, b.load(source, types.Int(8 * size))), types.Vector(types.I8, 4))
    b.emitted.append(Copy(b.site, (destination, word), False, word.type, 4, PLAIN, Counter.VM, tracked))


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


@instruction(
    *(f"llvm.amdgcn.{kind}.load.async.to.lds.b{n}" for kind in ("global", "cluster") for n in (8, 32, 64, 128))
)
def copy_each_lane(b: Builder) -> None:
    """Here each lane has an LDS address of its own, and reads nothing if that masks it."""
    b.require(targets.GFX1250)
    source, destination = (b.offset(pointer, b.args[2]) for pointer in b.args[:2])
    masked = b.compute(is_masked, destination, type=types.I1)
    source = b.emit("select", source.type, masked, b.constant(source.type, NOWHERE), source)
    b.copy_to_lds(source, destination, int(b.stem.rpartition(".b")[2]) // 8, counter=Counter.ASYNC)


@instruction(*(f"llvm.amdgcn.global.store.async.from.lds.b{n}" for n in (8, 32, 64, 128)))
def copy_each_lane_out(b: Builder) -> None:
    b.require(targets.GFX1250)
    destination, source = (b.offset(pointer, b.args[2]) for pointer in b.args[:2])
    masked = b.compute(is_masked, source, type=types.I1)
    destination = b.emit("select", destination.type, masked, b.constant(destination.type, NOWHERE), destination)
    with as_waves(b, whole=False):
        b.emitted.append(Mark(b.site, (), Counter.ASYNC))
        copy_from_lds(b, source, destination, int(b.stem.rpartition(".b")[2]) // 8, Counter.ASYNC)


def copy_from_lds(b: Builder, source: Value, destination: Value, size: int, counter: Counter) -> None:
    """It keeps its LDS busy until it is waited for, just as a copy of the same bytes into it would."""
    data = b.load(source, types.Vector(types.I8, size), counter=None)
    b.store(destination, data)
    b.emitted.append(Copy(b.site, (source, data), False, data.type, 1, PLAIN, counter, False))
