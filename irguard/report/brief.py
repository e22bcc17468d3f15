"""The short form of the report, which goes under a drifted entry in check, bless and pytest."""

from collections.abc import Iterator, Sequence

from irguard.check import Drifted
from irguard.project import Project
from irguard.report import tally, terminal
from irguard.report.baseline import rebuild
from irguard.report.gathering import Gatherer
from irguard.report.limits import Limits
from irguard.report.model import Entry, Group, Verdict
from irguard.report.verdicts import Pair, Side
from irguard.selection import EntryId

_LIMITS = Limits(columns=140, rows=12, groups=10, items=3)
_MOST_CHARACTERS = 8_000_000
_MOST_REBUILT = 3


def explain(project: Project, drifted: Sequence[Drifted]) -> dict[EntryId, str]:
    gatherer = Gatherer(project, {each.entry.id: each.entry for each in drifted})
    sides = {each.entry.id: _sides(each) for each in drifted}
    room = _MOST_CHARACTERS
    affordable = []
    for old, new in sides.values():
        if room > 0:
            gatherer.find_cached([old, new])
            room -= sum(len(program.device_ir) for program in new.programs)
            affordable.append((old, new))
    if not any(old.programs for old, _ in affordable):
        # A cold cache, as in CI. One entry of each suite is enough to show what happened.
        samples = {old.id.suite: old for old, _ in reversed(affordable)}
        rebuild(project, list(samples.values())[-_MOST_REBUILT:])
    gatherer.find_current([new for old, new in affordable if old.programs])
    groups = gatherer.groups([Pair(new.id, old, new) for old, new in affordable], most=_LIMITS.groups)
    texts = {name: text for group in groups for name, text in _texts(group)}
    examples = {group.example for group in groups if group.sections}
    return {
        entry: "\n".join(
            [
                texts.get(str(entry)) or old.lack or "`irguard diff` shows how",
                *_figures(old, new, str(entry) in examples),
            ]
        )
        for entry, (old, new) in sides.items()
    }


def _sides(drifted: Drifted) -> tuple[Side, Side]:
    entry, old, new = drifted.entry.id, drifted.old, drifted.new
    return (
        Side(entry, drifted.old_toolchain, old.fingerprint, old.kernels),
        Side(entry, drifted.new_toolchain, new.fingerprint, new.kernels, new.programs),
    )


def _texts(group: Group) -> Iterator[tuple[str, str]]:
    if group.sections:
        lines = [line.plain for section in group.sections for line in terminal.section_lines(section, _LIMITS)]
        yield group.example, "\n".join(lines)
        yield from ((entry, f"the same change as in {group.example}") for entry in group.entries[1:])


def _figures(old: Side, new: Side, is_example: bool) -> Iterator[str]:
    """Only bless has made machine code. What would crowd the page is left to `irguard diff`."""
    shifts = tally.shifts_between(old.kernels, new.kernels)
    grave = tuple(shift for shift in shifts if is_example or shift.figure in ("spills", "scratch", "occupancy"))
    for title, hurt in (("hurt", True), ("helped", False)):
        for outcome in tally.outcomes([Entry("", Verdict.CHANGED, shifts=grave)], hurt)[: _LIMITS.items]:
            yield f"{title}: {outcome.kernel}: {outcome.figures}"
