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
    from irguard.jobs.lower import Lowered

PARTS = {
    "ir": "the LLVM IR, launcher and options that are hashed",
    "isa": "the machine code",
    "launches": "each launch",
}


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
    for title, text in _texts(entry, parts):
        yield f"\n--- {title}\n{text.rstrip()}"


def _texts(entry: ShownEntry, parts: Collection[str]) -> Iterator[tuple[str, str]]:
    assert entry.lowered is not None
    programs = entry.lowered.programs
    for number, program in enumerate(programs, 1):
        name = f"{program.name} #{number}" if programs[1:] else program.name
        if "ir" in parts:
            yield f"device IR of {name}", program.device_ir
            yield f"launcher of {name}", program.launcher
            yield f"options of {name}", program.options
        if "isa" in parts and program in entry.code:
            yield f"ISA of {name}", entry.code[program].isa
    if "launches" in parts:
        yield "launches", _launches(entry.lowered)


def _launches(lowered: "Lowered") -> str:
    return "".join(f"{line}\n" for line in lowered.log.lines()) if lowered.log else ""


def as_json(entries: Sequence[ShownEntry], parts: Collection[str], root: Path) -> str:
    records = [results.as_data(entry.result, root) | _data(entry, parts, root) for entry in entries]
    return json.dumps({"version": 1, "entries": records}, indent=1)


def _data(entry: ShownEntry, parts: Collection[str], root: Path) -> dict[str, Any]:
    if (lowered := entry.lowered) is None:
        return {}

    def texts(program: Program) -> Iterator[tuple[str, str]]:
        yield "name", program.name
        if "ir" in parts:
            yield from ((part, getattr(program, part)) for part in asdict(lowered.fingerprint))
        if "isa" in parts and program in entry.code:
            yield "isa", entry.code[program].isa

    return {
        "toolchain": [asdict(compiler) for compiler in lowered.toolchain.compilers],
        "hashes": asdict(lowered.fingerprint),
        "kernels": {name: asdict(resources) for name, resources in by_kernel(entry.code.values()).items()},
        "specializations": dict(lowered.specializations),
        "reach": reach.as_data(lowered.reach, root),
        "programs": [dict(texts(program)) for program in lowered.programs],
        **({"launches": _launches(lowered)} if "launches" in parts else {}),
    }
