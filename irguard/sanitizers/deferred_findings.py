"""Hazards that count only if the value that they spoil reaches a stored result, an address or a branch."""

from collections.abc import Callable
from dataclasses import dataclass

from irguard.emulator.execution.batch import Batch
from irguard.kernel.arrays import Array
from irguard.kernel.operations import Operation, Site
from irguard.model import Kind
from irguard.sanitizers.report import Account, Report
from irguard.sanitizers.taint import Taint


@dataclass(eq=False)
class Suspicion:
    site: Site
    account: Account
    lanes: int = 0


class Suspects(Taint[Suspicion]):
    """Those of one kind of finding. Attach it before the observer that gives it suspects."""

    def __init__(self, batch: Batch, report: Report, kind: Kind) -> None:
        super().__init__(batch)
        self._report = report
        self._kind = kind
        self._suspicions: dict[tuple[Operation, Site], Suspicion] = {}

    def accuse(self, operation: Operation, site: Site, lanes: int, describe: Callable[[], Account]) -> bool:
        """Say whether the operation's result must be followed: not if `site` has its finding already."""
        if self._report.has(self._kind, site):
            self._report.add(self._kind, site, lanes, describe)
            return False
        if (operation, site) not in self._suspicions:
            self._report.keep_place(self._kind, site)
            self._suspicions[operation, site] = Suspicion(site, describe())
            self.add_origin(operation, self._suspicions[operation, site])
        self._suspicions[operation, site].lanes += lanes
        return True

    def reached(self, origins: list[Suspicion], use: str, lanes: Array) -> None:
        # Taint does not say which of them it came from, and to blame only one could hide the others.
        for suspicion in origins:
            if suspicion.lanes:
                self._convict(suspicion, f"the value reaches {use} at {self.context.operation.site.location}")

    def _convict(self, suspicion: Suspicion, consequence: str) -> None:
        message, other = suspicion.account
        self._report.add(self._kind, suspicion.site, suspicion.lanes, lambda: (f"{message}\n{consequence}", other))
        suspicion.lanes = 0
