"""Vector statements: moves, arithmetic, comparisons, conversions and MFMA."""

import re

from irguard.ir import types
from irguard.kernel.instructions.amdgcn.assembly.block import AsmBlock, mnemonic
from irguard.kernel.instructions.amdgcn.assembly.scalar import INTEGER_COMPARISONS
from irguard.kernel.instructions.amdgcn.matrix import mfma
from irguard.kernel.instructions.amdgcn.packing import pair
from irguard.kernel.operations import Value
from irguard.model import targets

_FLOAT_COMPARISONS = {f"{name}_f32": f"o{name}" for name in ("eq", "lt", "le", "gt", "ge")}
_FLOAT_COMPARISONS |= {"neq_f32": "une", "o_f32": "ord", "u_f32": "uno"}
_COMPARISONS = {f"v_cmp_{name}": code for name, code in (INTEGER_COMPARISONS | _FLOAT_COMPARISONS).items()}
_MATH = {
    **{f"v_{name}_f32": f"llvm.amdgcn.{name}" for name in ("log", "rcp", "rsq", "sqrt")},
    **{f"v_{name}_f32": f"llvm.{name}" for name in ("floor", "ceil", "trunc")},
    "v_exp_f32": "llvm.amdgcn.exp2",
    "v_rndne_f32": "llvm.roundeven",
}
_ARITHMETIC = {
    **{f"v_{name}_f32": f"f{name}" for name in ("add", "sub", "mul")},
    **{f"v_{name}{suffix}_f32": f"llvm.{name}num" for name in ("min", "max") for suffix in ("", "_num")},
}
_PACKED = {"add": "fadd", "mul": "fmul", "fma": "llvm.fma", "min": "llvm.minnum", "max": "llvm.maxnum"}
_FLOATS = {"f32": types.F32, "f16": types.F16, "bf16": types.BF16}
_ACCUMULATORS: dict[str, types.Scalar] = {"f32": types.F32, "i32": types.I32, "f64": types.F64}


@mnemonic("v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32")
def move(block: AsmBlock) -> None:
    block.write(*block.sources(1, types.I32))


@mnemonic(*_MATH)
def math(block: AsmBlock) -> None:
    block.write(block.b.emit(_MATH[block.statement.mnemonic], types.F32, *block.sources(1, types.F32)))


@mnemonic(*_ARITHMETIC)
def arithmetic(block: AsmBlock) -> None:
    block.write(block.b.emit(_ARITHMETIC[block.statement.mnemonic], types.F32, *block.sources(2, types.F32)))


@mnemonic("v_fma_f32", "v_med3_f32", "v_max3_f32", "v_min3_f32")
def of_three(block: AsmBlock) -> None:
    b, name, (x, y, z) = block.b, block.statement.mnemonic[2:5], block.sources(3, types.F32)
    if name in ("max", "min"):
        block.write(b.emit(f"llvm.{name}num", types.F32, b.emit(f"llvm.{name}num", types.F32, x, y), z))
    else:
        block.write(b.emit("llvm.fma" if name == "fma" else "llvm.amdgcn.fmed3", types.F32, x, y, z))


@mnemonic("v_fmac_f32")
def accumulate(block: AsmBlock) -> None:
    block.write(block.b.emit("llvm.fma", types.F32, *block.sources(2, types.F32), block.read(0, types.F32)))


@mnemonic("v_add_f16", "v_sub_f16", "v_mul_f16")
def on_halves(block: AsmBlock) -> None:
    block.expect(3)
    block.write_half(block.b.emit(f"f{block.statement.mnemonic[2:5]}", types.F16, *map(block.read_half, (1, 2))))


@mnemonic("v_cvt_f32_f16")
def widen_half(block: AsmBlock) -> None:
    block.expect(2)
    block.write(block.b.emit("fpext", types.F32, block.read_half(1)))


@mnemonic("v_cvt_f16_f32")
def narrow_to_half(block: AsmBlock) -> None:
    block.write_half(block.b.emit("fptrunc", types.F16, *block.sources(1, types.F32)))


@mnemonic("v_cvt_pkrtz_f16_f32")
def pack_toward_zero(block: AsmBlock) -> None:
    block.write(block.b.emit("llvm.amdgcn.cvt.pkrtz", types.Vector(types.F16, 2), *block.sources(2, types.F32)))


@mnemonic("v_cvt_f32_fp8", "v_cvt_f32_bf8")
def widen_byte(block: AsmBlock) -> None:
    block.expect(2, "src0_sel")
    byte = re.fullmatch("BYTE_([0-3])", block.statement.modifiers.get("src0_sel", "BYTE_0")) or block.refuse()
    b, name = block.b, f"llvm.amdgcn.cvt.f32.{block.statement.mnemonic[-3:]}"
    block.write(b.emit(name, types.F32, block.read(1, types.I32), b.constant(types.I32, int(byte[1]))))


@mnemonic("v_readfirstlane_b32")
def read_first_lane(block: AsmBlock) -> None:
    block.write(block.b.emit("llvm.amdgcn.readfirstlane", types.I32, *block.sources(1, types.I32)))


@mnemonic(*(f"v_pk_{name}_f16" for name in _PACKED), "v_pk_add_f32", "v_pk_mul_f32", "v_pk_fma_f32")
def on_pairs(block: AsmBlock) -> None:
    _, _, name, element = block.statement.mnemonic.split("_")
    type = types.Vector(_FLOATS[element], 2)
    block.write(block.b.emit(_PACKED[name], type, *block.sources(3 if name == "fma" else 2, type)))


@mnemonic("v_dot2c_f32_f16", "v_dot2c_f32_bf16")
def accumulate_pairs(block: AsmBlock) -> None:
    b, element = block.b, block.statement.mnemonic.rpartition("_")[2]
    operands = (
        *block.sources(2, types.Vector(_FLOATS[element], 2)),
        block.read(0, types.F32),
        b.constant(types.I1, 0),
    )
    block.write(b.emit("llvm.amdgcn.fdot2" if element == "f16" else "llvm.amdgcn.fdot2.f32.bf16", types.F32, *operands))


@mnemonic("v_cvt_pk_fp8_f32", "v_cvt_pk_bf8_f32")
def pack_bytes(block: AsmBlock) -> None:
    block.expect(3, "op_sel")
    half = (
        re.fullmatch(r"\[0, *0, *([01])(, *0)?\]", block.statement.modifiers.get("op_sel", "[0,0,0]")) or block.refuse()
    )
    b, name = block.b, block.statement.mnemonic.removeprefix("v_").replace("_", ".")
    operands = (
        block.read(1, types.F32),
        block.read(2, types.F32),
        block.previous(),
        b.constant(types.I1, int(half[1])),
    )
    block.write_low(b.emit(f"llvm.amdgcn.{name}", types.I32, *operands))


@mnemonic(*_COMPARISONS)
def compare(block: AsmBlock) -> None:
    b, name = block.b, block.statement.mnemonic
    opcode, type = ("fcmp", types.F32) if name.endswith("f32") else ("icmp", types.I32)
    condition = b.emit(opcode, types.I1, *block.sources(2, type), flags=(_COMPARISONS[name],))
    mask = block.write(b.emit("llvm.amdgcn.ballot", types.Int(b.target.wave_size), condition))
    block.conditions[mask] = condition


@mnemonic("v_cndmask_b32")
def select(block: AsmBlock) -> None:
    block.expect(4)
    b = block.b
    mask = block.read(3, types.Int(b.target.wave_size))
    condition = block.conditions.get(mask) or b.emit("llvm.amdgcn.inverse.ballot", types.I1, mask)
    block.write(b.emit("select", types.I32, condition, block.read(2, types.I32), block.read(1, types.I32)))


@mnemonic("v_cvt_pk_bf16_f32", "v_cvt_pk_f16_f32")
def pack_halves(block: AsmBlock) -> None:
    both = pair(block.b, *block.sources(2, types.F32))
    half = types.BF16 if "bf16" in block.statement.mnemonic else types.F16
    block.write(block.b.emit("fptrunc", types.Vector(half, 2), both))


@mnemonic(*(f"v_cvt_scalef32_pk8_{narrow}_{wide}" for narrow in ("fp8", "bf8", "fp4") for wide in _FLOATS))
def pack_eight(block: AsmBlock) -> None:
    block.expect(3)
    narrow, wide = block.statement.mnemonic.split("_")[-2:]
    operands = block.read(1, types.Vector(_FLOATS[wide], 8)), block.read(2, types.F32)
    type = types.Vector(types.I8, 4 if narrow == "fp4" else 8)
    block.write(block.b.emit(f"llvm.amdgcn.cvt.scalef32.pk8.{narrow}.{wide}", type, *operands))


@mnemonic(*(f"v_cvt_scalef32_pk_{narrow}_f32" for narrow in ("fp8", "bf8", "fp4")))
def pack_two(block: AsmBlock) -> None:
    zero, name = block.b.constant(types.I32, 0), block.statement.mnemonic.removeprefix("v_").replace("_", ".")
    sources = block.sources(3, types.F32)
    block.write(block.b.emit(f"llvm.amdgcn.{name}", types.I32, block.previous(), *sources, zero))


@mnemonic("v_permlane16_b32", "v_permlanex16_b32")
def permute_rows(block: AsmBlock) -> None:
    name, no = block.statement.mnemonic.split("_")[1], block.b.constant(types.I1, 0)
    sources = block.sources(3, types.I32)
    block.write(block.b.emit(f"llvm.amdgcn.{name}", types.I32, block.previous(), *sources, no, no))


@mnemonic("v_cvt_off_f32_i4", "v_cvt_off_f32_i4_sdwa")
def sixteenths(block: AsmBlock) -> None:
    block.expect(2, "dst_sel", "dst_unused", "src0_sel")
    b, modifiers = block.b, block.statement.modifiers
    shifts = {"DWORD": 0, "WORD_0": 0, "WORD_1": 16} | {f"BYTE_{byte}": 8 * byte for byte in range(4)}
    shift = shifts.get(modifiers.get("src0_sel", "DWORD"))
    if shift is None or modifiers.get("dst_sel", "DWORD") != "DWORD":
        block.refuse("these selectors")
    field = b.emit("lshr", types.I32, block.read(1, types.I32), b.constant(types.I32, shift))
    block.write(b.emit("llvm.amdgcn.cvt.off.f32.i4", types.F32, field))


def _mnemonics_of(intrinsic: str) -> list[str]:
    """CDNA2 spells an instruction as LLVM does. CDNA3 puts `_` before the type, and names the count of blocks."""
    name = intrinsic.removeprefix("llvm.amdgcn.mfma.").replace(".", "_")
    newer = re.sub(r"(x\d+)_?(?=[bfi])", r"\1_", name).removesuffix("_1k")
    single = mfma.ARCHS[intrinsic] != targets.CDNA2 and not re.search(r"x1f32|x4b?f16|x4i8|_4x4", name)
    return [f"v_mfma_{spelling}" for spelling in dict.fromkeys([name, newer] if single else [name])]


_MFMA = {name: intrinsic for intrinsic in mfma.ARCHS for name in _mnemonics_of(intrinsic)}


def _matrices(block: AsmBlock) -> tuple[Value, Value, Value]:
    element = _ACCUMULATORS[block.statement.mnemonic.replace("_scale", "").split("_")[2]]
    type = types.Vector(element, types.bits_of(block.result_type()) // element.bits)
    return block.value(1), block.value(2), block.read(3, type)


@mnemonic(*_MFMA)
def matrix_product(block: AsmBlock) -> None:
    block.expect(4, "cbsz", "abid", "blgp")
    if block.b.target.arch not in mfma.ARCHS[_MFMA[block.statement.mnemonic]]:
        block.refuse("it is another instruction here than on gfx90a")
    x, y, addend = _matrices(block)
    modifiers = map(block.immediate, ("cbsz", "abid", "blgp"))
    block.write(block.b.emit(_MFMA[block.statement.mnemonic], addend.type, x, y, addend, *modifiers))


def _scales(block: AsmBlock) -> list[Value]:
    """For A and then B, which byte is the scale and of which register."""
    low = re.fullmatch(r"\[([01]), *([01]), *0\]", block.statement.modifiers.get("op_sel", "[0,0,0]"))
    high = re.fullmatch(r"\[([01]), *([01]), *0\]", block.statement.modifiers.get("op_sel_hi", ""))
    if not (low and high):
        block.refuse("op_sel_hi, and op_sel if it is there, must be as in [0,1,0]")
    words = [block.read(position, types.I32) for position in (4, 5)]
    if any(word.constant == 0 for word in words):
        block.refuse("a scale that is the constant zero")
    a, b = (block.b.constant(types.I32, int(high[side] + low[side], 2)) for side in (1, 2))
    return [a, words[0], b, words[1]]


@mnemonic(*(f"v_mfma{scale}_f32_{shape}_f8f6f4" for scale in ("", "_scale") for shape in ("16x16x128", "32x32x64")))
def narrow_matrix_product(block: AsmBlock) -> None:
    if "scale" in block.statement.mnemonic:
        block.expect(6, "cbsz", "blgp", "op_sel", "op_sel_hi")
        scales = _scales(block)
    else:
        block.expect(4, "cbsz", "blgp")
        scales = [block.b.constant(types.I32, 0)] * 4
    x, y, addend = _matrices(block)
    name = f"llvm.amdgcn.mfma.scale.f32.{block.statement.mnemonic.split('_')[-2]}.f8f6f4"
    block.write(block.b.emit(name, addend.type, x, y, addend, *map(block.immediate, ("cbsz", "blgp")), *scales))
