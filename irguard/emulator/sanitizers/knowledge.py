"""What flags carry from one wave to another: vector clocks, joined lazily so that a long chain stays linear."""

from collections.abc import Iterable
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
class Stream:
    """Stands for all the waves of a stream's finished launches."""

    handle: int


@dataclass(eq=False)
class Message:
    """What one write to a flag tells whoever reads it."""

    own: dict[int | Stream, Horizon]
    earlier: tuple["Message", ...]
    chain: object = field(default_factory=object)
    """Shared by the successive atomics on one flag, of which each tells all that the one before it did."""
    serial: int = 0

    @cached_property
    def horizons(self) -> dict[int | Stream, Horizon]:
        merged: dict[int | Stream, Horizon] = {}
        queue, seen = [self], {self}
        for message in queue:
            for source, horizon in message.own.items():
                merged[source] = horizon.join(merged[source]) if source in merged else horizon
            fresh = [earlier for earlier in message.earlier if earlier not in seen]
            seen.update(fresh)
            queue += fresh
        return merged


Inbox = dict[object, Message]
"""The latest message that a wave has from each chain. An inbox is never changed, so waves can share one."""


def received(inbox: Inbox, messages: Iterable[Message]) -> Inbox:
    merged = inbox
    for message in messages:
        if message.chain not in merged or merged[message.chain].serial < message.serial:
            merged = dict(inbox) if merged is inbox else merged
            merged[message.chain] = message
    return merged


def horizon_in(inbox: Inbox, *sources: int | Stream) -> Horizon:
    horizon = Horizon()
    for message in inbox.values():
        for source in sources:
            if source in message.horizons:
                horizon = horizon.join(message.horizons[source])
    return horizon
