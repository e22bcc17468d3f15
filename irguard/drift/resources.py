"""Resource changes in the manner of Mesa's shader-db: affected kernels only, with gains and losses listed apart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from irguard.drift.model import EntryDrift, Shift
from irguard.model import FIGURES, EntryId, Resources
from irguard.model.grouping import group_by_key

_GRAVEST_FIRST = ("spills", "scratch", "occupancy", "lds", "vgprs", "agprs", "sgprs", "instructions")


@dataclass(frozen=True)
class Total:
    """One figure, summed over the kernels in which it moved."""

    figure: str
    before: int
    after: int
    helped: int
    hurt: int

    @property
    def label(self) -> str:
        return label(self.figure)

    @property
    def change(self) -> str:
        return f"{(self.after - self.before) / self.before:+.1%}" if self.before else f"{self.after:+,}"


@dataclass(frozen=True)
class KernelShifts:
    """The figures of one kernel that got worse, or those that got better, on the flavors where they are alike."""

    entries: tuple[EntryId, ...]
    kernel: str
    shifts: tuple[Shift, ...]
    caveat: str
    """Why the figures alone would mislead, if they would."""

    @property
    def figures(self) -> str:
        return ", ".join(f"{label(it.figure)} {it.before:,} -> {it.after:,}" for it in self.shifts) + self.caveat


def _caveat(entry: EntryDrift, hurt: bool) -> str:
    """The figures are for one thread, and a kernel that has lost a check or a barrier is shorter for it."""
    threads = f"it launches {'fewer' if entry.threads < 1 else 'more'} threads ({entry.threads:.3g} times as many)"
    is_risky = not hurt and any(risk.kind != "launch" for risk in entry.risks)
    caveats = [text for text, applies in ((threads, entry.threads != 1), ("see its risks", is_risky)) if applies]
    return f", but {', and '.join(caveats)}" if caveats else ""


def label(figure: str) -> str:
    return FIGURES.get(figure, f"{figure} instructions")


def shifts_between(old: Mapping[str, Resources], new: Mapping[str, Resources]) -> Iterator[Shift]:
    """Kernels are paired by name, and renamed ones in order."""
    renamed = zip((name for name in old if name not in new), (name for name in new if name not in old), strict=False)
    for was, name in [*((name, name) for name in new if name in old), *renamed]:
        before, after = old[was], new[name]
        figures = [(figure, getattr(before, figure), getattr(after, figure)) for figure in _GRAVEST_FIRST]
        if before.classes and after.classes:
            classes = sorted({*before.classes, *after.classes})
            figures += [(kind, before.classes.get(kind, 0), after.classes.get(kind, 0)) for kind in classes]
        yield from (Shift(name, *figure) for figure in figures if figure[1] != figure[2])


def totals(entries: Sequence[EntryDrift]) -> list[Total]:
    by_figure = group_by_key((shift.figure, shift) for entry in entries for shift in entry.shifts)
    return [
        Total(
            figure,
            before=sum(shift.before for shift in shifts),
            after=sum(shift.after for shift in shifts),
            helped=sum(not shift.hurt for shift in shifts),
            hurt=sum(shift.hurt for shift in shifts),
        )
        for figure, shifts in sorted(by_figure.items(), key=lambda item: (_rank(item[0]), item[0]))
    ]


def kernel_changes(entries: Sequence[EntryDrift], hurt: bool) -> list[KernelShifts]:
    """Most serious first. A kernel that traded one resource for another is in both lists."""
    listed = [(entry, [it for it in entry.shifts if it.hurt == hurt and it.figure in FIGURES]) for entry in entries]
    alike = group_by_key(
        ((entry.id[:3], kernel, tuple(of_kernel), _caveat(entry, hurt)), entry.id)
        for entry, shifts in listed
        for kernel, of_kernel in groupby(shifts, key=lambda shift: shift.kernel)
    )
    found = [KernelShifts(tuple(ids), kernel, shifts, caveat) for (_, kernel, shifts, caveat), ids in alike.items()]
    return sorted(found, key=lambda change: (_rank(change.shifts[0].figure), -abs(change.shifts[0].ratio)))


def kernels_in(changes: Sequence[KernelShifts]) -> int:
    return sum(len(change.entries) for change in changes)


def _rank(figure: str) -> int:
    return _GRAVEST_FIRST.index(figure) if figure in _GRAVEST_FIRST else len(_GRAVEST_FIRST)
