"""Rewrites the list of supported instructions in the manual from the decoder's registries."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from irguard.kernel import decoder  # noqa: F401 (it imports the modules that register handlers)
from irguard.kernel.builder import INSTRUCTIONS
from irguard.kernel.instructions.amdgcn.assembly.block import MNEMONICS
from irguard.kernel.instructions.nvvm.block import STATEMENTS
from irguard.kernel.registry import INLINE_ASM, Registry
from irguard.kernel.vendors.nvidia import NVIDIA

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "instructions.md"
MARKER = "<!-- The rest is written by tools/instructions.py. -->"


def _section(title: str, registry: Registry[Any]) -> str:
    by_module = defaultdict(list)
    for name, handler in sorted(registry.handlers.items()):
        if name != INLINE_ASM:
            by_module[handler.__module__.partition(".instructions.")[2].replace(".", "/")].append(f"`{name}`")
    rows = (f"| {module}.py | {', '.join(names)} |" for module, names in sorted(by_module.items()))
    return "\n".join([f"## {title}", "", "| module | instructions |", "| --- | --- |", *rows])


def current_page() -> str:
    sections = (
        _section("Opcodes, intrinsics and library calls", INSTRUCTIONS),
        _section("AMD's assembly statements", MNEMONICS),
        _section("NVVM's intrinsics", NVIDIA.instructions),
        _section("PTX statements", STATEMENTS),
    )
    return "\n\n".join([PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER, *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
