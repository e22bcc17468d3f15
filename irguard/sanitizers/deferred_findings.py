"""Findings that are reported only if the value that they affect reaches a stored result, an address or a branch."""

from collections.abc import Callable
from dataclasses import dataclass

from irguard.emulator.execution.batch import Batch
from irguard.kernel.arrays import Array
from irguard.kernel.operations import Load, MemoryOperation, Operation, Site
from irguard.model import Kind
from irguard.sanitizers.report import Description, Report
from irguard.sanitizers.taint import Taint


@dataclass(eq=False)
class _DeferredFinding:
    site: Site
    description: Description
    lanes: int = 0
    """How many have not been reported yet."""


class DeferredFindings(Taint[_DeferredFinding]):
    """Those of one kind. Attach it before the observer that adds to it."""

    def __init__(self, batch: Batch, report: Report, kind: Kind) -> None:
        super().__init__(batch, report)
        self._kind = kind
        self._deferred: dict[tuple[Operation, Site], _DeferredFinding] = {}

    def add(self, operation: MemoryOperation, lanes: int, describe: Callable[[], Description], affected: Array) -> None:
        """Report a write at once. For a load, taint the `affected` lanes or bytes of its value."""
        if not isinstance(operation, Load):
            self.report.add(self._kind, operation.site, lanes, describe)
        elif self.defer(operation, operation.site, lanes, describe):
            self.taint_result(operation, affected)

    def defer(self, operation: Operation, site: Site, lanes: int, describe: Callable[[], Description]) -> bool:
        """Say whether the caller must taint the operation's result: not if `site` has its finding already."""
        if self.report.has(self._kind, site):
            self.report.add(self._kind, site, lanes, describe)
            return False
        if (operation, site) not in self._deferred:
            self.report.keep_place(self._kind, site)
            self._deferred[operation, site] = _DeferredFinding(site, describe())
            self.add_origin(operation, self._deferred[operation, site])
        self._deferred[operation, site].lanes += lanes
        return True

    def reached(self, origins: list[_DeferredFinding], use: str, lanes: Array) -> None:
        # Taint does not say which of them it came from, and to report only one could hide the others.
        for finding in origins:
            if finding.lanes:
                self._confirm(finding, f"the value reaches {use} at {self.context.operation.site.location}")

    def _confirm(self, finding: _DeferredFinding, consequence: str) -> None:
        message, other = finding.description
        self.report.add(self._kind, finding.site, finding.lanes, lambda: (f"{message}\n{consequence}", other))
        finding.lanes = 0
