"""Finds the source lines of changed IR, and of the offsets whose reach has narrowed.

Line tables slow a lowering down, so only one entry of all that changed alike is lowered with them.
"""

import functools
import linecache
from collections.abc import Mapping, Sequence
from pathlib import Path

from irguard.drift.changes import Sources
from irguard.drift.model import Risk, SourceLine
from irguard.drift.verdicts import Pair
from irguard.files import shown
from irguard.goldens.lowered import Lowered
from irguard.isolation.messages import Failure
from irguard.jobs.lower import Locate
from irguard.model import Entry, EntryId, Fingerprint, Frame, Program
from irguard.model.grouping import group_by_key
from irguard.model.reach import narrowed
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.workers import on_entry


def find_sources(project: Project, examples: Sequence[Entry]) -> Sources:
    requests = [on_entry(it, Locate(it.id.suite, it.id.config, it.has_further_hashes), lines=True) for it in examples]
    found = [each for each in project.workers.map(requests, "finding source lines") if not isinstance(each, Failure)]
    located = {fingerprint: functions for each in found for fingerprint, functions in each.items()}

    def sources(program: Program, function: str) -> list[SourceLine | None]:
        frames = located.get(Fingerprint.of([program]), {}).get(function, ())
        return [frame and _source_line(frame, project.settings.root) for frame in frames]

    return sources


def reach_risks(project: Project, entries: Mapping[EntryId, Entry], pairs: Sequence[Pair]) -> dict[EntryId, list[Risk]]:
    """The risk that a tensor's offsets now wrap at a size that used to work."""
    olds = {pair.id: pair.old.reach for pair in pairs if pair.old and pair.old.reach}
    alike = group_by_key(
        ((entry.suite, name, f"from {olds[entry][name].limit} to {new.reach[name].limit}"), entry)
        for entry, new in lower(project, [entries[entry] for entry in olds], expand=True).items()
        if isinstance(new, Lowered)
        for name in narrowed(olds[entry], new.reach)
    )
    examples = [entries[entry] for entry in dict.fromkeys(members[0] for members in alike.values())]
    located = lower(project, examples, expand=True, lines=True, title="finding source lines")
    tensors = []
    for (_, name, change), members in alike.items():
        example = located[members[0]]
        reach = example.reach.get(name) if isinstance(example, Lowered) else None
        source = _source_line(reach.stack[0], project.settings.root) if reach and reach.stack else None
        tensors += [((entry, change, source, reach.cause if reach else ""), f"`{name}`") for entry in members]
    risks: dict[EntryId, list[Risk]] = {}
    for (entry, change, source, cause), names in group_by_key(tensors).items():
        words = f"the reach of {', '.join(names)} narrowed {change}: larger offsets wrap"
        risks.setdefault(entry, []).append(Risk("reach", words, source, cause))
    return risks


@functools.cache
def _source_line(frame: Frame, root: Path) -> SourceLine:
    code = linecache.getline(str(root / frame.file), frame.line).strip()
    return SourceLine(shown(frame.file, root), frame.line, code)
