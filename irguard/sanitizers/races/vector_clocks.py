"""What flags carry from one wave to another: vector clocks, joined lazily so that a long chain stays linear."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple


class CompletionTimes(NamedTuple):
    """One entry of a vector clock: the times before which one wave's accesses are known to be complete."""

    released: int = 0
    """For plain writes: its caches were written back."""
    waited: int = 0
    """For write-through stores and atomics: it waited for them."""
    executed: int = 0
    """For reads: it has run them."""

    def join(self, other: "CompletionTimes") -> "CompletionTimes":
        return CompletionTimes(*map(max, self, other))


@dataclass(frozen=True)
class FinishedLaunches:
    """Stands for all the waves of a stream's finished launches."""

    handle: int


@dataclass(eq=False)
class Message:
    """What one write to a flag tells whoever reads it."""

    own: dict[int | FinishedLaunches, CompletionTimes]
    earlier: tuple["Message", ...]
    chain: object = field(default_factory=object)
    """Shared by the successive atomics on one flag, of which each says all that the one before it did."""
    serial: int = 0
    is_by_chance: bool = False
    """Whether its flag was read once and not polled, so that another run could miss it. It then wraps the real one."""
    waves: range | None = None
    """If set, it counts only for these: it was acquired at cluster scope."""
    _merged: dict[int | FinishedLaunches, CompletionTimes] = field(default_factory=dict)

    def by_chance(self) -> "Message":
        return Message({}, (self,), (self.chain,), self.serial, is_by_chance=True)

    def limited_to(self, waves: range) -> "Message":
        return Message({}, (self,), (self.chain, waves), self.serial, self.is_by_chance, waves)

    def unwrapped(self) -> "Message":
        return self.earlier[0] if self.is_by_chance else self

    def orders(self, sources: Sequence[int | FinishedLaunches], test: Callable[[CompletionTimes], bool]) -> bool:
        """Whether any source's times pass the test. It reads earlier messages only as far as it must, and only once."""
        if self.waves is not None and sources[0] not in self.waves:
            return False
        while not any(source in self._merged and test(self._merged[source]) for source in sources):
            if (own := next(self._history, None)) is None:
                return False
            for source, times in own.items():
                self._merged[source] = times.join(self._merged.get(source, times))
        return True

    @cached_property
    def _history(self) -> Iterator[dict[int | FinishedLaunches, CompletionTimes]]:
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
