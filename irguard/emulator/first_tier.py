"""What the machine asks of an engine that is faster than the interpreter, but can only prove a launch clean."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Protocol

from irguard.emulator.execution.dispatch import Dispatch
from irguard.emulator.memory.journal import Journal
from irguard.emulator.memory.storage import Mapping
from irguard.emulator.memory.written import WrittenBytes
from irguard.kernel.arrays import Array
from irguard.kernel.graph import Edge
from irguard.model import Launch


@dataclass(frozen=True)
class Conditions:
    written: WrittenBytes
    sanitizes: bool
    reads_to_mark: Callable[[Dispatch], Container[Mapping]]
    """The tensors for which the journal wants the bytes that were read."""
    step_budget: int
    has_native_rates: bool
    """Otherwise its prices are the interpreter's."""
    preview: Callable[[Launch], Dispatch]
    """For other code that is to be tried in the launch's place."""


class Attempt(Protocol):
    """It changes nothing until `commit`."""

    prices: Sequence[float]
    """Estimated seconds for a workgroup to run each block, by rank. They hold even if the interpreter takes over."""
    suspicion: str
    """Once it is set, the launch is the interpreter's."""
    is_over_allowance: bool
    """Whether that is the suspicion."""

    @property
    def may_never_end(self) -> bool:
        """Whether the suspicion is that a workgroup took more than `MOST_NATIVE_STEPS`, which voids the prices."""

    @property
    def seconds(self) -> float:
        """Of the workgroups that have run."""

    def probe(self, group_ids: Array, allowance: float) -> None:
        """Run these workgroups first. If they cost more than the allowance, `finish` starts again."""

    def finish(self, allowance: float, cores: int, report: Callable[[int, float], None]) -> None:
        """Run the rest, once. Now and then `report` gets the place of the latest workgroup, and the seconds so far."""

    def commit(self, journal: Journal | None) -> set[Edge]:
        """Write the results, and give the edges that were taken."""


FirstTier = Callable[[Dispatch, Conditions], Attempt | str]
"""Gives an attempt, or why it does not take the launch."""
