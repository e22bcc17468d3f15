"""Says which tensors' offsets now wrap at a smaller size, with the line, and which at a larger one."""

from collections.abc import Mapping, Sequence

from irguard.commands.diff.sources import source_line
from irguard.drift.model import Improvement, Risk
from irguard.drift.reach import changed_reach
from irguard.drift.verdicts import Pair
from irguard.goldens.lowered import Lowered
from irguard.model import Entry, EntryId
from irguard.model.grouping import group_by_key
from irguard.model.reach import listed
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.render.text import and_more

_MOST_NAMES = 4


def reach_changes(
    project: Project, entries: Mapping[EntryId, Entry], pairs: Sequence[Pair]
) -> tuple[dict[EntryId, list[Risk]], dict[EntryId, list[Improvement]]]:
    olds = {pair.id: pair.old.reach for pair in pairs if pair.old and pair.old.reach}
    alike = group_by_key(
        ((entry.suite, name, f"from {was.limit} to {now.limit}", now.width < was.width), entry)
        for entry, new in lower(project, [entries[entry] for entry in olds], expand=True).items()
        if isinstance(new, Lowered)
        for name, was, now in changed_reach(olds[entry], new.reach)
    )
    examples = [entries[entry] for entry in dict.fromkeys(members[0] for members in alike.values())]
    located = lower(project, examples, expand=True, lines=True, title="finding source lines")
    tensors = []
    for (_, name, change, is_narrower), members in alike.items():
        example = located[members[0]]
        reach = example.reach.get(name) if isinstance(example, Lowered) else None
        cause = reach.cause if reach and is_narrower else ""
        source = source_line(reach.stack[0], project.settings.root) if reach and cause and reach.stack else None
        label = (reach and reach.label) or name
        tensors += [((entry, change, is_narrower, source, cause), label) for entry in members]
    risks: dict[EntryId, list[Risk]] = {}
    improvements: dict[EntryId, list[Improvement]] = {}
    for (entry, change, is_narrower, source, cause), names in group_by_key(tensors).items():
        which = listed(names[:_MOST_NAMES]) + and_more(len(names[_MOST_NAMES:]))
        if is_narrower:
            words = f"the reach of {which} narrowed {change}: larger offsets wrap"
            risks.setdefault(entry, []).append(Risk("reach", words, source, cause))
        else:
            words = f"the reach of {which} widened {change}"
            improvements.setdefault(entry, []).append(Improvement("reach", words))
    return risks, improvements
