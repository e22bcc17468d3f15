"""What flags carry from one wave to another: vector clocks, joined lazily so that a long chain stays linear."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple


class Horizon(NamedTuple):
    """The times before which one wave's accesses are known to be over."""

    released: int = 0
    """For plain writes: its caches were written back."""
    drained: int = 0
    """For write-through stores and atomics: it waited for them."""
    seen: int = 0
    """For reads."""

    def join(self, other: "Horizon") -> "Horizon":
        return Horizon(*map(max, self, other))


@dataclass(frozen=True)
class FinishedLaunches:
    """Stands for all the waves of a stream's finished launches."""

    handle: int


@dataclass(eq=False)
class Message:
    """What one write to a flag tells whoever reads it."""

    own: dict[int | FinishedLaunches, Horizon]
    earlier: tuple["Message", ...]
    chain: object = field(default_factory=object)
    """Shared by the successive atomics on one flag, of which each tells all that the one before it did."""
    serial: int = 0
    is_by_chance: bool = False
    """Whether it was read without waiting for it. It then only wraps the real one."""
    _merged: dict[int | FinishedLaunches, Horizon] = field(default_factory=dict)

    def by_chance(self) -> "Message":
        return Message({}, (self,), (self.chain,), self.serial, is_by_chance=True)

    def for_certain(self) -> "Message":
        return self.earlier[0] if self.is_by_chance else self

    def tells(self, sources: Sequence[int | FinishedLaunches], test: Callable[[Horizon], bool]) -> bool:
        """Whether any source's horizon passes. It looks no further back than it must, and resumes there next time."""
        while not any(source in self._merged and test(self._merged[source]) for source in sources):
            if (own := next(self._history, None)) is None:
                return False
            for source, horizon in own.items():
                self._merged[source] = horizon.join(self._merged.get(source, horizon))
        return True

    @cached_property
    def _history(self) -> Iterator[dict[int | FinishedLaunches, Horizon]]:
        """What it and each message behind it say, nearest first."""
        yield self.own
        queue = list(dict.fromkeys(self.earlier))
        seen = set(queue)
        for message in queue:
            yield message.own
            queue += [earlier for earlier in dict.fromkeys(message.earlier) if earlier not in seen]
            seen.update(message.earlier)


Inbox = dict[object, Message]
"""The latest message that a wave has from each chain. An inbox is never changed, so waves can share one."""


def received(inbox: Inbox, messages: Iterable[Message]) -> Inbox:
    merged = inbox
    for message in messages:
        if message.chain not in merged or merged[message.chain].serial < message.serial:
            merged = dict(inbox) if merged is inbox else merged
            merged[message.chain] = message
    return merged
