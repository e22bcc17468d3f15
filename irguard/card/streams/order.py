"""Happens-before among launches, torch operations and the host, as vector clocks over streams."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

from irguard.model import Frame

HOST = -1
"""In place of a stream, for what the host does itself. All work that is issued later comes after it."""
Clock = Mapping[int, int]
"""For each stream, a time up to which its work is known to be over. A clock is never changed."""

_EVERY_STREAM = -2
_NOTHING: Clock = {}
_times = itertools.count(1)


class Work(NamedTuple):
    """One launch or one torch operation."""

    stream: int
    time: int
    """When the host issued it."""
    awaited: Clock
    """What its stream had waited for by then."""
    awaited_by_host: Clock
    title: str
    stack: tuple[Frame, ...]


class StreamOrder:
    def __init__(self) -> None:
        self._awaited: dict[int, Clock] = {}
        self._links: list[tuple[Work, Work]] = []
        self.synchronize()

    def issue(self, stream: int, title: str = "", stack: tuple[Frame, ...] = ()) -> Work:
        awaited = self._awaited
        return Work(stream, next(_times), awaited.get(stream, _NOTHING), awaited[HOST], title, stack)

    def record(self, stream: int) -> Clock:
        """What an event that is recorded now stands for."""
        return {**self._awaited.get(stream, _NOTHING), stream: next(_times)}

    def wait(self, stream: int, event: Clock) -> None:
        known = self._awaited.get(stream, _NOTHING)
        self._awaited[stream] = {**known, **{each: max(time, known.get(each, 0)) for each, time in event.items()}}

    def synchronize(self) -> None:
        """The host has waited for every stream."""
        self._awaited, self._links = {HOST: {_EVERY_STREAM: next(_times)}}, []

    def is_over(self, work: Work) -> bool:
        """Whether it came before the host last waited for every stream."""
        return work.time < self._awaited[HOST][_EVERY_STREAM]

    def link(self, earlier: Work, later: Work) -> None:
        """Something other than an event orders them, such as a flag in memory."""
        self._links.append((earlier, later))

    def are_ordered(self, one: Work, other: Work) -> bool:
        return _follows(one, other) or _follows(other, one) or self._linked(one, other) or self._linked(other, one)

    def _linked(self, earlier: Work, later: Work) -> bool:
        reached, links = [later], self._links
        for work in reached:
            found = [source for source, target in links if _follows(work, target)]
            if any(_follows(source, earlier) for source in found):
                return True
            reached += found
            links = [link for link in links if not _follows(work, link[1])]
        return False


def _follows(later: Work, earlier: Work) -> bool:
    stream, time, host = earlier.stream, earlier.time, later.awaited_by_host
    if stream in (later.stream, HOST):
        return time <= later.time
    return time <= max(later.awaited.get(stream, 0), host.get(stream, 0), host[_EVERY_STREAM])
