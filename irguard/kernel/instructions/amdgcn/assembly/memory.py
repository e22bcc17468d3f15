"""Statements that touch memory. A load's result is there at once: a missing wait for a register goes unseen."""

from irguard.ir import types
from irguard.ir.types import Type
from irguard.kernel.instructions.amdgcn.assembly.block import AsmBlock, mnemonic
from irguard.kernel.instructions.amdgcn.assembly.scalar import read_m0
from irguard.kernel.instructions.amdgcn.lds import copy_wave
from irguard.kernel.operations import COHERENT, PLAIN, Address, BufferAddress, Ordering, Sync, Value
from irguard.model import targets

_BITS = {"b32": 1, "b64": 2, "b96": 3, "b128": 4}
_WORDS = {"dword": 1, "dwordx2": 2, "dwordx3": 3, "dwordx4": 4} | _BITS
_COPY_BYTES = {
    f"global_load_lds_{name}": size
    for name, size in (("ubyte", 1), ("ushort", 2), ("dword", 4), ("dwordx3", 12), ("dwordx4", 16))
}
_CACHE_POLICY = ("sc0", "sc1", "nt", "glc", "slc", "dlc")


def _data_type(block: AsmBlock) -> Type:
    words = _WORDS[block.statement.mnemonic.rpartition("_")[2]]
    return types.Vector(types.I32, words) if words > 1 else types.I32


def _sync(block: AsmBlock) -> Sync:
    return COHERENT if {"sc1", "glc"} & block.statement.modifiers.keys() else PLAIN


def _global_address(block: AsmBlock, position: int, operands: int = 3) -> Value:
    """A pointer in each lane and `off`, or an unsigned offset in each lane from a scalar pointer."""
    b = block.b
    block.expect(operands, "offset", *_CACHE_POLICY)
    if block.statement.operands[-1] == "off":
        pointer = block.pointer(position, types.GLOBAL)
    else:
        offset = b.emit("zext", types.I64, block.read(position, types.I32))
        pointer = b.offset(block.pointer(operands - 1, types.GLOBAL), offset)
    return b.offset(pointer, block.immediate("offset"))


@mnemonic(*(f"global_load_{size}" for size in _WORDS))
def global_load(block: AsmBlock) -> None:
    block.write(block.b.load(_global_address(block, 1), _data_type(block), sync=_sync(block)))


@mnemonic(*(f"global_store_{size}" for size in _WORDS))
def global_store(block: AsmBlock) -> None:
    block.b.store(_global_address(block, 0), block.read(1, _data_type(block)), sync=_sync(block))


@mnemonic(*_COPY_BYTES)
def global_load_to_lds(block: AsmBlock) -> None:
    _copy_to_m0(block, _global_address(block, 0, operands=2), _COPY_BYTES[block.statement.mnemonic])


def _copy_to_m0(block: AsmBlock, source: Address, size: int) -> None:
    base = block.b.emit("inttoptr", types.Pointer(types.LDS), read_m0(block))
    copy_wave(block.b, source, base, block.immediate("offset"), size, tracked=False)


def _buffer_address(block: AsmBlock, first: int) -> BufferAddress:
    block.expect(first + 3, "offen", "offset", *_CACHE_POLICY, *([] if first else ["lds"]))
    offset = block.immediate("offset")
    if "offen" in block.statement.modifiers:
        offset = block.b.emit("add", types.I32, block.read(first, types.I32), offset)
    descriptor = block.read(first + 1, types.Pointer(types.BUFFER_RESOURCE))
    return BufferAddress(descriptor, offset, block.read(first + 2, types.I32))


@mnemonic(*(f"buffer_load_{size}" for size in _WORDS))
def buffer_load(block: AsmBlock) -> None:
    b, type = block.b, _data_type(block)
    if "lds" in block.statement.modifiers:
        _copy_to_m0(block, _buffer_address(block, 0), types.store_size(type))
    else:
        block.write(b.load(_buffer_address(block, 1), type, sync=_sync(block)))


@mnemonic(*(f"buffer_store_{size}" for size in _WORDS))
def buffer_store(block: AsmBlock) -> None:
    block.b.store(_buffer_address(block, 1), block.read(0, _data_type(block)), sync=_sync(block))


@mnemonic("buffer_inv", "buffer_wbl2")
def cache_control(block: AsmBlock) -> None:
    """With a wait after `buffer_wbl2`, these are what the memory model compiles an acquire and a release to."""
    block.expect(0, "sc0", "sc1")
    ordering = Ordering.ACQUIRE if block.statement.mnemonic == "buffer_inv" else Ordering.RELEASE
    has_scopes = block.b.target.arch not in targets.CDNA2
    block.b.fence(Sync(ordering, device_wide="sc1" in block.statement.modifiers or not has_scopes))


def _lds_address(block: AsmBlock, position: int) -> Value:
    block.expect(2, "offset")
    return block.b.offset(block.pointer(position, types.LDS), block.immediate("offset"))


@mnemonic(*(f"ds_{verb}_{size}" for verb in ("read", "load") for size in _BITS))
def lds_load(block: AsmBlock) -> None:
    block.write(block.b.load(_lds_address(block, 1), _data_type(block)))


@mnemonic(*(f"ds_{verb}_{size}" for verb in ("write", "store") for size in _BITS))
def lds_store(block: AsmBlock) -> None:
    block.b.store(_lds_address(block, 0), block.read(1, _data_type(block)))


@mnemonic("ds_read_b64_tr_b16", "ds_read_b64_tr_b8")
def lds_load_transposed(block: AsmBlock) -> None:
    name = f"llvm.amdgcn.ds.read.tr{block.statement.mnemonic.rpartition('_b')[2]}.b64"
    block.write(block.b.emit(name, types.Vector(types.I32, 2), _lds_address(block, 1)))


@mnemonic("ds_permute_b32", "ds_bpermute_b32")
def permute(block: AsmBlock) -> None:
    block.expect(3, "offset")
    b, name = block.b, block.statement.mnemonic.split("_")[1]
    address = b.emit("add", types.I32, block.read(1, types.I32), block.immediate("offset"))
    block.write(b.emit(f"llvm.amdgcn.ds.{name}", types.I32, address, block.read(2, types.I32)))
