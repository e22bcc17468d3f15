"""Rewrites the list of supported instructions in the manual from the decoder's registries."""

from collections import defaultdict
from pathlib import Path

from irguard.kernel import decoder  # noqa: F401 (it imports the modules that register handlers)
from irguard.kernel.builder import INSTRUCTIONS
from irguard.kernel.instructions.amdgcn.assembly.block import MNEMONICS
from irguard.kernel.registry import INLINE_ASM

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "instructions.md"
MARKER = "<!-- The rest is written by tools/instructions.py. -->"


def _section(title: str, names_and_modules: list[tuple[str, str]]) -> str:
    by_module = defaultdict(list)
    for name, module in sorted(names_and_modules):
        by_module[module.partition(".instructions.")[2].replace(".", "/")].append(f"`{name}`")
    rows = (f"| {module}.py | {', '.join(names)} |" for module, names in sorted(by_module.items()))
    return "\n".join([f"## {title}", "", "| module | instructions |", "| --- | --- |", *rows])


def current_page() -> str:
    calls = [(name, handler.__module__) for name, handler in INSTRUCTIONS.handlers.items() if name != INLINE_ASM]
    statements = [(name, handler.__module__) for name, handler in MNEMONICS.handlers.items()]
    sections = _section("Opcodes, intrinsics and library calls", calls), _section("Assembly statements", statements)
    return "\n\n".join([PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER, *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
