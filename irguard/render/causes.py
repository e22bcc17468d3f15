"""Groups findings by their cause, so that a report lists one line of a kernel once."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from irguard.model import Finding, Frame, Kind, Status

_NUMBER = re.compile(r"(?<![\w`])\d[\d,.]*(e[+-]\d+)?")


@dataclass
class Cause:
    findings: list[Finding] = field(default_factory=list)
    """They may differ in their call stacks, cases, sizes and addresses."""
    met_by: list[str] = field(default_factory=list)
    """The tests or entries, each once."""

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def other_cases(self) -> list[str]:
        return [*dict.fromkeys(it.case for it in self.findings if it.case and it.case != self.first.case)]

    @property
    def other_lines(self) -> list[Frame]:
        """For each of the other findings, the line that tells its call stacks from the first one's."""
        known = {*self.first.stack, *self.first.other_stack}
        differing = ([frame for frame in (*it.stack, *it.other_stack) if frame not in known] for it in self.findings)
        return sorted({frames[0] for frames in differing if frames})


def cause_of(finding: Finding) -> Hashable:
    """Unlike a log's `site`, it ignores the calls that lead to the line, which only a waiver needs."""
    place = finding.kind, finding.file, finding.line
    if Status.of([finding]) is not Status.FAILED or finding.kind is Kind.STALE_WAIVER:
        return *place, finding.headline
    # A wrong result has only its case's line, so its words say which tensor it is about.
    return *place, finding.access if finding.stack else _NUMBER.sub("", finding.headline)


def by_cause(found: Iterable[tuple[Finding, str]]) -> list[Cause]:
    """From each finding with the test or entry that met it. Causes stay in the order in which they came."""
    members: dict[Hashable, list[tuple[Finding, str]]] = {}
    races: dict[Hashable, Hashable] = {}
    for finding, name in found:
        key = cause_of(finding)
        if finding.kind is Kind.RACE and finding.stack and finding.other_stack:  # either party may come first
            key = races.setdefault((finding.access, frozenset((finding.stack[0], finding.other_stack[0]))), key)
        members.setdefault(key, []).append((finding, name))
    return [_cause(pairs) for pairs in members.values()]


def among(findings: Iterable[Finding]) -> list[Cause]:
    """Of one test or entry."""
    return by_cause((finding, "") for finding in findings)


def _cause(pairs: list[tuple[Finding, str]]) -> Cause:
    # One that the tests meet as they are comes first: it is the easiest to repeat, and its waiver covers a search's.
    pairs = sorted(pairs, key=lambda pair: pair[0].trial is not None)
    return Cause([*dict.fromkeys(it for it, _ in pairs)], [*dict.fromkeys(name for _, name in pairs if name)])
