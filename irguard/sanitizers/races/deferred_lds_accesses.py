"""Accesses to LDS whose patterns show that they race with nothing.

They stay out of the history's tables, and most are then overtaken by a barrier and never get there. Once an access
may race, they are entered in order, so the verdict is the same as if each had been entered at once.
"""

from collections.abc import Callable

from irguard.emulator.memory.patterns import Overlap, Pattern
from irguard.sanitizers.races.history import Touch
from irguard.sanitizers.races.stamps import Manner

_LONGEST = 512
_Key = tuple[Pattern, int]
"""With the identity of the mask. An access stands for any earlier one with the same key."""


class Backlog:
    def __init__(self) -> None:
        self._reads: dict[_Key, Touch] = {}
        self._writes: dict[_Key, Touch] = {}

    def add(self, touch: Touch) -> bool:
        """Say whether it could be added. The caller has seen that no access outside the backlog bears on it."""
        access, pattern = touch.access, touch.access.pattern
        if pattern is None or touch.manner not in (Manner.PLAIN, Manner.COPY):
            return False
        own = self._writes if access.writes else self._reads
        if len(own) == _LONGEST or _may_meet(touch, pattern, self._writes):
            return False
        if own is self._writes and (pattern.is_shared or _may_meet(touch, pattern, self._reads)):
            return False
        own.pop(key := (pattern, id(access.mask)), None)
        own[key] = touch
        return True

    def keep(self, is_open: Callable[[Touch], bool]) -> None:
        self._reads = {key: touch for key, touch in self._reads.items() if is_open(touch)}
        self._writes = {key: touch for key, touch in self._writes.items() if is_open(touch)}

    def drain(self) -> list[Touch]:
        touches = sorted([*self._reads.values(), *self._writes.values()], key=lambda touch: touch.time)
        self._reads, self._writes = {}, {}
        return touches


def _may_meet(touch: Touch, pattern: Pattern, earlier: dict[_Key, Touch]) -> bool:
    for (theirs, _), other in reversed(earlier.items()):
        if not other.is_after(touch.floor):
            break
        if pattern.overlap(theirs) is Overlap.ACROSS_WAVES:
            return True
    return False
