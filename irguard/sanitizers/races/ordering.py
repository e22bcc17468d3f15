"""Happens-before between waves, after the memory model of LLVM's AMDGPUUsage.rst.

An access is ordered before a later one by program order in a wave, by a barrier in a workgroup, by order in a stream,
or by a flag. A store crosses a barrier only if its wave has waited for it.

Across workgroups a flag orders a plain write only with a release and an acquire. It orders a write-through store or an
atomic with neither, provided that the writer waited for it before the flag was set.
"""

from collections.abc import Callable, Iterator

import numpy as np

from irguard.analysis.dependence import chance_reads
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Lds
from irguard.emulator.observer import Observer
from irguard.kernel.arrays import EVERYWHERE, Array, expanded, waves_of
from irguard.kernel.operations import Copy, Counter, Load, MemoryOperation, Sync, Wait
from irguard.sanitizers.races.counters import InOrder
from irguard.sanitizers.races.stamps import TIME_SHIFT, Manner, manner_of, time_of, wave_of
from irguard.sanitizers.races.timeline import Timeline
from irguard.sanitizers.races.vector_clocks import FinishedLaunches, Horizon, Inbox, Message, received

_RELEASED, _DRAINED, _SEEN, _STORED_TO_LDS = range(4)
"""The fields of a `Horizon`, and the time before which a wave has waited for its stores to LDS."""
_NEVER = np.iinfo(np.int64).max >> TIME_SHIFT


class Clocks(Observer):
    """What each wave of a batch knows to be over."""

    def __init__(self, batch: Batch, timeline: Timeline) -> None:
        self.timeline = timeline
        context = self._context = batch.context
        groups, self._width, _ = context.shape
        self._store_counter = batch.traffic.store_counter
        self.first_wave = timeline.enrol(context)
        self._used = batch.kernel.used
        self._chance_reads, self._dependents = chance_reads(batch.kernel)
        self.waves = self.first_wave + np.arange(groups * self._width).reshape(groups, self._width, 1, 1)
        self._launch = context.launch.stream, context.dispatch_id
        has_predecessor = (context.launch.stream, context.dispatch_id - 1) in timeline.starts
        self.start = timeline.starts.setdefault(self._launch, timeline.tick() if has_predecessor else 0)
        """What its stream did before this time is over."""
        self._global_floor = 0 if timeline.is_concurrent else self.start << TIME_SHIFT
        """Stamps up to this are ordered before anything that the batch does."""
        self._lds_floors = np.zeros(groups, np.int64)
        self._floors_by_mask: dict[int, tuple[Array, int]] = {}
        # [g, w, v]: wave w of workgroup g knows this of its wave v. NumPy is quickest if g is innermost in memory.
        self._known = np.zeros((4, self._width, self._width, groups), np.int64).transpose(3, 1, 2, 0)
        self._own = np.einsum("gwwf->gwf", self._known)
        # All that the waves at a barrier know. A wave is at most one barrier ahead of another, so two are enough.
        self._offers = [np.zeros_like(self._known[:, :1]) for _ in range(2)]
        self._writing_back: Array | None = None
        self._last_lds_store = np.full((groups, self._width), -1)
        # CDNA's waves share one queue to one cache, so their global stores need no wait to cross a barrier.
        self._stored_globally = _SEEN if self._store_counter is Counter.VM else _DRAINED
        counted = {wait.counter for wait in batch.kernel.operations(Wait) if wait.allowed}
        self._counters = {counter: InOrder() for counter in counted & {Counter.LDS, self._store_counter}}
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

    def floor(self, access: Access) -> int:
        """Stamps up to this are ordered before all that the workgroups of an access do to its storage from now on."""
        if not isinstance(access.storage, Lds):
            return self._global_floor
        mask = access.mask
        if id(mask) not in self._floors_by_mask:
            floors = self._lds_floors if len(mask) == 1 else self._lds_floors[mask.any(axis=(1, 2, 3))]
            self._floors_by_mask[id(mask)] = mask, floors.item(floors.argmin()) << TIME_SHIFT
        return self._floors_by_mask[id(mask)][1]

    def issue(self, operation: MemoryOperation) -> None:
        if self._counters and not isinstance(operation, Copy):
            counter = operation.counter if isinstance(operation, Load) else self._store_counter
            if (counter := Counter.LDS if operation.is_in_lds else counter) in self._counters:
                self._counters[counter].issue(self.timeline.tick(), self._context.active, operation)

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        # The compiler waits for an atomic's result before it is used.
        if isinstance(request.operation, Load | Copy) or request.operation.result in self._used:
            return
        for access in request.accesses:
            if isinstance(access.storage, Lds):
                np.copyto(self._last_lds_store, self.timeline.tick(), where=waves_of(access.mask)[:, :, 0, 0])

    def wait(self, counter: Counter, allowed: int, waves: Array) -> None:
        if counter not in (Counter.LDS, self._store_counter):
            return
        own, waiting = self._own[..., _STORED_TO_LDS if counter is Counter.LDS else _DRAINED], waves[:, :, 0, 0]
        if allowed:
            np.maximum(own, self._counters[counter].horizon(allowed, own.shape), out=own, where=waiting)
            return
        np.copyto(own, self.timeline.tick(), where=waiting)
        if counter is self._store_counter and self._writing_back is not None:
            written = self._known[..., :_SEEN]
            np.maximum(written, self._writing_back[..., None], out=written, where=waves)

    def fence(self, sync: Sync, waves: Array) -> None:
        group, wave = self._indices(waves)
        if sync.device_wide and sync.ordering.releases:
            if self._writing_back is None:
                self._writing_back = np.zeros_like(self._known[..., 0])
            self._writing_back[group, wave] = self._known[group, wave, :, self._stored_globally]
            self._writing_back[group, wave, wave] = self.timeline.tick()
        if sync.device_wide and sync.ordering.acquires and self._observed:
            for number in self.waves[group, wave].ravel().tolist():
                self._acquired[number] = self.inbox(number)
                self._informed.add(number)

    def group_of(self, wave: int) -> int:
        """The number of its workgroup's first wave."""
        return wave - (wave - self.first_wave) % self._width

    def inbox(self, wave: int) -> Inbox:
        return self._observed.get(wave, self._inherited)

    def observe(self, wave: int, message: Message) -> None:
        """The current operation has read it from a flag."""
        is_by_chance = self._context.operation in self._chance_reads
        self._observed[wave] = received(self.inbox(wave), [message.by_chance() if is_by_chance else message])
        self._informed.add(wave)

    def trusted(self, inbox: Inbox) -> list[Message]:
        """The messages that the current operation has on every run, the latest first."""
        is_dependent = self._context.operation in self._dependents
        return [message for message in reversed(inbox.values()) if is_dependent or not message.is_by_chance]

    def horizons(self, wave: int) -> dict[int | FinishedLaunches, Horizon]:
        """What a flag that this wave sets now would say of its own workgroup and stream."""
        group, index = divmod(wave - self.first_wave, self._width)
        self._known[group, index, index, _SEEN] = self.timeline.tick()
        known = enumerate(self._known[group, index, :, : _SEEN + 1].tolist(), wave - index)
        horizons: dict[int | FinishedLaunches, Horizon] = {other: Horizon(*times) for other, times in known}
        horizons[FinishedLaunches(self._launch[0])] = Horizon(self.start, self.start, self.start)
        return horizons

    def arrive(self, waves: Array) -> None:
        arriving, now = waves[:, :, 0, 0], self.timeline.tick()
        self._phases += arriving
        seen, stored = self._own[..., _SEEN], self._own[..., _STORED_TO_LDS]
        np.copyto(seen, now, where=arriving)
        np.copyto(stored, now, where=arriving & (self._last_lds_store < stored))
        for offer, chosen in self._by_phase(arriving):
            known = self._known if chosen is EVERYWHERE else self._known * chosen
            np.maximum(offer, known.max(axis=1, keepdims=True), out=offer)
        numbers = self.waves[self._indices(waves)].ravel().tolist() if self._informed else ()
        for number in self._informed.intersection(numbers):
            self._informed.remove(number)
            parity = int(self._phases.flat[number - self.first_wave]) & 1
            self._offered[number, parity] = self.inbox(number), self._acquired.get(number, self._inherited)

    def depart(self, waves: Array) -> None:
        for offer, chosen in self._by_phase(waves[:, :, 0, 0]):
            np.maximum(self._known, offer if chosen is EVERYWHERE else offer * chosen, out=self._known)
        least = self._known[..., _SEEN:].min(axis=(2, 3))
        self._lds_floors, self._floors_by_mask = np.where(self._running, least, _NEVER).min(axis=1), {}
        if self._offered:
            self._share_news(*self._indices(waves))

    def _by_phase(self, waves: Array) -> Iterator[tuple[Array, Array]]:
        """What is offered at each barrier that some of the waves are at, and a mask of those."""
        odd = (self._phases & 1).astype(bool)
        for offer, chosen in zip(self._offers, (waves & ~odd, waves & odd), strict=True):
            if count := np.count_nonzero(chosen):
                yield offer, EVERYWHERE if count == chosen.size else np.asfortranarray(chosen)[:, :, None, None]

    def _share_news(self, group: Array, wave: Array) -> None:
        parity = self._phases[group, wave] & 1
        offered, self._offered = self._offered, {}
        for (number, phase), inboxes in offered.items():
            first = self.group_of(number)
            takers = wave[(group == (number - self.first_wave) // self._width) & (parity == phase)]
            for other in (first + takers).tolist():
                self._observed[other] = received(self.inbox(other), inboxes[0].values())
                self._acquired[other] = received(self._acquired.get(other, self._inherited), inboxes[1].values())
            if len(takers) < self._width:
                self._offered[number, phase] = inboxes

    def retire(self, waves: Array) -> None:
        """A wave that ends counts as arriving at the next barrier, with its stores done."""
        for counter in (Counter.LDS, self._store_counter):
            self.wait(counter, 0, waves)
        self.arrive(waves)
        self._running[self._indices(waves)] = False
        if self.timeline.is_concurrent and not self._running.any():
            messages = [message.for_certain() for inbox in self._observed.values() for message in inbox.values()]
            self.timeline.inherited[self._launch] = received(self.timeline.inherited[self._launch], messages)

    def unordered(
        self, earlier: Array, waves: Array, floor: int, *, in_lds: bool, were_reads: bool, needs_acquire: bool
    ) -> Array:
        """The flat indices of the stamps that do not happen before what the wave of their row does now."""
        places = np.flatnonzero((earlier > floor) & (wave_of(earlier) != waves))
        if not len(places):
            return np.empty(0, np.intp)
        stamps, mine = earlier.ravel()[places], waves.ravel()[places // earlier.shape[1]] - self.first_wave
        theirs = wave_of(stamps) - self.first_wave
        stored, manners = _STORED_TO_LDS if in_lds else self._stored_globally, manner_of(stamps)
        # A copy's stamp is from when it landed, and a global atomic is done by the cache that all waves share.
        fields = _SEEN if were_reads else np.where(manners == (Manner.COPY if in_lds else Manner.ATOMIC), _SEEN, stored)
        known = self._known[mine // self._width, mine % self._width, theirs % self._width, fields]
        is_open = (theirs // self._width != mine // self._width) | (time_of(stamps) >= known)
        places, stamps, mine = places[is_open], stamps[is_open], mine[is_open] + self.first_wave
        if len(places) and (self._observed or self.timeline.is_concurrent):
            places = places[~self._are_told(stamps, mine, were_reads, needs_acquire)]
        return np.asarray(places)

    def has_met(self, wave: int, stamp: int) -> bool:
        """Whether a barrier lies between an access and what one of this batch's waves does now."""
        peer = wave_of(stamp) - self.group_of(wave)
        return 0 <= peer < self._width and time_of(stamp) < int(self.meetings()[wave - self.first_wave, peer])

    def meetings(self) -> Array:
        """For each wave of the batch, when it last met each wave of its workgroup at a barrier."""
        return self._known[..., _SEEN].copy().reshape(-1, self._width)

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
            return any(message.tells((other, FinishedLaunches(stream)), test) for message in self.trusted(inbox))

        inbox = self.inbox(wave)
        if was_read or self.group_of(other) == self.group_of(wave):
            return told(inbox, lambda horizon: time < horizon.seen)
        if manner_of(stamp) != Manner.PLAIN:
            return told(inbox, lambda horizon: time < max(horizon.drained, horizon.released))
        inbox = self._acquired.get(wave, self._inherited) if needs_acquire else inbox
        return told(inbox, lambda horizon: time < horizon.released)

    def _indices(self, waves: Array) -> tuple[Array, Array]:
        group, wave = expanded(waves, (*self._phases.shape, 1))[:, :, 0, 0].nonzero()
        return group, wave
