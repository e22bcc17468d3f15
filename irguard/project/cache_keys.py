"""Finds configs that a cache would mix up. Each entry has a process of its own, which hides that from the hashes."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence

from irguard.goldens.lowered import Lowered
from irguard.isolation.messages import Failure
from irguard.jobs.lower import LowerTogether
from irguard.model import Entry, EntryId, Finding, Fingerprint, Identities, Kind
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.workers import on_entry

Programs = Mapping[EntryId, frozenset[Fingerprint]]


def clashes(
    project: Project, entries: Sequence[Entry], built: Mapping[EntryId, Identities], thorough: bool
) -> dict[EntryId, list[Finding]]:
    """Unless `thorough`, one entry stands for all those of its module that have the same code."""
    found: dict[EntryId, list[Finding]] = {}
    for entry, _, rival in sharing_a_key({entry.id: built[entry.id].cache_keys for entry in entries}):
        message = (
            f"{rival} is other code, but the compiler's own cache has one key for both\n"
            "whichever is compiled first will be run for both; pass what differs as a constant that the key covers"
        )
        found[entry] = [Finding(Kind.CACHE_KEY, message)]
    for first, second in _mixed_up_in_one_process(project, entries, built, thorough):
        message = (
            f"alone, {first.suite}/{first.config} and {second.suite}/{second.config} give different code, "
            "but in one process the second gets the code of the first\n"
            "a cache's key leaves out something that the code depends on, or the first leaves state behind"
        )
        for entry in (first, second):
            found.setdefault(entry, [Finding(Kind.CACHE_KEY, message)])
    return found


def sharing_a_key(codes: Mapping[EntryId, Mapping[str, Hashable]]) -> Iterator[tuple[EntryId, str, EntryId]]:
    """Each entry that has a key or name for other code than another entry has, with that key and the other entry."""
    users: dict[tuple[str, str, str], dict[Hashable, list[EntryId]]] = {}
    for entry, by_key in codes.items():
        for key, code in by_key.items():
            users.setdefault((entry.arch, entry.flavor, key), {}).setdefault(code, []).append(entry)
    for (_, _, key), by_code in users.items():
        for code, entries in by_code.items():
            if rival := next((others[0] for other, others in by_code.items() if other != code), None):
                yield from ((entry, key, rival) for entry in entries)


def borrowed(alone: Programs, together: Programs) -> Iterator[tuple[EntryId, EntryId]]:
    """Pairs in which the second entry, after the first in one process, called code that only the first has alone."""
    owners: dict[Fingerprint, EntryId] = {}
    for entry, called in together.items():
        if lenders := [owners[program] for program in called - alone[entry] if program in owners]:
            yield min(lenders), entry
        for program in alone[entry]:
            owners.setdefault(program, entry)


def _mixed_up_in_one_process(
    project: Project, entries: Sequence[Entry], built: Mapping[EntryId, Identities], thorough: bool
) -> Iterator[tuple[EntryId, EntryId]]:
    by_module: dict[tuple[str, ...], dict[object, Entry]] = {}
    for entry in entries:
        members = by_module.setdefault((entry.suite.module, entry.id.arch, entry.id.flavor), {})
        members.setdefault(entry.id if thorough else built[entry.id].programs, entry)
    groups = [[*each.values()] for each in by_module.values() if len({built[e.id].programs for e in each.values()}) > 1]
    requests = [on_entry(group[0], LowerTogether(tuple(entry.id[:2] for entry in group))) for group in groups]
    for group, called in zip(groups, project.workers.map(requests, "lowering together"), strict=True):
        if isinstance(called, Failure):
            project.notes.append(
                f"the entries of {group[0].suite.module} could not be lowered in one process, so their cache keys were "
                f"not compared ({called.finding.headline})"
            )
            continue
        together = {entry.id: called[entry.id[:2]] for entry in group}
        suspects = {*itertools.chain(*borrowed({entry: built[entry].programs for entry in together}, together))}
        # `built` may come from a run, where a wrapper can choose other code from real data.
        again = lower(project, [entry for entry in group if entry.id in suspects])
        alone = {entry: new.identities.programs for entry, new in again.items() if isinstance(new, Lowered)}
        yield from borrowed(alone, {entry: together[entry] for entry in alone})
