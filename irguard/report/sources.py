"""The Python lines behind a program's IR. Line tables slow a lowering down, so only examples are given them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from irguard.ir import Location
from irguard.lowering import job_for
from irguard.matrix import Entry
from irguard.program import Fingerprint, Program
from irguard.project import Project, shown
from irguard.report.changes import Sources
from irguard.report.listing import source_lines
from irguard.tasks import Lower
from irguard.toolchain.messages import Failure


@dataclass(frozen=True)
class _Located:
    programs: Mapping[Fingerprint, Mapping[str, Sequence[Location | None]]]
    is_clean: bool = True


@dataclass(frozen=True)
class _Locate:
    suite: str
    config: str

    def run(self) -> _Located | Failure:
        lowered = Lower(self.suite, self.config, return_programs=True).run()
        if isinstance(lowered, Failure):
            return lowered
        return _Located({Fingerprint.of([each]): source_lines(each.annotated_ir) for each in lowered.programs})


def sources_of(project: Project, entries: Sequence[Entry]) -> Sources:
    jobs = [replace(job_for(entry, _Locate(entry.id.suite, entry.id.config)), lines=True) for entry in entries]
    found = [each for each in project.workers.map(jobs, "finding source lines") if isinstance(each, _Located)]
    located = {fingerprint: functions for each in found for fingerprint, functions in each.programs.items()}

    def sources(program: Program, function: str) -> list[str | None]:
        places = located.get(Fingerprint.of([program]), {}).get(function, ())
        return [shown(str(place), project.settings.root) if place else None for place in places]

    return sources
