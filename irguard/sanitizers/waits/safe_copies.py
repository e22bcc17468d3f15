"""Copies into LDS whose patterns show that no access has overlapped them too early.

They stay out of `missing-wait`'s tables, and are dropped once a barrier follows their wait. As soon as an access may be
too early, the rest are entered in order, so the findings are the same as if each had been entered at once.
"""

from collections.abc import Callable

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.patterns import Overlap
from irguard.sanitizers.races.stamps import TIME_SHIFT

Event = tuple[int, Access, int]
"""A time, a copy, and 1 if it was issued then or -1 if it landed."""

_MOST_KEPT = 256


class SafeCopies:
    def __init__(self) -> None:
        self._in_flight: dict[Access, int] = {}
        self._landed: dict[Access, tuple[int, int]] = {}
        """With the times of their events."""

    def add(self, event: Event) -> bool:
        """Say whether it could be added."""
        time, copy, change = event
        if change < 0:
            if is_whole := copy in self._in_flight:
                self._landed[copy] = self._in_flight.pop(copy), time
            return is_whole
        has_room = len(self._in_flight) + len(self._landed) < _MOST_KEPT
        if is_safe := has_room and copy.pattern is not None and self._misses_those_in_flight(copy):
            self._in_flight[copy] = time
        return is_safe

    def allow(self, access: Access, floor: int) -> bool:
        """Whether the access surely waits for every copy that it overlaps."""
        recent = (copy for copy, (_, time) in self._landed.items() if time << TIME_SHIFT > floor)
        is_ordered = all(_overlap(access, copy) is not Overlap.ACROSS_WAVES for copy in recent)
        return is_ordered and self._misses_those_in_flight(access)

    def forget(self, floor_of: Callable[[Access], int]) -> None:
        self._landed = {copy: times for copy, times in self._landed.items() if times[1] << TIME_SHIFT > floor_of(copy)}

    def events(self) -> list[Event]:
        events = [(time, copy, 1) for copy, time in self._in_flight.items()]
        for copy, (issued, landed) in self._landed.items():
            events += [(issued, copy, 1), (landed, copy, -1)]
        return sorted(events, key=lambda event: event[0])

    def _misses_those_in_flight(self, access: Access) -> bool:
        return not any(_overlap(access, copy) for copy in self._in_flight)


def _overlap(access: Access, copy: Access) -> Overlap:
    if access.pattern and copy.pattern:
        return access.pattern.overlap(copy.pattern)
    return Overlap.ACROSS_WAVES if access.overlaps(copy) else Overlap.NONE
