"""The Python lines behind a program's IR. Line tables slow a lowering down, so only examples are given them."""

import functools
from collections.abc import Sequence

from irguard.lowering import lower
from irguard.matrix import Entry
from irguard.program import Program
from irguard.project import Project, shown
from irguard.report.changes import Sources
from irguard.report.listing import source_lines
from irguard.tasks import Lowered


def sources_of(project: Project, entries: Sequence[Entry]) -> Sources:
    lowered = lower(project, entries, return_programs=True, lines=True, title="finding source lines").values()
    programs = [program for each in lowered if isinstance(each, Lowered) for program in each.programs]
    annotated = {program: program.annotated_ir for program in programs}

    @functools.cache
    def sources(program: Program) -> dict[str, list[str | None]]:
        root, functions = project.settings.root, source_lines(annotated.get(program, ""))
        return {name: [shown(str(at), root) if at else None for at in places] for name, places in functions.items()}

    return sources
