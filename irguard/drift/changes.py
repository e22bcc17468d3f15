"""Compares the programs of an entry, and groups the entries whose change is the same."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from irguard.drift import risks
from irguard.drift.difference import Difference
from irguard.drift.listing import MODULE, Listing, isa_lines, launcher_listing, llvm_listings, option_values
from irguard.drift.model import Hunk, Part, Risk, Section, SourceLine
from irguard.model import EntryId, MachineCode, Program
from irguard.model.launch_log import LaunchLog

Sources = Callable[[Program, str], Sequence[SourceLine | None]]
"""The source of each line of a function of a new program, as far as it is known."""

_NUMBERING = re.compile(r"[%#!]\d+")


@dataclass(frozen=True)
class _EditedUnit:
    """The edits to one function, launcher or set of options."""

    part: Part
    title: str
    difference: Difference
    program: Program | None

    @functools.cached_property
    def keys(self) -> frozenset[Hashable]:
        """Of the edits that do not merely follow from others."""
        return frozenset((self.part, edit.key) for edit in self.difference.edits if not edit.is_consequence)


class Change:
    """All that differs between the old programs of an entry and the new."""

    def __init__(self, old: Sequence[Program], new: Sequence[Program]) -> None:
        self._pairs = list(paired(old, new))
        self._units: dict[Part, list[_EditedUnit]] = {}
        for was, now in self._pairs:
            for part, field in ((Part.DEVICE_IR, "device_ir"), (Part.LAUNCHER, "launcher"), (Part.OPTIONS, "options")):
                if (before := getattr(was, field, "")) != (after := getattr(now, field, "")):
                    self._compare(part, before, after, was, now)

    def _compare(self, part: Part, before: str, after: str, was: Program | None, now: Program | None) -> None:
        program = next(filter(None, (now, was)))
        units = self._units.setdefault(part, [])
        for title, difference in _differences(part, program.frontend, before, after):
            if difference.edits:
                units.append(_EditedUnit(part, title or program.name, difference, now))

    @property
    def signature(self) -> Hashable:
        """Equal for the same edit, whatever the names, the number of repeats and the code around it."""
        units = [unit for units in self._units.values() for unit in units]
        keys = frozenset().union(*(unit.keys for unit in units))
        return frozenset(self._units), keys or frozenset(e.key for unit in units for e in unit.difference.edits)

    @property
    def is_empty(self) -> bool:
        return not self._units

    @property
    def touches_device_ir(self) -> bool:
        return bool(self._units.get(Part.DEVICE_IR))

    def specializations(self) -> Iterator[str]:
        for was, now in self._pairs:
            before, after = (each.specialization if each and was != now else "" for each in (was, now))
            name = next(filter(None, (now, was))).name
            if before and before != after:
                yield f"{name} was specialised for {before}"
            if after:
                yield f"{name} is {'' if before in ('', after) else 'now '}specialised for {after}"

    def risks(self, sources: Sources) -> tuple[Risk, ...]:
        found: list[Risk] = []
        for unit in self._units.get(Part.DEVICE_IR, ()):
            # A kernel that was removed whole is not reported for losing its barriers.
            if unit.program and unit.title != MODULE and len(unit.difference.new):
                found += risks.in_function(unit.difference, sources(unit.program, unit.title), unit.program.frontend)
        for was, now in self._pairs:
            if was and now:
                found += risks.in_options(was.options, now.options)
        # Of two at one line, the one to keep is that which no run can settle.
        return tuple(dict.fromkeys(sorted(found, key=lambda risk: risk.would_show_in_a_run)))

    def add_isa(self, old: Mapping[Program, MachineCode], new: Mapping[Program, MachineCode]) -> None:
        if not old or not new or Part.ISA in self._units:
            return
        for was, now in self._pairs:
            before, after = old[was].isa if was else "", new[now].isa if now else ""
            if isa_lines(before) != isa_lines(after):
                self._compare(Part.ISA, before, after, was, now)

    def add_launches(self, old: LaunchLog, new: LaunchLog) -> None:
        difference = Difference(Listing([*old.lines()]), Listing([*new.lines()]))
        if difference.edits:
            self._units[Part.LAUNCHES] = [_EditedUnit(Part.LAUNCHES, "each case's wrapper", difference, None)]

    def sections(self, sources: Sources, fold: bool) -> tuple[Section, ...]:
        return tuple(_section(part, self._units[part], sources, fold) for part in Part if part in self._units)


def grouped(changes: Iterable[tuple[EntryId, Change]]) -> list[tuple[list[EntryId], Change]]:
    """The entries of each distinct change, and that change as it is in the first. The most widespread comes first."""
    groups: dict[Hashable, tuple[list[EntryId], Change]] = {}
    for entry, change in changes:
        groups.setdefault(change.signature, ([], change))[0].append(entry)
    return sorted(groups.values(), key=lambda group: -len(group[0]))


def _section(part: Part, units: Sequence[_EditedUnit], sources: Sources, fold: bool) -> Section:
    hunks: list[Hunk] = []
    seen: set[Hashable] = set()
    added = removed = alike = 0
    for unit in units:
        folds = fold and part is not Part.ISA
        keys = unit.keys or frozenset(edit.key for edit in unit.difference.edits)
        if folds and keys in seen:
            alike += 0 if unit.title == MODULE else 1
            continue
        seen.add(keys)
        located = sources(unit.program, unit.title) if unit.program and part is Part.DEVICE_IR else ()
        hunks += unit.difference.hunks(unit.title, located, folds)
        added, removed = added + unit.difference.added, removed + unit.difference.removed
    return Section(part, added, removed, tuple(hunks), alike)


@functools.lru_cache(maxsize=16)  # flavors and architectures often share their IR
def _differences(part: Part, frontend: str, before: str, after: str) -> list[tuple[str, Difference]]:
    old, new = (_listings(part, frontend, text) if text else {} for text in (before, after))
    renamed = zip_longest((name for name in old if name not in new), (name for name in new if name not in old))
    pairs = [*renamed, *((name, name) for name in new if name in old)]
    nothing = Listing([])
    return [(now or was, Difference(old.get(was, nothing), new.get(now, nothing))) for was, now in pairs]


def _listings(part: Part, frontend: str, text: str) -> dict[str, Listing]:
    if part is Part.DEVICE_IR:
        return llvm_listings(text)
    if part is Part.ISA:
        return {"": Listing(isa_lines(text))}
    if part is Part.LAUNCHER:
        return {"": launcher_listing(frontend, text)}
    return {"": Listing([f"{name} = {value}" for name, value in option_values(text)])}


def paired(old: Sequence[Program], new: Sequence[Program]) -> Iterator[tuple[Program | None, Program | None]]:
    """Programs are pinned in the order of their text, which an edit can change. So the most alike are paired."""
    yield from ((each, each) for each in new if each in old)
    removed, added = [each for each in old if each not in new], [each for each in new if each not in old]
    if len(removed) > 1 or len(added) > 1:
        lines = {each: _unnumbered_lines(each) for each in removed + added}
        candidates = [(was, now) for was in removed for now in added]
        candidates.sort(key=lambda pair: (pair[0].name != pair[1].name, len(lines[pair[0]] ^ lines[pair[1]])))
        taken: set[Program] = set()
        for pair in candidates:
            if taken.isdisjoint(pair):
                taken.update(pair)
                yield pair
        removed, added = ([each for each in side if each not in taken] for side in (removed, added))
    yield from zip_longest(removed, added)


def _unnumbered_lines(program: Program) -> set[int]:
    """A multiset as a set, which compares much faster."""
    counts = Counter(_NUMBERING.sub("", program.device_ir + program.launcher).splitlines())
    return {hash((line, repeat)) for line, count in counts.items() for repeat in range(count)}
