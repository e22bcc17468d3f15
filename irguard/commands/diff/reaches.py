"""The risk that a tensor's reach has narrowed: its offsets now wrap at a size that used to work."""

from collections.abc import Mapping, Sequence

from irguard.drift.model import Risk, SourceLine
from irguard.drift.verdicts import Pair
from irguard.files import shown
from irguard.goldens.lowered import Lowered
from irguard.model import Entry, EntryId
from irguard.model.reach import narrowed
from irguard.project.lowering import lower
from irguard.project.project import Project


def reach_risks(project: Project, entries: Mapping[EntryId, Entry], pairs: Sequence[Pair]) -> dict[EntryId, list[Risk]]:
    olds = {pair.id: pair.old.reach for pair in pairs if pair.old and pair.old.reach}
    alike: dict[tuple[str, str, str, str], list[EntryId]] = {}
    for entry, new in lower(project, [entries[entry] for entry in olds], expand=True).items():
        reach = new.reach if isinstance(new, Lowered) else {}
        for name in narrowed(olds[entry], reach):
            alike.setdefault((entry.suite, name, olds[entry][name].limit, reach[name].limit), []).append(entry)
    # Line tables slow a lowering down, so one entry gives the line for all that narrowed alike.
    examples = [entries[entry] for entry in dict.fromkeys(members[0] for members in alike.values())]
    located = lower(project, examples, expand=True, lines=True, title="finding source lines")
    names: dict[tuple[EntryId, str, str, SourceLine | None, str], list[str]] = {}
    for (_, name, before, after), members in alike.items():
        example = located[members[0]]
        cause = example.reach.get(name) if isinstance(example, Lowered) else None
        frame = cause.stack[0] if cause and cause.stack else None
        source = SourceLine(shown(frame.file, project.settings.root), frame.line) if frame else None
        for entry in members:
            names.setdefault((entry, before, after, source, cause.cause if cause else ""), []).append(f"`{name}`")
    risks: dict[EntryId, list[Risk]] = {}
    for (entry, before, after, source, why), tensors in names.items():
        words = f"the reach of {', '.join(tensors)} narrowed from {before} to {after}: larger offsets wrap"
        risks.setdefault(entry, []).append(Risk("reach", words, source, why))
    return risks
