"""The architectures whose assembler takes a statement. The tests hold this to LLVM's own."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from irguard.kernel.instructions.amdgcn.assembly.syntax import Statement
from irguard.model.targets import (
    CDNA,
    CDNA2,
    CDNA3,
    CDNA3_AND_UP,
    CDNA4,
    GFX11_AND_UP,
    GFX12,
    GFX1250,
    RDNA3,
    RDNA4,
)

Archs = tuple[str, ...]

# The first match counts. A mnemonic that matches nothing is on every architecture.
_MNEMONICS: list[tuple[str, Archs]] = [
    ("s_barrier", CDNA + RDNA3),
    ("s_waitcnt", CDNA + RDNA3 + RDNA4),
    ("s_waitcnt_vscnt", RDNA3),
    ("s_clause s_delay_alu v_*_nc_u32", GFX11_AND_UP),
    ("global_load_lds_dwordx?", CDNA4),
    ("global_load_lds_*", CDNA3_AND_UP),
    ("s_wait_asynccnt s_wait_tensorcnt s_wait_xcnt v_cvt_scalef32_pk8_*", GFX1250),
    ("s_wait_idle v_permlane*16_b32 *_load_b* *_store_b*", GFX11_AND_UP),
    ("s_wait_* s_barrier_* s_*_co_* v_*_num_f32", GFX12),
    ("v_pk_*_f32", CDNA + GFX1250),
    ("v_dot2c_f32_f16", CDNA + RDNA3),
    ("v_dot2c_f32_bf16", CDNA4),
    ("v_cvt_pk_??8_f32 v_cvt_f32_??8", CDNA3_AND_UP + GFX12),
    ("v_cvt_pk_*f16_f32", CDNA4 + GFX1250),
    ("ds_read_b64_tr_* v_cvt_scalef32_pk_* v_mfma_*_f8f6f4", CDNA4),
    ("v_mfma_*x32_f16 v_mfma_*x32_bf16 v_mfma_*32x16_f16 v_mfma_*32x16_bf16 v_mfma_*x64_i8 v_mfma_*32x32_i8", CDNA4),
    ("v_mfma_*_xf32", CDNA3),
    ("v_mfma_*x2bf16 v_mfma_*x8bf16 v_mfma_*x16i8 v_mfma_*x8i8", CDNA2),
    ("buffer_inv v_mfma_*x*_[bfi]*", CDNA3_AND_UP),
    ("buffer_wbl2 v_accvgpr_* v_mfma_* *_sdwa", CDNA),
]
_MODIFIERS: dict[str, Archs] = {
    **dict.fromkeys(("sc0", "sc1", "nt"), CDNA3_AND_UP),
    **dict.fromkeys(("glc", "slc"), CDNA2 + RDNA3),
    **dict.fromkeys(("lds", "src0_sel", "dst_sel", "dst_unused"), CDNA),
    "dlc": RDNA3,
    **dict.fromkeys(("row_share", "row_xmask"), GFX11_AND_UP),
    **dict.fromkeys(("row_newbcast", "row_bcast", "wave_shl", "wave_shr", "wave_rol", "wave_ror"), CDNA),
}
_LANE_MASKS: dict[str, Archs] = {"vcc": CDNA, "vcc_lo": GFX11_AND_UP}
_WIDE_COPIES: dict[str, Archs] = {"buffer_load_dwordx2": (), "buffer_load_dwordx3": CDNA4, "buffer_load_dwordx4": CDNA4}


def requirements(statement: Statement) -> Iterator[tuple[Archs, str]]:
    """For each part of it that not every architecture has: the architectures that have it, and its name."""
    name = statement.mnemonic
    for globs, archs in _MNEMONICS:
        if any(fnmatchcase(name, glob) for glob in globs.split()):
            yield archs, f"`{name}`"
            break
    for modifier in statement.modifiers.keys() & _MODIFIERS.keys():
        yield _MODIFIERS[modifier], f"the modifier `{modifier}`"
    if "lds" in statement.modifiers and name in _WIDE_COPIES:
        yield _WIDE_COPIES[name], f"`{name}` with `lds`"
    if name.startswith(("v_cmp_", "v_cndmask_")):
        for mask in _LANE_MASKS.keys() & statement.operands:
            yield _LANE_MASKS[mask], f"`{mask}` as the mask of a whole wave"
