"""Finds work on two streams that touches the same bytes with nothing to order it, or memory that is reused too soon.

Each storage keeps the latest access of each stream to each extent. Launches that the emulator runs together are left to
its own race detector, which follows their flags exactly.
"""

import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from irguard.card import virtual_cuda
from irguard.card.patching import patched
from irguard.card.streams.accesses import Elements, Extent, PickedElements, StreamAccess, runs_of
from irguard.card.streams.callers import callers
from irguard.card.streams.order import HOST, StreamOrder, Work
from irguard.card.tape import TensorRef, holders
from irguard.findings import LoadOrStore
from irguard.model import Finding, Frame, Kind
from irguard.model.byte_runs import ByteRuns

_KEY = "irguard_streams"
_SMALL_BLOCK_BYTES = 1 << 20
"""Torch's allocator has one pool for blocks up to this size, and one for larger ones."""
_MOST_COMPARED_BYTES = 1 << 28
_MOST_LOOKUPS = 9

_Key = tuple[Extent, bool, bool, bool]
"""An access without its storage."""
OldBytes = dict[int, tuple[int, np.ndarray]]
"""By `_cdata`: an offset in a storage, and what lay from there on before some work ran."""


@dataclass(eq=False, slots=True)
class _History:
    is_small: bool
    home: int | None = None
    """The stream that allocated it, to whose pool it goes when it is freed."""
    accesses: dict[int, dict[_Key, Work]] = field(default_factory=dict)
    """By stream."""
    foreign_uses: dict[int, Work] = field(default_factory=dict)
    """The latest of each stream but its home."""
    recorded_streams: tuple[int, ...] = ()
    freed_before: tuple[Work, ...] = ()
    """Work that may still be using the memory, for tensors that had it before."""
    lookups: tuple[tuple[int, _Key], ...] = ()

    def note_lookup(self, stream: int, key: _Key) -> None:
        """Each holds a copy of its indices, so only the latest few are kept."""
        self.lookups += ((stream, key),)
        if len(self.lookups) > _MOST_LOOKUPS:
            (old_stream, old_key), self.lookups = self.lookups[0], self.lookups[1:]
            self.accesses[old_stream].pop(old_key, None)


class StreamRaces:
    def __init__(self, report: Callable[[Iterable[Finding]], None]) -> None:
        self.order = StreamOrder()
        self._report = report
        self._lent: dict[_History, weakref.ref[torch.UntypedStorage]] = {}
        """The storages with foreign uses that may not be over."""
        self._backward: Work | None = None
        self.callers_of_backward: tuple[Frame, ...] = ()
        self.synchronize()

    def synchronize(self) -> None:
        self.order.synchronize()
        self._lent.clear()
        virtual_cuda.forget_dropped_streams()

    @contextlib.contextmanager
    def in_backward(self, stream: int) -> Iterator[None]:
        """On a card autograd runs each step on the stream of its forward pass, and adds the waits that this needs."""
        outer, self._backward = self._backward, self._backward or self.order.issue(stream)
        try:
            with patched(self, callers_of_backward=callers()):
                yield
        finally:
            self._backward = outer

    def allocated(self, storage: torch.UntypedStorage, stream: int) -> None:
        history = vars(storage)[_KEY] = _History((size := storage.nbytes()) <= _SMALL_BLOCK_BYTES, stream)
        if not size or not self._lent:
            return
        for old, reference in list(self._lent.items()):
            if (old.home, old.is_small) != (stream, history.is_small):
                continue
            now = self.order.issue(stream)
            uses = (work for work in old.foreign_uses.values() if work.stream not in old.recorded_streams)
            if not (unfinished := [work for work in uses if not self.order.are_ordered(work, now)]):
                self._lent.pop(old, None)
            elif (alive := reference()) is None or holders(alive) <= 1:
                history.freed_before += tuple(unfinished)

    def record_stream(self, storage: torch.UntypedStorage, stream: int) -> None:
        history = _history(storage)
        history.recorded_streams = tuple({*history.recorded_streams, stream})

    def note_use(self, storage: torch.UntypedStorage, work: Work) -> None:
        history = _history(storage)
        is_autograds = self._backward is not None and work.stream == self._backward.stream
        if history.home not in (None, work.stream) and work.stream != HOST and not is_autograds and storage.nbytes():
            history.foreign_uses[work.stream] = work
            self._lent[history] = weakref.ref(storage)

    def old_bytes(self, work: Work, written: Iterable[torch.UntypedStorage]) -> OldBytes:
        """Call it before the work runs, with what it may write. A store of the bytes already there is no race."""
        old: OldBytes = {}
        for storage in written:
            history = _history(storage)
            if history.accesses.keys() <= {work.stream}:
                continue
            if runs := [each for key, _ in self._unordered(history, work) if (each := runs_of(key[0]))]:
                start, end = min(each.starts[0] for each in runs), max(each.ends[-1] for each in runs)
                if end - start <= _MOST_COMPARED_BYTES:
                    old[storage._cdata] = int(start), _bytes_of(storage)[start:end].copy()
        return old

    def note(self, together: Sequence[tuple[Work, Sequence[StreamAccess]]], old: OldBytes) -> None:
        """Check and remember the accesses of some work that has just run."""
        may_race = False
        for work, accesses in together:
            stream = work.stream
            for access in accesses:
                history = _history(access.storage)
                history.accesses.setdefault(stream, {})[access[1:]] = work
                if type(access.extent) is PickedElements:
                    history.note_lookup(stream, access[1:])
                if history.home != stream:
                    self.note_use(access.storage, work)
                if history.freed_before or len(history.accesses) > 1:
                    may_race = True
        if may_race:
            noted = [(work, access) for work, accesses in together for access in accesses]
            for work, access in noted:
                self._follow_flag(work, access)
            times = {work.time for work, _ in together}
            self._report([race for work, access in noted if (race := self._race(work, access, times, old))])

    def _unordered(self, history: _History, work: Work) -> Iterator[tuple[_Key, Work]]:
        for stream, accesses in list(history.accesses.items()):
            if stream != work.stream:
                for key, other in list(accesses.items()):
                    if not self.order.are_ordered(other, work):
                        yield key, other
                    elif self.order.is_over(other):
                        accesses.pop(key, None)

    def _follow_flag(self, work: Work, access: StreamAccess) -> None:
        if access.is_of_a_flag:
            for (extent, writes, *_), other in self._unordered(_history(access.storage), work):
                if writes and runs_of(extent) & runs_of(access.extent):
                    self.order.link(other, work)

    def _race(self, work: Work, access: StreamAccess, together: set[int], old: OldBytes) -> Finding | None:
        history = _history(access.storage)
        if access.writes and history.freed_before:
            users, history.freed_before = history.freed_before, ()
            if user := next((each for each in users if not self._are_ordered(each, work)), None):
                return _reuse(work, user)
        for (extent, writes, is_atomic, is_of_a_flag), other in self._unordered(history, work):
            is_harmless = not (writes or access.writes) or (is_atomic and access.is_atomic)
            if is_harmless or is_of_a_flag or access.is_of_a_flag or other.time in together:
                continue
            shared = runs_of(extent) & runs_of(access.extent)
            if shared and access.writes and access.storage._cdata in old:
                start, before = old[access.storage._cdata]
                shared &= ByteRuns.of_masks([(start, _bytes_of(access.storage)[start:][: len(before)] != before)])
            if shared and not self._are_ordered(other, work):
                return _conflict(work, access, other, writes, extent)
        return None

    def _are_ordered(self, other: Work, work: Work) -> bool:
        backward = self._backward
        if backward is not None and work.stream == backward.stream and other.time < backward.time < work.time:
            self.order.link(other, backward)
        return self.order.are_ordered(other, work)


def _history(storage: torch.UntypedStorage) -> _History:
    history: _History | None = vars(storage).get(_KEY)
    if history is None:
        history = vars(storage)[_KEY] = _History(is_small=True)
    return history


def _bytes_of(storage: torch.UntypedStorage) -> np.ndarray:
    return TensorRef.over(storage).tensor().numpy()


def _where(work: Work, other: Work) -> str:
    if work.stream in (HOST, 0):
        return "on the default stream" if work.stream == 0 else "on the host"
    return "on a side stream" if other.stream in (HOST, 0) or work.time > other.time else "on another side stream"


def _tensor(storage: torch.UntypedStorage, *extents: Extent) -> str:
    for extent in extents:
        if isinstance(view := extent.among if isinstance(extent, PickedElements) else extent, Elements):
            shape = " x ".join(map(str, view.shape)) or "one element"
            return f"a tensor ({shape}, {str(view.dtype).removeprefix('torch.')})"
    return f"a tensor ({storage.nbytes()} bytes)"


def _conflict(work: Work, access: StreamAccess, other: Work, other_writes: bool, extent: Extent) -> Finding:
    parties = sorted([(work, access.writes), (other, other_writes)], key=lambda party: party[0].time)
    (earlier, earlier_writes), (later, later_writes) = parties
    tensor = _tensor(access.storage, access.extent, extent)
    fix = "make the later stream wait for the earlier one, with `wait_stream` or an event"
    lines = [
        f"{later.title} {_where(later, earlier)} {'writes' if later_writes else 'reads'} {tensor}",
        f"{earlier.title} {_where(earlier, later)} may still be {'writing' if earlier_writes else 'reading'} it",
        "synchronize that stream, or an event on it, first" if later.stream == HOST else fix,
    ]
    return _finding(lines, later, earlier, is_store=earlier_writes and later_writes)


def _reuse(work: Work, user: Work) -> Finding:
    lines = [
        f"{work.title} {_where(work, user)} writes a new tensor, which may lie in the memory of one that was freed",
        f"{user.title} {_where(user, work)} may still be using the freed one",
        "call its `record_stream` with the stream that uses it, or keep it alive until you have waited for that stream",
    ]
    return _finding(lines, user, work, is_store=False)


def _finding(lines: list[str], blamed: Work, other: Work, is_store: bool) -> Finding:
    file, line = next(iter(blamed.stack or other.stack), (None, None))
    access: LoadOrStore = "store" if is_store else "load"
    stacks = _own_part(blamed.stack, other.stack), _own_part(other.stack, blamed.stack)
    return Finding(Kind.RACE, "\n".join(lines), file, line, None, *stacks, access=access)


def _own_part(stack: tuple[Frame, ...], other: tuple[Frame, ...]) -> tuple[Frame, ...]:
    """It ends where the two stacks part, since the function there chose the streams, and a waiver should name it."""
    return (*stack[:1], *itertools.takewhile(lambda frame: frame not in other, stack[1:]))
