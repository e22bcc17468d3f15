"""What `check`, `run` or `explore` found in each entry alone. A whole run has one part, and each shard has one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from irguard.model import EntryId, Finding, Identities, Result, Status
from irguard.model.coverage import Coverage
from irguard.project.inspection import between_entries
from irguard.project.matrix import Matrix
from irguard.project.project import Project
from irguard.settings.waivers import Waiver
from irguard.subjects.results import Ran

T = TypeVar("T")


@dataclass(frozen=True)
class WaiverUse:
    """What one entry's run under the sanitizers shows of the waivers."""

    waived: frozenset[Waiver] = frozenset()
    reached: frozenset[Waiver] = frozenset()
    is_complete: bool = False
    """A case stops at its first finding, and may not have come to the one that a waiver is for."""

    @classmethod
    def of(cls, ran: Ran | Finding) -> "WaiverUse":
        return cls() if isinstance(ran, Finding) else cls(ran.waived, ran.reached, not ran.findings)


@dataclass(frozen=True)
class RunPart:
    command: str
    options: str
    """Those that bear on a result, each after a space."""
    results: tuple[Result, ...]
    notes: tuple[str, ...]
    built: Mapping[EntryId, Identities] = field(default_factory=dict)
    """The entries that compiled."""
    waiver_uses: Mapping[EntryId, WaiverUse] | None = None
    """Of the entries that ran under the sanitizers. None if this run cannot show a waiver to be stale."""
    unpinned: Mapping[EntryId, tuple[str, ...]] = field(default_factory=dict)
    """What each golden of an older format lacks."""
    card: str | None = None
    coverage: Coverage | None = None

    @classmethod
    def of(cls, parts: Sequence["RunPart"], order: Sequence[EntryId]) -> "RunPart":
        """As one run of these entries would have given it."""

        def joined(mappings: Sequence[Mapping[EntryId, T]]) -> dict[EntryId, T]:
            found = {entry: value for mapping in mappings for entry, value in mapping.items()}
            return {entry: found[entry] for entry in order if entry in found}

        uses = [part.waiver_uses for part in parts if part.waiver_uses is not None]
        covered = [part.coverage for part in parts if part.coverage is not None]
        return replace(
            parts[0],
            results=tuple(joined([{result.id: result for result in part.results} for part in parts]).values()),
            notes=tuple(note for part in parts for note in part.notes),
            built=joined([part.built for part in parts]),
            waiver_uses=joined(uses) if uses else None,
            unpinned=joined([part.unpinned for part in parts]),
            coverage=Coverage.of(covered) if covered else None,
        )


def judged_together(project: Project, matrix: Matrix, part: RunPart, *, thorough: bool = True) -> tuple[Result, ...]:
    """Its results, with the findings that take more than one entry to see: clashes, and stale waivers."""
    inspected, results = between_entries(project, matrix, part.built, thorough), []
    for result in part.results:
        if found := inspected.get(result.id):
            result = replace(result, notes=(*result.notes, *found.notes))
        if found and found.findings:
            findings = (*result.findings, *found.findings)
            rerun = f"irguard {part.command} {result.id.flags}{part.options}"
            result = replace(result, status=Status.of(findings), findings=findings, next=rerun, validated=False)
        results.append(result)
    if part.waiver_uses is not None and project.settings.waivers:
        from irguard.project.stale_waivers import with_stale_waivers

        rerun = f"irguard {part.command}{part.options}"
        results = with_stale_waivers(results, project.settings.waivers, matrix, inspected, part.waiver_uses, rerun)
    return tuple(results)


def first_notes(project: Project, matrix: Matrix, part: RunPart) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*matrix.notes, *part.notes, *project.all_notes())))
