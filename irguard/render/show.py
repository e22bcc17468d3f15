"""What an entry is made of, as text or as JSON."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irguard.model import FIGURES, MachineCode, Program, Result, by_kernel
from irguard.render import reach, results
from irguard.render.text import printable_lines

if TYPE_CHECKING:
    from irguard.goldens.lowered import Lowered

PARTS = {
    "ir": "the LLVM IR, launcher and options that are hashed",
    "isa": "the machine code",
    "launches": "each launch",
}
_TITLES = {"device_ir": "device IR", "isa": "ISA"}


@dataclass(frozen=True)
class ShownEntry:
    result: Result
    lowered: "Lowered | None" = None
    code: Mapping[Program, MachineCode] = field(default_factory=dict)


def as_text(entries: Sequence[ShownEntry], parts: Collection[str], root: Path) -> str:
    blocks = []
    for entry in entries:
        if entry.lowered is not None or not entry.result.findings:
            blocks.append("\n".join(printable_lines("\n".join(_lines(entry, parts, root)))))
        if entry.result.findings:
            blocks.append(results.describe(entry.result, root))
    return "\n\n".join(blocks)


def _lines(entry: ShownEntry, parts: Collection[str], root: Path) -> Iterator[str]:
    yield str(entry.result.id)
    yield from (f"  {note}" for note in entry.result.notes)
    if (lowered := entry.lowered) is None:
        return
    yield f"  compiled by {lowered.toolchain}"
    yield f"  device IR {lowered.fingerprint.device_ir}"
    for name, resources in by_kernel(entry.code.values()).items():
        yield f"  kernel {name}"
        yield f"    {', '.join(f'{label} {getattr(resources, figure):,}' for figure, label in FIGURES.items())}"
        if name in lowered.specializations:
            yield "    specialised for:"
            yield from (f"      {fact}" for fact in lowered.specializations[name].split("; "))
    if lowered.reach:
        yield "  reach:"
        yield from (f"    {line}" for line in reach.lines(lowered.reach, root))
    for number, program in enumerate(lowered.programs, 1):
        name = f"{program.name} #{number}" if lowered.programs[1:] else program.name
        for part, text in _texts(entry, program, parts).items():
            yield f"\n--- {_TITLES.get(part, part)} of {name}\n{text.rstrip()}"
    if "launches" in parts and lowered.log:
        yield from ("\n--- launches", *lowered.log.lines())


def _texts(entry: ShownEntry, program: Program, parts: Collection[str]) -> dict[str, str]:
    texts = {part: getattr(program, part) for part in ("device_ir", "launcher", "options")} if "ir" in parts else {}
    return texts | ({"isa": entry.code[program].isa} if "isa" in parts and program in entry.code else {})


def as_json(entries: Sequence[ShownEntry], parts: Collection[str], root: Path) -> str:
    records = [results.as_data(entry.result, root) | _data(entry, parts, root) for entry in entries]
    return json.dumps({"version": 1, "entries": records}, indent=1)


def _data(entry: ShownEntry, parts: Collection[str], root: Path) -> dict[str, Any]:
    if (lowered := entry.lowered) is None:
        return {}
    log = lowered.log
    return {
        "toolchain": [asdict(compiler) for compiler in lowered.toolchain.compilers],
        "hashes": asdict(lowered.fingerprint),
        "kernels": {name: asdict(resources) for name, resources in by_kernel(entry.code.values()).items()},
        "specializations": dict(lowered.specializations),
        "reach": reach.as_data(lowered.reach, root),
        "programs": [{"name": program.name, **_texts(entry, program, parts)} for program in lowered.programs],
        **({"launches": "".join(f"{line}\n" for line in log.lines())} if log and "launches" in parts else {}),
    }
