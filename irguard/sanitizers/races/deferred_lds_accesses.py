"""Accesses to LDS whose patterns show that they race with nothing.

They stay out of the history's tables, and most are dropped when a barrier orders them. As soon as an access may race,
the rest are entered in order, so the findings are the same as if each had been entered at once.
"""

from collections.abc import Callable

from irguard.emulator.memory.patterns import Overlap, Pattern
from irguard.sanitizers.races.history import TimedAccess
from irguard.sanitizers.races.stamps import AccessMode

_MOST_KEPT = 512
_Key = tuple[Pattern, int]
"""With the identity of the mask. An access replaces any earlier one with the same key."""


class DeferredLdsAccesses:
    def __init__(self) -> None:
        self._reads: dict[_Key, TimedAccess] = {}
        self._writes: dict[_Key, TimedAccess] = {}

    def add(self, timed: TimedAccess) -> bool:
        """Say whether it could be added. The caller has checked that it races with nothing in the history."""
        access, pattern = timed.access, timed.access.pattern
        if pattern is None or timed.mode not in (AccessMode.PLAIN, AccessMode.COPY):
            return False
        own = self._writes if access.writes else self._reads
        if len(own) == _MOST_KEPT or _may_race(timed, pattern, self._writes):
            return False
        if own is self._writes and (pattern.is_shared or _may_race(timed, pattern, self._reads)):
            return False
        if access.operation.is_async_read:
            return True
        own.pop(key := (pattern, id(access.mask)), None)
        own[key] = timed
        return True

    def keep(self, is_unordered: Callable[[TimedAccess], bool]) -> None:
        self._reads = {key: timed for key, timed in self._reads.items() if is_unordered(timed)}
        self._writes = {key: timed for key, timed in self._writes.items() if is_unordered(timed)}

    def drain(self) -> list[TimedAccess]:
        accesses = sorted([*self._reads.values(), *self._writes.values()], key=lambda timed: timed.time)
        self._reads, self._writes = {}, {}
        return accesses


def _may_race(timed: TimedAccess, pattern: Pattern, earlier: dict[_Key, TimedAccess]) -> bool:
    for (theirs, _), other in reversed(earlier.items()):
        if not other.is_after(timed.floor):
            break
        if pattern.overlap(theirs) is Overlap.ACROSS_WAVES:
            return True
    return False
