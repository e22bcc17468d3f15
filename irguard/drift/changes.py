"""Compares the programs of an entry, and groups the entries whose change is the same."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from irguard.drift import risks
from irguard.drift.difference import Difference
from irguard.drift.listing import MODULE, Listing, isa_lines, launcher_listing, llvm_listings, options_listing
from irguard.drift.model import Hunk, Part, Risk, Section
from irguard.model import EntryId, MachineCode, Program
from irguard.model.launch_log import LaunchLog

Sources = Callable[[Program, str], Sequence[str | None]]
"""The `file:line` of each line of a function of a new program, as far as it is known."""

_NUMBERING = re.compile(r"[%#!]\d+")


@dataclass(frozen=True)
class _Piece:
    """The edits to one function, launcher or set of options."""

    part: Part
    title: str
    difference: Difference
    program: Program | None

    @functools.cached_property
    def shapes(self) -> frozenset[Hashable]:
        return frozenset((self.part, edit.shape) for edit in self.difference.edits if not edit.follows)


class Change:
    """All that differs between the old programs of an entry and the new."""

    def __init__(self, old: Sequence[Program], new: Sequence[Program]) -> None:
        self._pairs = list(paired(old, new))
        self._pieces: dict[Part, list[_Piece]] = {}
        for was, now in self._pairs:
            for part, field in ((Part.DEVICE_IR, "device_ir"), (Part.LAUNCHER, "launcher"), (Part.OPTIONS, "options")):
                if (before := getattr(was, field, "")) != (after := getattr(now, field, "")):
                    self._compare(part, before, after, was, now)

    def _compare(self, part: Part, before: str, after: str, was: Program | None, now: Program | None) -> None:
        program = next(filter(None, (now, was)))
        pieces = self._pieces.setdefault(part, [])
        for title, difference in _differences(part, program.frontend, before, after):
            if difference.edits:
                pieces.append(_Piece(part, title or program.name, difference, now))

    @property
    def signature(self) -> Hashable:
        """Equal for the same edit, whatever the names, the number of repeats and the code around it."""
        pieces = [piece for pieces in self._pieces.values() for piece in pieces]
        shapes = frozenset().union(*(piece.shapes for piece in pieces))
        return frozenset(self._pieces), shapes or frozenset(e.shape for piece in pieces for e in piece.difference.edits)

    @property
    def is_empty(self) -> bool:
        return not self._pieces

    @property
    def touches_device_ir(self) -> bool:
        return bool(self._pieces.get(Part.DEVICE_IR))

    def specializations(self) -> Iterator[str]:
        for was, now in self._pairs:
            before, after = (each.specialization if each and was != now else "" for each in (was, now))
            name = next(filter(None, (now, was))).name
            if before and before != after:
                yield f"{name} was specialised for {before}"
            if after:
                yield f"{name} is {'now ' * (before not in ('', after))}specialised for {after}"

    def risks(self, sources: Sources) -> tuple[Risk, ...]:
        found: list[Risk] = []
        for piece in self._pieces.get(Part.DEVICE_IR, ()):
            # A kernel that is gone has lost its barriers too, which is no news.
            if piece.program and piece.title != MODULE and len(piece.difference.new):
                found += risks.in_function(piece.difference, sources(piece.program, piece.title))
        found += (
            risk for was, now in self._pairs if was and now for risk in risks.in_options(was.options, now.options)
        )
        return tuple(dict.fromkeys(found))

    def add_isa(self, old: Mapping[Program, MachineCode], new: Mapping[Program, MachineCode]) -> None:
        if not old or not new or Part.ISA in self._pieces:
            return
        for was, now in self._pairs:
            before, after = old[was].isa if was else "", new[now].isa if now else ""
            if isa_lines(before) != isa_lines(after):
                self._compare(Part.ISA, before, after, was, now)

    def add_launches(self, old: LaunchLog, new: LaunchLog) -> None:
        difference = Difference(Listing([*old.lines()]), Listing([*new.lines()]))
        if difference.edits:
            self._pieces[Part.LAUNCHES] = [_Piece(Part.LAUNCHES, "each case's wrapper", difference, None)]

    def sections(self, sources: Sources, fold: bool) -> tuple[Section, ...]:
        return tuple(_section(part, self._pieces[part], sources, fold) for part in Part if part in self._pieces)


def grouped(changes: Iterable[tuple[EntryId, Change]]) -> list[tuple[list[EntryId], Change]]:
    """The entries of each distinct change, and that change as it is in the first. The most widespread comes first."""
    groups: dict[Hashable, tuple[list[EntryId], Change]] = {}
    for entry, change in changes:
        groups.setdefault(change.signature, ([], change))[0].append(entry)
    return sorted(groups.values(), key=lambda group: -len(group[0]))


def _section(part: Part, pieces: Sequence[_Piece], sources: Sources, fold: bool) -> Section:
    hunks: list[Hunk] = []
    seen: set[Hashable] = set()
    added = removed = alike = 0
    for piece in pieces:
        folds = fold and part is not Part.ISA
        likeness = piece.shapes or frozenset(edit.shape for edit in piece.difference.edits)
        if folds and likeness in seen:
            alike += piece.title != MODULE
            continue
        seen.add(likeness)
        located = sources(piece.program, piece.title) if piece.program and part is Part.DEVICE_IR else ()
        hunks += piece.difference.hunks(piece.title, located, folds)
        added, removed = added + piece.difference.added, removed + piece.difference.removed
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
    return {"": launcher_listing(frontend, text) if part is Part.LAUNCHER else options_listing(text)}


def paired(old: Sequence[Program], new: Sequence[Program]) -> Iterator[tuple[Program | None, Program | None]]:
    """Programs are pinned in the order of their text, which an edit can change. So the most alike are paired."""
    yield from ((each, each) for each in new if each in old)
    went, came = [each for each in old if each not in new], [each for each in new if each not in old]
    if len(went) > 1 or len(came) > 1:
        lines = {each: _unnumbered_lines(each) for each in went + came}
        candidates = [(was, now) for was in went for now in came]
        candidates.sort(key=lambda pair: (pair[0].name != pair[1].name, len(lines[pair[0]] ^ lines[pair[1]])))
        taken: set[Program] = set()
        for pair in candidates:
            if taken.isdisjoint(pair):
                taken.update(pair)
                yield pair
        went, came = ([each for each in side if each not in taken] for side in (went, came))
    yield from zip_longest(went, came)


def _unnumbered_lines(program: Program) -> set[int]:
    """A multiset as a set, which compares much faster."""
    counts = Counter(_NUMBERING.sub("", program.device_ir + program.launcher).splitlines())
    return {hash((line, repeat)) for line, count in counts.items() for repeat in range(count)}
