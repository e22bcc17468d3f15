"""DPP's modifiers, as in `row_shr:1`, after LLVM's AMDGPUModifierSyntax.rst. They fetch a statement's first source."""

import re

from irguard.kernel.instructions.amdgcn.assembly.syntax import Statement

IN_PLACE = 0xE4
"""The control `quad_perm:[0,1,2,3]`."""
_COUNTED = {"row_shl": 0x100, "row_shr": 0x110, "row_ror": 0x120, "row_share": 0x150, "row_newbcast": 0x150}
_COUNTED |= {"row_xmask": 0x160}
_FIXED = {
    "wave_shl:1": 0x130,
    "wave_rol:1": 0x134,
    "wave_shr:1": 0x138,
    "wave_ror:1": 0x13C,
    "row_mirror:": 0x140,
    "row_half_mirror:": 0x141,
    "row_bcast:15": 0x142,
    "row_bcast:31": 0x143,
}
_CONTROLS = {"quad_perm", *_COUNTED, *(text.partition(":")[0] for text in _FIXED)}
MODIFIERS = {*_CONTROLS, "row_mask", "bank_mask", "bound_ctrl"}
MNEMONICS = re.compile(r"v_(mov|and|or|xor|add|sub|mul|min|max|lsh[lr]rev|ashrrev|fmac)(_nc|_num)?_[bfiu]32")
"""Those that are emulated with DPP."""


def control_of(statement: Statement) -> int | None:
    """As `update.dpp` takes it. None unless the statement has exactly one, with a value that it can have."""
    names = statement.modifiers.keys() & _CONTROLS
    if len(names) != 1:
        return None
    value = statement.modifiers[name := names.pop()]
    if name == "quad_perm" and re.fullmatch(r"\[( *[0-3] *,){3} *[0-3] *\]", value):
        return sum(int(lane) << 2 * place for place, lane in enumerate(value[1:-1].split(",")))
    if name in _COUNTED and re.fullmatch(r"\d|1[0-5]|0x[0-9a-fA-F]", value):
        return _COUNTED[name] + int(value, 0)
    return _FIXED.get(f"{name}:{value}")
