"""The short form of the report, which goes under a drifted entry in check, bless and pytest."""

from collections.abc import Iterator, Mapping

from irguard.commands.diff.baseline import rebuild
from irguard.commands.diff.pairing import against_golden
from irguard.commands.diff.report_builder import ReportBuilder
from irguard.drift import resources
from irguard.drift.model import EntryDrift, Group, Verdict
from irguard.drift.verdicts import Side
from irguard.goldens.lowered import Lowered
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
    builder = ReportBuilder(project, {entry.id: entry for entry in matrix.entries})
    pairs = [against_golden(project.recorded(key), new) for key, new in drifted.items()]
    sides = {pair.id: (pair.old, pair.new) for pair in pairs if pair.old and pair.new}
    characters_left, explained = _MOST_CHARACTERS, []
    for old, new in sides.values():
        if characters_left > 0:
            builder.find_cached([old, new])
            characters_left -= sum(len(program.device_ir) for program in new.programs)
            characters_left -= _LOG_COST if new.needs_log else 0  # a launch log takes another lowering
            explained.append((old, new))
    if all(old.is_incomplete for old, _ in explained):
        # A cold cache, as in CI. One entry of each suite is enough to show what happened.
        samples = {old.id.suite: old for old, _ in reversed(explained)}
        rebuild(project, list(samples.values())[-_MOST_REBUILT:])
    builder.find_current([new for old, new in explained if old.programs])
    groups = builder.groups(pairs[: len(explained)], most=_LIMITS.groups)
    texts = {name: text for group in groups for name, text in _texts(group)}
    examples = {group.example for group in groups if group.sections}
    explanations = {}
    for entry, (old, new) in sides.items():
        text = texts.get(entry) or old.why_incomplete or "`irguard diff` shows how"
        explanations[entry] = "\n".join([text, *_figures(old, new, entry in examples)])
    return explanations


def _texts(group: Group) -> Iterator[tuple[EntryId, str]]:
    if group.sections:
        lines = [line.plain for section in group.sections for line in terminal.section_lines(section, _LIMITS)]
        risks = [f"risk: {risk}" for risk in group.risks if not risk.would_show_in_a_run][: _LIMITS.items]
        yield group.example, "\n".join([*risks, *group.specializations[: _LIMITS.items], *lines])
        yield from ((entry, f"the same change as in {group.example}") for entry in group.entries[1:])


def _figures(old: Side, new: Side, is_example: bool) -> Iterator[str]:
    """Only bless has made machine code. What would crowd the page is left to `irguard diff`."""
    shifts = resources.shifts_between(old.kernels, new.kernels)
    shown_shifts = tuple(shift for shift in shifts if is_example or shift.figure in ("spills", "scratch", "occupancy"))
    for title, hurt in (("hurt", True), ("helped", False)):
        changes = resources.kernel_changes([EntryDrift(new.id, Verdict.CHANGED, shifts=shown_shifts)], hurt)
        yield from (f"{title}: {change.kernel}: {change.figures}" for change in changes[: _LIMITS.items])
