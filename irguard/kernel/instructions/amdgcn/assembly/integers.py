"""Vector statements on integers, from the pseudocode in AMD's CDNA4 and RDNA3 instruction set guides."""

from irguard.ir import types
from irguard.kernel.builder import Builder
from irguard.kernel.instructions.amdgcn.assembly.block import AsmBlock, mnemonic
from irguard.kernel.operations import Value

_OF_TWO = {
    **{f"v_{name}_b32": name for name in ("and", "or", "xor")},
    **{f"v_{name}{no_carry}_u32": name for name in ("add", "sub") for no_carry in ("", "_nc")},
    **{f"v_{name}_i32": f"llvm.s{name}" for name in ("min", "max")},
    **{f"v_{name}_u32": f"llvm.u{name}" for name in ("min", "max")},
    "v_mul_lo_u32": "mul",
}
_SHIFTS = {"v_lshlrev_b32": "shl", "v_lshrrev_b32": "lshr", "v_ashrrev_i32": "ashr"}
_IN_TWO_STEPS = {
    "v_add3_u32": ("add", "add"),
    "v_or3_b32": ("or", "or"),
    "v_and_or_b32": ("and", "or"),
    "v_lshl_or_b32": ("shl", "or"),
    "v_lshl_add_u32": ("shl", "add"),
    "v_add_lshl_u32": ("add", "shl"),
}
_AS_INTRINSICS = {"v_bfe_u32": "ubfe", "v_bfe_i32": "sbfe", "v_perm_b32": "perm", "v_alignbyte_b32": "alignbyte"}
_ON_PAIRS = {f"v_pk_{name}_{kind}16": name for name in ("add", "sub") for kind in "iu"}


def _apply(b: Builder, name: str, x: Value, y: Value) -> Value:
    """A shift reads only the low five bits of its count."""
    if name in _SHIFTS.values():
        y = b.emit("and", types.I32, y, b.constant(types.I32, 31))
    return b.emit(name, types.I32, x, y)


@mnemonic(*_OF_TWO)
def of_two(block: AsmBlock) -> None:
    block.write(_apply(block.b, _OF_TWO[block.statement.mnemonic], *block.sources(2, types.I32)))


@mnemonic(*_SHIFTS)
def shift(block: AsmBlock) -> None:
    count, x = block.sources(2, types.I32)
    block.write(_apply(block.b, _SHIFTS[block.statement.mnemonic], x, count))


@mnemonic(*_IN_TWO_STEPS)
def in_two_steps(block: AsmBlock) -> None:
    (first, second), (x, y, z) = _IN_TWO_STEPS[block.statement.mnemonic], block.sources(3, types.I32)
    block.write(_apply(block.b, second, _apply(block.b, first, x, y), z))


@mnemonic(*_AS_INTRINSICS)
def as_an_intrinsic(block: AsmBlock) -> None:
    name = f"llvm.amdgcn.{_AS_INTRINSICS[block.statement.mnemonic]}"
    block.write(block.b.emit(name, types.I32, *block.sources(3, types.I32)))


@mnemonic(*_ON_PAIRS)
def on_pairs(block: AsmBlock) -> None:
    type = types.Vector(types.I16, 2)
    block.write(block.b.emit(_ON_PAIRS[block.statement.mnemonic], type, *block.sources(2, type)))
