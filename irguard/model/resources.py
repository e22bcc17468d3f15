"""What a kernel's machine code takes of the GPU."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from irguard.model.program import Program, in_pinned_order

T = TypeVar("T")


@dataclass(frozen=True)
class Resources:
    vgprs: int
    """Architectural vector registers, without the accumulators."""
    agprs: int
    sgprs: int
    spills: int
    """Spilled VGPRs and SGPRs together."""
    scratch: int
    """Bytes per lane."""
    lds: int
    """Bytes per workgroup that are known when the kernel is compiled."""
    occupancy: int
    """Waves per SIMD, as the back end works it out: dynamic LDS can only lower it."""
    instructions: int
    classes: Mapping[str, int] = field(default_factory=dict, compare=False)
    """Instruction counts by class. Goldens do not record them."""


@dataclass(frozen=True)
class MachineCode:
    isa: str = field(repr=False)
    kernels: dict[str, Resources]
    dynamic_lds: int = 0
    """How much of each kernel's `lds` its launches ask for. Triton lays LDS out itself, and passes only the size."""


FIGURES = {
    "vgprs": "VGPRs",
    "agprs": "AGPRs",
    "sgprs": "SGPRs",
    "spills": "spills",
    "scratch": "scratch bytes",
    "lds": "LDS bytes",
    "occupancy": "occupancy",
    "instructions": "instructions",
}
"""The fields of `Resources` that goldens record, and what reports call them."""


def by_kernel(programs: Iterable[MachineCode]) -> dict[str, Resources]:
    return _numbered(kernel for program in programs for kernel in program.kernels.items())


def specializations(called: Sequence[Program]) -> dict[str, str]:
    """Under the names that `by_kernel` gives. Where several give the same program, one stands for them all."""
    texts: dict[Program, str] = {}
    for program in called:
        if program.specialization:
            texts[program] = min(program.specialization, texts.get(program, program.specialization))
    return _numbered((program.name, texts[program]) for program in in_pinned_order(texts))


def _numbered(named: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Two specialisations of one launcher give their kernels the same names, so later ones are `name#2` and so on."""
    kernels: dict[str, T] = {}
    for name, value in named:
        repeats = sum(known.partition("#")[0] == name for known in kernels)
        kernels[f"{name}#{repeats + 1}" if repeats else name] = value
    return kernels
