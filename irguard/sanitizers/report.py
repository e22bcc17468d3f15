"""Findings, once for each call stack, with a count."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from irguard.kernel.operations import Site
from irguard.model import Finding, Kind

Description = tuple[str, Site | None]
"""A message, and the other place that the finding concerns, if there is one."""


class Report:
    def __init__(self) -> None:
        self._first: dict[Hashable, Finding | None] = {}
        self._counts: dict[Hashable, int] = {}

    def has(self, kind: Kind, site: Site) -> bool:
        return self._first.get(_key(kind, site)) is not None

    def keep_place(self, kind: Kind, site: Site) -> None:
        """Reserve a place in the order of findings, so that a deferred one comes before those that it causes."""
        self._first.setdefault(_key(kind, site), None)

    def add(self, kind: Kind, site: Site, lanes: int, describe: Callable[[], Description]) -> None:
        """`describe` is called only for the first finding of this kind at a call stack."""
        key = _key(kind, site)
        if not self.has(kind, site):
            message, other = describe()
            self._first[key] = site.finding(kind, message, other)
        self._counts[key] = self._counts.get(key, 0) + lanes

    def findings(self) -> list[Finding]:
        return [
            replace(first, message=f"{first.message}\n{_times(self._counts[key])}")
            for key, first in self._first.items()
            if first
        ]


def _key(kind: Kind, site: Site) -> Hashable:
    return kind, site.access, site.stack or site


def _times(count: int) -> str:
    return "once at this line" if count == 1 else f"{count} times at this line, counting each lane"
