"""Happens-before between waves, by the kernel's `MemoryModel`.

An access is ordered before a later one by program order in a wave, by a barrier in a workgroup, by order in a stream,
or by a flag. A barrier orders a store only if its wave has waited for it, unless the model says that it need not.

Across workgroups a flag orders a plain write only with a release and an acquire. If the model allows, it orders a
write-through store or an atomic with neither, provided that the writer waited for it before the flag was set.
"""

from collections.abc import Callable, Iterator
from math import prod

import numpy as np

from irguard.analysis.dependence import chance_reads
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Lds
from irguard.emulator.observer import Observer
from irguard.kernel.arrays import EVERYWHERE, Array, expanded, waves_of
from irguard.kernel.operations import Copy, Counter, Load, MemoryOperation, Sync, Wait
from irguard.sanitizers.races.counters import CounterQueue
from irguard.sanitizers.races.stamps import TIME_SHIFT, AccessMode, mode_of, time_of, wave_of
from irguard.sanitizers.races.timeline import Timeline
from irguard.sanitizers.races.vector_clocks import CompletionTimes, FinishedLaunches, Inbox, Message, received

_RELEASED, _WAITED, _EXECUTED, _STORED_TO_LDS, LANDED, _FENCED = range(6)
"""The fields of a `CompletionTimes`, and the time before which a wave has waited for its stores to LDS.

Only kernels that need them have the times before which its copies ended with a phase, and its stores met a proxy fence.
"""
_NEVER = np.iinfo(np.int64).max >> TIME_SHIFT
_FEW_MESSAGES = 4


class WaveClocks(Observer):
    """For each wave of a batch, which accesses of other waves are known to be complete."""

    def __init__(self, batch: Batch, timeline: Timeline) -> None:
        self.timeline = timeline
        context = self._context = batch.context
        groups, self._width, _ = context.shape
        model = self._model = batch.kernel.memory_model
        self._store_counter = model.store_counter
        self.first_wave = timeline.add_batch(context)
        self._used = batch.kernel.used
        self._chance_reads, self._dependents = chance_reads(batch.kernel)
        self.waves = self.first_wave + np.arange(groups * self._width).reshape(groups, self._width, 1, 1)
        self._launch = context.launch.stream, context.dispatch_id
        previous = context.launch.stream, context.dispatch_id - 1
        self.start = timeline.starts.setdefault(self._launch, timeline.tick() if previous in timeline.starts else 0)
        """What its stream did before this time is complete."""
        self._global_floor = 0 if timeline.is_concurrent else self.start << TIME_SHIFT
        """Stamps up to this are ordered before anything that the batch does."""
        self._lds_floors = np.zeros(groups, np.int64)
        self._floors_by_mask: dict[int, tuple[Array, int]] = {}
        # [g, w, v, field]: the times that wave w of workgroup g knows of wave v. NumPy is quickest with g innermost.
        fields = _FENCED + 1 if batch.kernel.has_phases or batch.kernel.has_async_reads else LANDED
        self._known = np.zeros((fields, self._width, self._width, groups), np.int64).transpose(3, 1, 2, 0)
        self._own = np.einsum("gwwf->gwf", self._known)
        # What the waves at a barrier know together. A wave is at most one barrier ahead of another, so two are enough.
        self._at_barrier = [np.zeros_like(self._known[:, :1]) for _ in range(2)]
        self._writing_back: Array | None = None
        """The times that a release fence covers. They count as released once the wave has waited for it."""
        self._last_lds_store = np.full((groups, self._width), -1)
        self._global_store_field = _EXECUTED if model.barrier_completes_global_stores else _WAITED
        self._lds_store_field = _EXECUTED if model.barrier_completes_lds_stores else _STORED_TO_LDS
        counted = {wait.counter for wait in batch.kernel.operations(Wait) if wait.allowed}
        self._counters = {counter: CounterQueue() for counter in counted & {Counter.LDS, self._store_counter}}
        self._phases = np.zeros((groups, self._width), np.int64)
        self._running = np.ones((groups, self._width), bool)
        self._inherited = timeline.inherited.get(previous, {})
        timeline.inherited.setdefault(self._launch, self._inherited)
        self._observed: dict[int, Inbox] = {}
        self._acquired: dict[int, Inbox] = {}
        """By wave: the messages that it had observed by its last acquire fence."""
        self._have_messages: set[int] = set()
        """The waves with messages to pass on at their workgroup's next barrier."""
        self._inboxes_at_barrier: dict[tuple[int, int], tuple[Inbox, Inbox]] = {}
        self._joined: dict[frozenset[Message], Message] = {}
        self._asked: dict[tuple[int, bool], tuple[Inbox, list[Message]]] = {}

    def floor(self, access: Access) -> int:
        """Stamps up to this are ordered before all that the workgroups of an access do to its storage from now on."""
        return self.lds_floor(access.mask) if isinstance(access.storage, Lds) else self._global_floor

    def lds_floor(self, mask: Array) -> int:
        if id(mask) not in self._floors_by_mask:
            floors = self._lds_floors if len(mask) == 1 else self._lds_floors[mask.any(axis=(1, 2, 3))]
            self._floors_by_mask[id(mask)] = mask, floors.item(floors.argmin()) << TIME_SHIFT
        return self._floors_by_mask[id(mask)][1]

    def issue(self, operation: MemoryOperation) -> None:
        if self._counters and not isinstance(operation, Copy) and self._context.issuing is None:
            counter = operation.counter if isinstance(operation, Load) else self._store_counter
            if (counter := Counter.LDS if operation.is_in_lds else counter) in self._counters:
                self._counters[counter].issue(self.timeline.tick(), self._context.active, operation)

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        # The compiler waits for an atomic's result before it is used.
        is_waited = isinstance(request.operation, Load | Copy) or request.operation.result in self._used
        if is_waited or self._model.barrier_completes_lds_stores:
            return
        for access in request.accesses:
            if isinstance(access.storage, Lds):
                np.copyto(self._last_lds_store, self.timeline.tick(), where=waves_of(access.mask)[:, :, 0, 0])

    def wait(self, counter: Counter, allowed: int, waves: Array) -> None:
        if counter not in (Counter.LDS, self._store_counter):
            return
        own, waiting = self._own[..., _STORED_TO_LDS if counter is Counter.LDS else _WAITED], waves[:, :, 0, 0]
        if allowed:
            np.maximum(own, self._counters[counter].done_before(allowed, own.shape), out=own, where=waiting)
            return
        np.copyto(own, self.timeline.tick(), where=waiting)
        if counter is self._store_counter and self._writing_back is not None:
            written = self._known[..., :_EXECUTED]
            np.maximum(written, self._writing_back[..., None], out=written, where=waves)

    def fence(self, sync: Sync, waves: Array) -> None:
        group, wave = self._indices(waves)
        if sync.device_wide and sync.ordering.releases:
            if self._writing_back is None:
                self._writing_back = np.zeros_like(self._known[..., 0])
            self._writing_back[group, wave] = self._known[group, wave, :, self._global_store_field]
            self._writing_back[group, wave, wave] = self.timeline.tick()
        if sync.device_wide and sync.ordering.acquires and self._observed:
            for number in self.numbers(waves):
                inbox = self.inbox(number)
                if sync.ends_at_cluster:
                    near = [message.limited_to(self.cluster_of(number)) for message in inbox.values()]
                    inbox = received(self._acquired.get(number, self._inherited), near)
                self._acquired[number] = inbox
                self._have_messages.add(number)

    def proxy_fence(self, waves: Array) -> None:
        if self._known.shape[3] > _FENCED:
            np.copyto(self._own[..., _EXECUTED], self.timeline.tick(), where=waves[:, :, 0, 0])
            np.copyto(self._known[..., _FENCED], self._known[..., _EXECUTED], where=waves[..., 0])

    def times_of(self, waves: Array) -> Array:
        """For each workgroup, what these waves know together, with all that they have done so far."""
        self._reach_barrier(waves[:, :, 0, 0])
        return np.asarray((self._known * waves).max(axis=1, keepdims=True))

    def _reach_barrier(self, arriving: Array) -> None:
        now, executed, stored = self.timeline.tick(), self._own[..., _EXECUTED], self._own[..., _STORED_TO_LDS]
        np.copyto(executed, now, where=arriving)
        np.copyto(stored, now, where=arriving & (self._last_lds_store < stored))

    def learn(self, waves: Array, times: Array) -> None:
        np.maximum(self._known, times, out=self._known, where=waves)

    def inboxes_of(self, waves: Array) -> list[tuple[int, tuple[Inbox, Inbox]]]:
        """For those of the waves that have messages: all of them, and the ones that it has acquired."""
        numbers = [number for number in self.numbers(waves) if number in self._observed] if self._observed else []
        return [(number, (self.inbox(number), self._acquired.get(number, self._inherited))) for number in numbers]

    def receive(self, wave: int, inboxes: tuple[Inbox, Inbox]) -> None:
        self._add_messages(wave, inboxes)
        self._have_messages.add(wave)

    def _add_messages(self, wave: int, inboxes: tuple[Inbox, Inbox]) -> None:
        self._observed[wave] = received(self.inbox(wave), inboxes[0].values())
        self._acquired[wave] = received(self._acquired.get(wave, self._inherited), inboxes[1].values())

    def group_of(self, wave: int) -> int:
        """The number of its workgroup's first wave."""
        return wave - (wave - self.first_wave) % self._width

    def cluster_of(self, wave: int) -> range:
        """The numbers of its cluster's waves. In a launch without clusters, each workgroup is one."""
        size = prod(self._context.launch.cluster_size) * self._width
        first = wave - (wave - self.first_wave) % size
        return range(first, first + size)

    def inbox(self, wave: int) -> Inbox:
        return self._observed.get(wave, self._inherited)

    def observe(self, wave: int, message: Message) -> None:
        """The current operation has read this message from a flag."""
        is_by_chance = self._context.operation in self._chance_reads
        self._observed[wave] = received(self.inbox(wave), [message.by_chance() if is_by_chance else message])
        self._have_messages.add(wave)

    def _certain(self, inbox: Inbox) -> list[Message]:
        """The messages that the current operation would have in any order of the waves, the latest first."""
        is_dependent = self._context.operation in self._dependents
        return [message for message in reversed(inbox.values()) if is_dependent or not message.is_by_chance]

    def _to_ask(self, inbox: Inbox) -> list[Message]:
        """A histogram sends thousands of messages with one past. Joined into one, they have that past read once.

        The latest stay apart: they are the likeliest to answer, and other workgroups have often asked them already.
        """
        if len(inbox) <= _FEW_MESSAGES:
            return self._certain(inbox)
        key = id(inbox), self._context.operation in self._dependents
        if key not in self._asked:
            messages = self._certain(inbox)
            latest, others = messages[:_FEW_MESSAGES], messages[_FEW_MESSAGES:]
            limited = [message for message in others if message.waves is not None]
            rest = tuple(message for message in others if message.waves is None)
            joined = self._joined.setdefault(frozenset(rest), Message({}, rest))
            self._asked[key] = inbox, [*latest, *limited, joined]  # the inbox is kept, so that no other gets its id
        return self._asked[key][1]

    def message_from(self, wave: int) -> Message:
        """What a flag that this wave sets now would say: its times for its workgroup and stream, and its inbox."""
        group, index = divmod(wave - self.first_wave, self._width)
        self._known[group, index, index, _EXECUTED] = self.timeline.tick()
        known = enumerate(self._known[group, index, :, : _EXECUTED + 1].tolist(), wave - index)
        own: dict[int | FinishedLaunches, CompletionTimes] = {other: CompletionTimes(*times) for other, times in known}
        own[FinishedLaunches(self._launch[0])] = CompletionTimes(self.start, self.start, self.start)
        return Message(own, tuple(self._certain(self.inbox(wave))))

    def arrive(self, waves: Array) -> None:
        arriving = waves[:, :, 0, 0]
        self._phases += arriving
        self._reach_barrier(arriving)
        for shared, chosen in self._by_phase(arriving):
            known = self._known if chosen is EVERYWHERE else self._known * chosen
            np.maximum(shared, known.max(axis=1, keepdims=True), out=shared)
        if not self._have_messages:
            return
        for number in self._have_messages.intersection(self.numbers(waves)):
            self._have_messages.remove(number)
            parity = int(self._phases.flat[number - self.first_wave]) & 1
            self._inboxes_at_barrier[number, parity] = self.inbox(number), self._acquired.get(number, self._inherited)

    def depart(self, waves: Array) -> None:
        for shared, chosen in self._by_phase(waves[:, :, 0, 0]):
            np.maximum(self._known, shared if chosen is EVERYWHERE else shared * chosen, out=self._known)
        least = self._known[..., _EXECUTED : self._lds_store_field + 1].min(axis=(2, 3))
        self._lds_floors, self._floors_by_mask = np.where(self._running, least, _NEVER).min(axis=1), {}
        if self._inboxes_at_barrier:
            self._share_messages(*self._indices(waves))

    def _by_phase(self, waves: Array) -> Iterator[tuple[Array, Array]]:
        """For each barrier that some of the waves are at: its entry of `_at_barrier`, and a mask of those waves."""
        odd = (self._phases & 1).astype(bool)
        for shared, chosen in zip(self._at_barrier, (waves & ~odd, waves & odd), strict=True):
            if count := np.count_nonzero(chosen):
                yield shared, EVERYWHERE if count == chosen.size else np.asfortranarray(chosen)[:, :, None, None]

    def _share_messages(self, group: Array, wave: Array) -> None:
        parity = self._phases[group, wave] & 1
        brought, self._inboxes_at_barrier = self._inboxes_at_barrier, {}
        for (number, phase), inboxes in brought.items():
            first = self.group_of(number)
            receivers = wave[(group == (number - self.first_wave) // self._width) & (parity == phase)]
            for other in (first + receivers).tolist():
                self._add_messages(other, inboxes)
            if len(receivers) < self._width:
                self._inboxes_at_barrier[number, phase] = inboxes

    def retire(self, waves: Array) -> None:
        """A wave that ends counts as arriving at the next barrier, with its stores done."""
        for counter in (Counter.LDS, self._store_counter):
            self.wait(counter, 0, waves)
        self.arrive(waves)
        self._running[self._indices(waves)] = False
        if self.timeline.is_concurrent and not self._running.any():
            messages = [message.unwrapped() for inbox in self._observed.values() for message in inbox.values()]
            self.timeline.inherited[self._launch] = received(self.timeline.inherited[self._launch], messages)

    def unordered(
        self,
        earlier: Array,
        waves: Array,
        floor: int,
        *,
        in_lds: bool,
        were_reads: bool,
        needs_acquire: bool = False,
        is_flag: bool = False,
    ) -> Array:
        """The flat indices of the stamps that do not happen before what the wave of their row does now.

        `is_flag` says that they are accesses to a flag itself, which are in one order without any fence.
        """
        places = np.flatnonzero((earlier > floor) & (wave_of(earlier) != waves))
        if not len(places):
            return np.empty(0, np.intp)
        stamps, mine = earlier.ravel()[places], waves.ravel()[places // earlier.shape[1]] - self.first_wave
        theirs = wave_of(stamps) - self.first_wave
        stored = self._lds_store_field if in_lds else self._global_store_field
        # A copy's stamp is from when it landed, and a global atomic is done by the cache that all waves share.
        modes = mode_of(stamps)
        needs_no_wait = (modes == (AccessMode.COPY if in_lds else AccessMode.ATOMIC)) | (
            modes == AccessMode.TENSOR_STORE
        )
        fields = _EXECUTED if were_reads else np.where(needs_no_wait, _EXECUTED, stored)
        pairs = mine // self._width, mine % self._width, theirs % self._width
        known = self._known[(*pairs, fields)]
        if self._known.shape[3] > LANDED:
            known = np.maximum(known, self._known[(*pairs, LANDED)] * (modes == AccessMode.COPY))
        is_unordered = (theirs // self._width != mine // self._width) | (time_of(stamps) >= known)
        places, stamps, mine = places[is_unordered], stamps[is_unordered], mine[is_unordered] + self.first_wave
        if len(places) and (self._observed or self.timeline.is_concurrent):
            needs_fences = self._model.flags_need_fences and not is_flag
            places = places[~self._are_ordered(stamps, mine, were_reads, needs_acquire, needs_fences)]
        return np.asarray(places)

    def has_barrier_since(self, wave: int, stamp: int) -> bool:
        """Whether a barrier lies between an access and what one of this batch's waves does now."""
        peer = wave_of(stamp) - self.group_of(wave)
        return 0 <= peer < self._width and time_of(stamp) < int(self.barrier_times()[wave - self.first_wave, peer])

    def barrier_times(self) -> Array:
        """[wave of the batch, wave of its workgroup]: when the second last reached a barrier that the first passed."""
        return self._known[..., _EXECUTED].copy().reshape(-1, self._width)

    def fenced_times(self) -> Array:
        """Like `barrier_times`: the time before which the second's stores have met a proxy fence, for the first."""
        return self._known[..., _FENCED].reshape(-1, self._width)

    def _are_ordered(self, stamps: Array, mine: Array, *how: bool) -> Array:
        """`_is_ordered`, asked once for each distinct pair."""
        starts = np.flatnonzero(np.append(True, (stamps[1:] != stamps[:-1]) | (mine[1:] != mine[:-1])))
        pairs = list(zip(stamps[starts].tolist(), mine[starts].tolist(), strict=True))
        answers = {pair: self._is_ordered(*pair, *how) for pair in set(pairs)}
        return np.array([answers[pair] for pair in pairs]).repeat(np.diff(starts, append=len(stamps)))

    def _is_ordered(self, stamp: int, wave: int, was_read: bool, needs_acquire: bool, needs_fences: bool) -> bool:
        """Whether stream order or a flag puts the access before what the wave does now."""
        time, other = time_of(stamp), wave_of(stamp)
        stream = self.timeline.find(other)[0].launch.stream
        if stream == self._launch[0] and time < self.start:
            return True

        def ordered_by(inbox: Inbox, test: Callable[[CompletionTimes], bool]) -> bool:
            return any(message.orders((other, FinishedLaunches(stream)), test) for message in self._to_ask(inbox))

        inbox = self.inbox(wave)
        is_near = self.group_of(other) == self.group_of(wave)
        if needs_fences and not is_near:
            return ordered_by(self._acquired.get(wave, self._inherited), lambda times: time < times.released)
        if was_read or is_near:
            return ordered_by(inbox, lambda times: time < times.executed)
        if time in self.timeline.returned:
            return ordered_by(inbox, lambda times: time < times.executed)
        if mode_of(stamp) not in (AccessMode.PLAIN, AccessMode.TENSOR_STORE):
            return ordered_by(inbox, lambda times: time < max(times.waited, times.released))
        inbox = self._acquired.get(wave, self._inherited) if needs_acquire else inbox
        if other in self.cluster_of(wave):
            # Its workgroups share a cache, so a release at cluster scope is only a wait.
            is_waited = mode_of(stamp) == AccessMode.TENSOR_STORE
            return ordered_by(inbox, lambda times: time < (times.executed if is_waited else times.waited))
        return ordered_by(inbox, lambda times: time < times.released)

    def numbers(self, waves: Array) -> list[int]:
        return list(self.waves[self._indices(waves)].ravel().tolist())

    def _indices(self, waves: Array) -> tuple[Array, Array]:
        group, wave = expanded(waves, (*self._phases.shape, 1))[:, :, 0, 0].nonzero()
        return group, wave
