"""The short form of the report, which goes under a drifted entry in check, bless and pytest."""

from collections.abc import Iterator, Mapping

from irguard.commands.diff.baseline import lowered_side, paired_with, rebuild
from irguard.commands.diff.gathering import Gatherer
from irguard.drift import tally
from irguard.drift.model import EntryDrift, Group, Verdict
from irguard.drift.verdicts import Pair, Side
from irguard.jobs.lower import Lowered
from irguard.model import EntryId
from irguard.project.matrix import Matrix
from irguard.project.project import Project
from irguard.render.drift import terminal
from irguard.render.drift.limits import Limits

_LIMITS = Limits(columns=140, rows=12, groups=10, items=3)
_MOST_CHARACTERS = 8_000_000
_LOG_COST = _MOST_CHARACTERS // 10
_MOST_REBUILT = 3


def explain(project: Project, matrix: Matrix, drifted: Mapping[EntryId, Lowered]) -> dict[EntryId, str]:
    gatherer = Gatherer(project, {entry.id: entry for entry in matrix.entries})
    pairs = [
        paired_with(project.recorded(key), Pair(key, new=lowered_side(key, new)), new) for key, new in drifted.items()
    ]
    sides = {pair.id: (pair.old, pair.new) for pair in pairs if pair.old and pair.new}
    room, affordable = _MOST_CHARACTERS, []
    for old, new in sides.values():
        if room > 0:
            gatherer.find_cached([old, new])
            # A launch log takes another lowering.
            room -= sum(len(program.device_ir) for program in new.programs) + _LOG_COST * new.needs_log
            affordable.append((old, new))
    if all(old.is_wanting for old, _ in affordable):
        # A cold cache, as in CI. One entry of each suite is enough to show what happened.
        samples = {old.id.suite: old for old, _ in reversed(affordable)}
        rebuild(project, list(samples.values())[-_MOST_REBUILT:])
    gatherer.find_current([new for old, new in affordable if old.programs])
    groups = gatherer.groups(pairs[: len(affordable)], most=_LIMITS.groups)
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


def _texts(group: Group) -> Iterator[tuple[str, str]]:
    if group.sections:
        lines = [line.plain for section in group.sections for line in terminal.section_lines(section, _LIMITS)]
        risks = [f"risk: {terminal.risk_line(risk)}" for risk in group.risks[: _LIMITS.items]]
        yield group.example, "\n".join([*risks, *group.specializations[: _LIMITS.items], *lines])
        yield from ((entry, f"the same change as in {group.example}") for entry in group.entries[1:])


def _figures(old: Side, new: Side, is_example: bool) -> Iterator[str]:
    """Only bless has made machine code. What would crowd the page is left to `irguard diff`."""
    shifts = tally.shifts_between(old.kernels, new.kernels)
    grave = tuple(shift for shift in shifts if is_example or shift.figure in ("spills", "scratch", "occupancy"))
    for title, hurt in (("hurt", True), ("helped", False)):
        for outcome in tally.outcomes([EntryDrift("", Verdict.CHANGED, shifts=grave)], hurt)[: _LIMITS.items]:
            yield f"{title}: {outcome.kernel}: {outcome.figures}"
