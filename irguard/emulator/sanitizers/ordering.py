"""Happens-before between waves, after the memory model of LLVM's AMDGPUUsage.rst.

An access is ordered before a later one by program order in a wave, by a barrier in a workgroup, by order in a stream,
or by a flag. Across workgroups a flag orders a plain write only with a release and an acquire. It orders a
write-through store or an atomic with neither, provided that the writer waited for it before the flag was set.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from irguard.emulator.arrays import Array
from irguard.emulator.batch import Batch
from irguard.emulator.context import Context
from irguard.emulator.observer import Observer
from irguard.emulator.operations import Counter, Site, Sync
from irguard.emulator.sanitizers.knowledge import FinishedLaunches, Horizon, Inbox, received
from irguard.emulator.sanitizers.stamps import TIME_SHIFT, Manner, manner_of, time_of, wave_of


@dataclass
class Timeline:
    """One run's clock, and its numbering of waves."""

    is_concurrent: bool
    """Whether it has several streams."""
    sites: list[Site | None] = field(default_factory=lambda: [None])
    """What happened at each time."""
    first_waves: list[int] = field(default_factory=lambda: [0])
    contexts: list[Context] = field(default_factory=list)
    starts: dict[tuple[int, int], int] = field(default_factory=dict)
    """When each launch began, by stream and dispatch id."""
    inherited: dict[tuple[int, int], Inbox] = field(default_factory=dict)
    """What each launch's waves learned, which the next in its stream then knows."""

    def tick(self, site: Site | None = None) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    def enrol(self, context: Context) -> int:
        """The number of its first wave."""
        self.contexts.append(context)
        self.first_waves.append(self.first_waves[-1] + context.shape[0] * context.shape[1])
        return self.first_waves[-2]

    def find(self, wave: int) -> tuple[Context, int]:
        place = bisect_right(self.first_waves, wave) - 1
        return self.contexts[place], wave - self.first_waves[place]

    def describe(self, stamp: int) -> str:
        context, wave = self.find(wave_of(stamp))
        launch = f" of `{context.launch.kernel}` on stream {context.launch.stream:#x}" if self.is_concurrent else ""
        return context.describe(*divmod(wave, context.shape[1])) + launch

    def site(self, stamp: int) -> Site:
        site = self.sites[time_of(stamp)]
        assert site is not None
        return site


class Clocks(Observer):
    """What each wave of a batch knows to be over."""

    def __init__(self, batch: Batch, timeline: Timeline) -> None:
        self.timeline = timeline
        context = self._context = batch.context
        groups, self._width, _ = context.shape
        self._store_counter = batch.traffic.store_counter
        self._first = timeline.enrol(context)
        self.waves = self._first + np.arange(groups * self._width).reshape(groups, self._width, 1, 1)
        self._launch = context.launch.stream, context.dispatch_id
        has_predecessor = (context.launch.stream, context.dispatch_id - 1) in timeline.starts
        self.start = timeline.starts.setdefault(self._launch, timeline.tick() if has_predecessor else 0)
        """What its stream did before this time is over."""
        self.global_floor = 0 if timeline.is_concurrent else self.start << TIME_SHIFT
        """Stamps up to this are ordered before anything that the batch does."""
        self.lds_floor = 0
        # [g, w, v]: wave w of workgroup g knows this of its wave v. The last axis is a `Horizon`.
        self._known = np.zeros((groups, self._width, self._width, 3), np.int64)
        # A wave is at most one barrier ahead of another, so two phases are enough.
        self._offers = np.zeros((2, groups, self._width, self._width, 3), np.int64)
        self._phases = np.zeros((groups, self._width), np.int64)
        self._running = np.ones((groups, self._width), bool)
        inherited = timeline.inherited.get((context.launch.stream, context.dispatch_id - 1), {})
        timeline.inherited.setdefault(self._launch, inherited)
        self._inherited = inherited
        self._observed: dict[int, Inbox] = {}
        self._acquired: dict[int, Inbox] = {}
        self._informed: set[int] = set()
        """The waves with news for their workgroup's next barrier."""
        self._offered: dict[tuple[int, int], tuple[Inbox, Inbox]] = {}

    def wait(self, counter: Counter, allowed: int, waves: Array) -> None:
        if counter is self._store_counter and allowed == 0:
            group, wave = self._indices(waves)
            self._known[group, wave, wave, 1] = self.timeline.tick()

    def fence(self, sync: Sync, waves: Array) -> None:
        if sync.device_wide and sync.ordering.releases:
            self.release(*self._indices(waves))
        if sync.device_wide and sync.ordering.acquires and self._observed:
            for wave in self.waves[self._indices(waves)].ravel().tolist():
                self.acquire(wave)

    def release(self, group: Array | int, wave: Array | int) -> None:
        self._known[group, wave, wave, 2] = self.timeline.tick()
        self._known[group, wave] = self._known[group, wave, :, 2:]

    def acquire(self, wave: int) -> None:
        self._acquired[wave] = self.inbox(wave)
        self._informed.add(wave)

    def group_of(self, wave: int) -> int:
        """The number of its workgroup's first wave."""
        return wave - (wave - self._first) % self._width

    def inbox(self, wave: int) -> Inbox:
        return self._observed.get(wave, self._inherited)

    def observe(self, wave: int, inbox: Inbox) -> None:
        self._observed[wave] = inbox
        self._informed.add(wave)

    def horizons(self, wave: int, *, releases: bool) -> dict[int | FinishedLaunches, Horizon]:
        """What a flag that this wave sets now would say of its own workgroup and stream."""
        group, index = divmod(wave - self._first, self._width)
        if releases:
            self.release(group, index)
        self._known[group, index, index, 2] = self.timeline.tick()
        known = enumerate(self._known[group, index].tolist(), wave - index)
        horizons: dict[int | FinishedLaunches, Horizon] = {other: Horizon(*times) for other, times in known}
        horizons[FinishedLaunches(self._launch[0])] = Horizon(self.start, self.start, self.start)
        return horizons

    def arrive(self, waves: Array) -> None:
        group, wave = self._indices(waves)
        self._phases[group, wave] += 1
        self._known[group, wave, wave, 2] = self.timeline.tick()
        self._offers[self._phases[group, wave] & 1, group, wave] = self._known[group, wave]
        for number in self._informed.intersection(self.waves[group, wave].ravel().tolist()) if self._informed else ():
            self._informed.remove(number)
            parity = int(self._phases.flat[number - self._first]) & 1
            self._offered[number, parity] = self.inbox(number), self._acquired.get(number, self._inherited)

    def depart(self, waves: Array) -> None:
        group, wave = self._indices(waves)
        parity = self._phases[group, wave] & 1
        self._known[group, wave] = np.maximum(self._known[group, wave], self._offers.max(axis=2)[parity, group])
        self.lds_floor = int(self._known[self._running][..., 2].min()) << TIME_SHIFT
        offered, self._offered = self._offered, {}
        for (number, phase), inboxes in offered.items():
            first = self.group_of(number)
            takers = wave[(group == (number - self._first) // self._width) & (parity == phase)]
            for other in (first + takers).tolist():
                self._observed[other] = received(self.inbox(other), inboxes[0].values())
                self._acquired[other] = received(self._acquired.get(other, self._inherited), inboxes[1].values())
            if len(takers) < self._width:
                self._offered[number, phase] = inboxes

    def retire(self, waves: Array) -> None:
        """A wave that ends counts as arriving at the next barrier."""
        self.arrive(waves)
        self._running[self._indices(waves)] = False
        if self.timeline.is_concurrent and not self._running.any():
            messages = [message for inbox in self._observed.values() for message in inbox.values()]
            self.timeline.inherited[self._launch] = received(self.timeline.inherited[self._launch], messages)

    def unordered(self, earlier: Array, waves: Array, *, in_lds: bool, were_reads: bool, needs_acquire: bool) -> Array:
        """The flat indices of the stamps that do not happen before what the wave of their row does now."""
        floor = self.lds_floor if in_lds else self.global_floor
        places = np.flatnonzero((earlier > floor) & (wave_of(earlier) != waves))
        if not len(places):
            return np.empty(0, np.intp)
        stamps, mine = earlier.ravel()[places], waves.ravel()[places // earlier.shape[1]] - self._first
        theirs = wave_of(stamps) - self._first
        known = self._known[..., 2].reshape(-1, self._width)[mine, theirs % self._width]
        is_open = (theirs // self._width != mine // self._width) | (time_of(stamps) >= known)
        places, stamps, mine = places[is_open], stamps[is_open], mine[is_open] + self._first
        if len(places) and (self._observed or self.timeline.is_concurrent):
            places = places[~self._are_told(stamps, mine, were_reads, needs_acquire)]
        return np.asarray(places)

    def _are_told(self, stamps: Array, mine: Array, were_reads: bool, needs_acquire: bool) -> Array:
        """`_is_told`, asked once for each distinct pair."""
        starts = np.flatnonzero(np.append(True, (stamps[1:] != stamps[:-1]) | (mine[1:] != mine[:-1])))
        pairs = list(zip(stamps[starts].tolist(), mine[starts].tolist(), strict=True))
        verdicts = {pair: self._is_told(*pair, were_reads, needs_acquire) for pair in set(pairs)}
        return np.array([verdicts[pair] for pair in pairs]).repeat(np.diff(starts, append=len(stamps)))

    def _is_told(self, stamp: int, wave: int, was_read: bool, needs_acquire: bool) -> bool:
        """Whether its stream's order, or a flag, tells the wave that the access is over."""
        time, other = time_of(stamp), wave_of(stamp)
        stream = self.timeline.find(other)[0].launch.stream
        if stream == self._launch[0] and time < self.start:
            return True

        def told(inbox: Inbox, test: Callable[[Horizon], bool]) -> bool:
            # The latest message is the likeliest to be about this access.
            return any(message.tells((other, FinishedLaunches(stream)), test) for message in reversed(inbox.values()))

        inbox = self.inbox(wave)
        if was_read or self.group_of(other) == self.group_of(wave):
            return told(inbox, lambda horizon: time < horizon.seen)
        if manner_of(stamp) != Manner.PLAIN:
            return told(inbox, lambda horizon: time < max(horizon.drained, horizon.released))
        inbox = self._acquired.get(wave, self._inherited) if needs_acquire else inbox
        return told(inbox, lambda horizon: time < horizon.released)

    def _indices(self, waves: Array) -> tuple[Array, Array]:
        group, wave = np.nonzero(np.broadcast_to(waves[:, :, 0, 0], self._phases.shape))
        return group, wave
