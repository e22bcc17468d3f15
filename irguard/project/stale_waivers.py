"""Fails the waivers in the settings that no longer waive anything."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from irguard.model import EntryId, Finding, Frame, Result, Status
from irguard.project.inspection import Inspected
from irguard.project.matrix import Matrix
from irguard.settings.waivers import BETWEEN_ENTRIES, Waiver

if TYPE_CHECKING:
    from irguard.project.parts import WaiverUse


def with_stale_waivers(
    results: Sequence[Result],
    waivers: Collection[Waiver],
    matrix: Matrix,
    inspected: Mapping[EntryId, Inspected],
    ran: Mapping[EntryId, "WaiverUse"],
    command: str,
) -> list[Result]:
    """Only a run of the whole matrix can tell. A stale waiver fails the first entry in which its site ran."""
    if not matrix.is_whole or not results:
        return list(results)
    is_complete = all(found.is_complete for found in ran.values())
    used = set().union(*(found.waived for found in inspected.values()), *(found.waived for found in ran.values()))
    stale: dict[EntryId, list[Finding]] = {}
    for waiver in (waiver for waiver in waivers if waiver not in used):
        if waiver.is_gone:
            reached = [results[0].id]
        elif waiver.kind in BETWEEN_ENTRIES:
            applying = (entry for entry in matrix.entries if waiver.applies("suites", entry.id.arch))
            reached = [entry.id for entry in applying if waiver.is_among([Frame(entry.suite.file, entry.suite.line)])]
        else:
            reached = [entry for entry, found in ran.items() if is_complete and waiver in found.reached]
        if reached:
            stale.setdefault(reached[0], []).append(waiver.stale())
    return [_failed(result, stale[result.id], command) if result.id in stale else result for result in results]


def _failed(result: Result, stale: Sequence[Finding], command: str) -> Result:
    findings = (*result.findings, *stale)
    return replace(result, status=Status.of(findings), findings=findings, next=command, validated=False, change=None)
