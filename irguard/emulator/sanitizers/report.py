"""Findings, once for each source line, with a count."""

from collections.abc import Callable, Hashable

from irguard.emulator.operations import Site
from irguard.model import Finding, Kind


class Report:
    def __init__(self) -> None:
        self._first: dict[Hashable, Finding] = {}
        self._counts: dict[Hashable, int] = {}

    def add(self, kind: Kind, site: Site, lanes: int, describe: Callable[[], str]) -> None:
        """`describe` is called only for the first time at a line."""
        location = site.location
        key = (kind, location if location.file else site)
        if key not in self._first:
            caller = f"\nreached from line {site.calling_line}" if site.calling_line else ""
            self._first[key] = Finding(kind, describe() + caller, location.file, location.line)
        self._counts[key] = self._counts.get(key, 0) + lanes

    def findings(self) -> list[Finding]:
        return [
            Finding(first.kind, f"{first.message}\n{_times(self._counts[key])}", first.file, first.line)
            for key, first in self._first.items()
        ]


def _times(count: int) -> str:
    return "once at this line" if count == 1 else f"{count} times at this line, counting each lane"
