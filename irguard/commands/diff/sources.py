"""Finds the source lines of changed IR.

Line tables slow a lowering down, so only one entry of all that changed alike is lowered with them.
"""

import functools
import linecache
from collections.abc import Sequence
from pathlib import Path

from irguard.drift.changes import Sources
from irguard.drift.model import SourceLine
from irguard.files import shown
from irguard.isolation.messages import Failure
from irguard.jobs.lower import Locate
from irguard.model import Entry, Fingerprint, Frame, Program
from irguard.project.project import Project
from irguard.project.workers import on_entry


def find_sources(project: Project, examples: Sequence[Entry]) -> Sources:
    requests = [on_entry(it, Locate(it.id.suite, it.id.config, it.has_further_hashes), lines=True) for it in examples]
    found = [each for each in project.workers.map(requests, "finding source lines") if not isinstance(each, Failure)]
    located = {fingerprint: functions for each in found for fingerprint, functions in each.items()}

    def sources(program: Program, function: str) -> list[SourceLine | None]:
        frames = located.get(Fingerprint.of([program]), {}).get(function, ())
        return [frame and source_line(frame, project.settings.root) for frame in frames]

    return sources


@functools.cache
def source_line(frame: Frame, root: Path) -> SourceLine:
    code = linecache.getline(str(root / frame.file), frame.line).strip()
    return SourceLine(shown(frame.file, root), frame.line, code)
