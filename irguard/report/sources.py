"""The Python lines behind a program's IR. Line tables slow a lowering down, so only examples are given them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from irguard.lowering import job_for
from irguard.matrix import Entry
from irguard.program import Program
from irguard.project import Project, shown
from irguard.report.changes import Sources
from irguard.report.listing import source_lines
from irguard.tasks import Lower, Lowered
from irguard.toolchain.locations import sharpen_locations
from irguard.toolchain.messages import Failure


@dataclass(frozen=True)
class _LowerWithEveryLine(Lower):
    def run(self) -> Lowered | Failure:
        sharpen_locations()
        return super().run()


def sources_of(project: Project, entries: Sequence[Entry]) -> Sources:
    tasks = [_LowerWithEveryLine(entry.id.suite, entry.id.config, return_programs=True) for entry in entries]
    jobs = [replace(job_for(*each, cacheable=False), lines=True) for each in zip(entries, tasks, strict=True)]
    lowered = [each for each in project.workers.map(jobs, "finding source lines") if isinstance(each, Lowered)]
    annotated = {program: program.annotated_ir for each in lowered for program in each.programs}

    @functools.cache
    def sources(program: Program) -> dict[str, list[str | None]]:
        root, functions = project.settings.root, source_lines(annotated.get(program, ""))
        return {name: [shown(str(at), root) if at else None for at in places] for name, places in functions.items()}

    return sources
