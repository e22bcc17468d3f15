"""Lowers entries in workers."""

import functools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from irguard import frontends
from irguard.goldens.lowered import Lowered
from irguard.isolation.messages import Failure
from irguard.jobs.lower import Lower
from irguard.model import Entry, EntryId, Finding, Kind, LaunchHashes, Skip
from irguard.model.grouping import group_by_key
from irguard.model.launch_hashes import OldDigest
from irguard.project import unchecked
from irguard.project.project import Project
from irguard.project.workers import blamed, first_problem, on_entry
from irguard.settings.waivers import sift

_COMPILER_ERRORS = tuple(name for kind in frontends.KINDS.values() for name in kind.errors)


def lower(
    project: Project,
    entries: Sequence[Entry],
    *,
    machine_code: Collection[EntryId] = (),
    return_programs: bool = False,
    expand: bool = False,
    lines: bool = False,
    hash_seed: int = 1,
    title: str = "lowering",
    reports_drift: bool = False,
    compared_with: Iterable[tuple[EntryId, LaunchHashes | OldDigest | None]] = (),
) -> dict[EntryId, Lowered | Finding]:
    """Each result can be compared with its entry's golden, and with the launches that `compared_with` gives for it."""
    own = [(entry.id, golden.launches) for entry in entries if (golden := project.recorded(entry.id).golden)]
    hashers = group_by_key((key, it.hasher) for key, it in (*own, *compared_with) if it and isinstance(it, OldDigest))

    def attempt(entries: Sequence[Entry], lines: bool) -> dict[EntryId, Lowered | Skip | Failure]:
        requests = []
        for entry in entries:
            # An expected error may be one that only the back end raises.
            to_machine_code = entry.id in machine_code or entry.expected_error is not None
            old_hashers = tuple(sorted({*hashers.get(entry.id, ())}))
            suite, config, further = entry.id.suite, entry.id.config, entry.has_further_hashes
            job = Lower(suite, config, to_machine_code, return_programs, expand, old_hashers, further)
            problem = functools.partial(_problem, project, entry, reports_drift)
            requests.append(on_entry(entry, job, lines=lines, hash_seed=hash_seed, problem=problem))
        return dict(zip((entry.id for entry in entries), project.workers.map(requests, title), strict=True))

    unbroken = [entry for entry in entries if entry.broken is None]
    outcomes = attempt(unbroken, lines)
    # A compiler's diagnostics name a line only if tracing kept them.
    unlocated = [entry for entry in unbroken if not lines and _is_compilers_error(outcomes[entry.id])]
    outcomes |= {
        key: new for key, new in attempt(unlocated, True).items() if not isinstance(new, Lowered) or new.findings
    }
    found = {entry: blamed(outcome) if isinstance(outcome, Failure) else outcome for entry, outcome in outcomes.items()}
    return {entry.id: entry.broken or _with_waivers(project, entry, found[entry.id]) for entry in entries}


def _with_waivers(project: Project, entry: Entry, outcome: Lowered | Finding) -> Lowered | Finding:
    if isinstance(outcome, Finding):
        return unchecked.judged(outcome, project.waivers_for(entry))
    return (
        replace(outcome, findings=tuple(sift(outcome.findings, project.waivers_for(entry))[0]))
        if outcome.findings
        else outcome
    )


def _problem(project: Project, entry: Entry, reports_drift: bool, outcome: Lowered | Failure | Skip) -> str | None:
    if entry.expected_error is not None:
        return None
    golden = project.recorded(entry.id).golden if reports_drift else None
    if golden and isinstance(outcome, Lowered) and (changed := outcome.drift_from(golden)):
        return f"drift: {changed} changed"
    return first_problem(outcome)


def _is_compilers_error(outcome: Lowered | Failure | Skip) -> bool:
    if isinstance(outcome, Lowered):
        return any(finding.kind is Kind.ERROR and finding.file is None for finding in outcome.findings)
    return isinstance(outcome, Failure) and outcome.finding.message.startswith(_COMPILER_ERRORS)
