"""`irguard explore`: looks for the sizes, data and orders that break each entry. It reads and writes no golden."""

import glob
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from irguard import devices
from irguard.goldens.lowered import Lowered
from irguard.jobs.subject import Explore
from irguard.model import Entry, EntryId, Finding, Fingerprint, Outcome, Result, Skip, Status
from irguard.model.coverage import Coverage
from irguard.model.grouping import group_by_key
from irguard.project import matrix as matrices
from irguard.project import unchecked
from irguard.project.early_results import early_result, skipped
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.parts import RunPart, first_notes
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.project.workers import first_problem, on_entry
from irguard.render import reach
from irguard.settings.search import SearchSettings
from irguard.subjects.results import Explored

_CARD = devices.Card(devices.EMULATOR)
_SHOWN_PROGRAMS = 5


def each_entry(project: Project, matrix: Matrix, seconds: int, seed: int) -> RunPart:
    options = {"lines": True, "device": devices.EMULATOR, "extra_seconds": seconds + 20, "problem": first_problem}
    together = group_by_key((_search_of(entry), entry) for entry in matrix.entries if _can_explore(entry))
    requests = {}
    for first, *rest in together.values():
        settings = SearchSettings.of(project.settings, first.suite.kind.name, first.id.arch, seconds, seed)
        job = Explore(first.id.suite, tuple(entry.id.config for entry in (first, *rest)), settings)
        requests[first.id] = on_entry(first, job, **options)
    explored = project.workers.by_entry(requests, "exploring")
    pinned = _pinned(project, [key for key, it in explored.items() if isinstance(it, Explored) and it.other_programs])
    known_bad = lower(project, [entry for entry in matrix.entries if entry.broken or entry.expected_error is not None])
    results = []
    for entry in matrix.entries:
        if _can_explore(entry):
            owner = together[_search_of(entry)][0].id
            rerun = f"irguard explore {entry.id.flags} --seconds {seconds} --seed {seed}"
            outcome = unchecked.judged(explored[owner], project.waivers_for(entry))
            result = decide(entry, outcome, pinned, rerun, project.settings.root)
            shared = Result(entry.id, Status.NOT_RUN, notes=(f"it shares the search of {owner}",), device=result.device)
            results.append(result if entry.id == owner else shared)
        else:
            early = early_result(entry, known_bad[entry.id], None, "explore") if entry.id in known_bad else None
            results.append(early or Result(entry.id, Status.NOT_RUN, device=_CARD.kind.name))
    notes = (*project.all_notes(), f"seed {seed}")
    reached = Coverage.of(it.coverage for it in explored.values() if isinstance(it, Explored))
    return RunPart("explore", f" --seconds {seconds} --seed {seed}", tuple(results), notes, coverage=reached)


def conclude(project: Project, matrix: Matrix, part: RunPart) -> Outcome:
    return Outcome("explore", part.results, first_notes(project, matrix, part), part.coverage)


def _can_explore(entry: Entry) -> bool:
    return _CARD.takes(entry) and not entry.broken and entry.expected_error is None


def _search_of(entry: Entry) -> EntryId:
    is_shared = entry.suite.kind.has_parameter_sets
    return entry.id._replace(config=entry.id.config.partition("[")[0]) if is_shared else entry.id


def decide(
    entry: Entry, explored: Explored | Finding, pinned: Collection[Fingerprint], rerun: str, root: Path
) -> Result:
    if isinstance(explored, Skip):
        return skipped(entry.id, explored)
    if isinstance(explored, Finding):
        explored = Explored((explored,))
    findings: tuple[Finding, ...] = tuple(map(entry.placed, explored.findings))
    unpinned = {key: named for key, named in explored.other_programs.items() if key not in pinned}
    advice = "these compile code that no golden pins; to pin it, add them to the suite's examples="
    sections = {"tried:": explored.tried, "reach:": [*reach.lines(explored.reach, root)], advice: [*_listed(unpinned)]}
    note = "\n".join("\n  ".join((title, *lines)) for title, lines in sections.items() if lines)
    notes, validated = (note,) if note else (), explored.validated and not findings
    return Result(
        entry.id, Status.of(findings), findings, notes, rerun if findings else None, _CARD.kind.name, validated
    )


def _listed(programs: Mapping[Fingerprint, tuple[str, str]]) -> Iterator[str]:
    lines = [f"{trial}: {name}" for name, trial in programs.values()]
    yield from lines[:_SHOWN_PROGRAMS]
    if len(lines) > _SHOWN_PROGRAMS:
        yield f"and {len(lines) - _SHOWN_PROGRAMS} more"


def _pinned(project: Project, asking: Collection[EntryId]) -> set[Fingerprint]:
    """Every program of these entries' suites, since another size may well take another config's code."""
    if not asking:
        return set()
    suites, _, archs, flavors = (tuple(sorted(set(map(glob.escape, part)))) for part in zip(*asking, strict=True))
    siblings = matrices.build(project, Selection(suites, (), archs, flavors)).entries
    lowered = lower(project, siblings).values()
    return {program for each in lowered if isinstance(each, Lowered) for program in each.identities.programs}
