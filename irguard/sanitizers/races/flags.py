"""Flags: words that one wave sets and another reads, so that its accesses come after the first one's.

A write that leaves a flag as it was orders nothing, since a reader cannot tell it from what was there before. So a flag
that was never reset gives a race on every run. To show up a counter that was never reset, a workgroup's first poll gets
the oldest value that the memory model allows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from irguard.analysis.dependence import flag_reads
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Lds, Storage
from irguard.ir import types
from irguard.kernel.arrays import Array, reinterpret
from irguard.kernel.operations import PLAIN, Atomic
from irguard.model import Kind
from irguard.sanitizers import names
from irguard.sanitizers.base import Sanitizer
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.per_storage import PerStorage
from irguard.sanitizers.races.stamps import AccessMode, from_rows, mode_of, stamp, to_rows, wave_of
from irguard.sanitizers.races.vector_clocks import Message
from irguard.sanitizers.report import Description, Report

_WORD, _WIDEST_FLAG = 4, 16


@dataclass
class Flag:
    since: int = -1
    """When it was first set, in the latest launch to set it."""
    initial: bytes = b""
    """What it held until then."""
    views: dict[int, bytes | None] = field(default_factory=dict)
    """By workgroup: what its own write left there, or `None` once it has polled."""
    message: Message | None = None
    writer: int = 0
    """The stamp of the latest write to change it, which is `PLAIN` if that write was not device-wide."""
    ends_at_cluster: bool = False
    """Whether that write was at cluster scope."""


class Flags(Sanitizer):
    def __init__(self, batch: Batch, report: Report, clocks: WaveClocks, flags: PerStorage[dict[int, Flag]]) -> None:
        super().__init__(batch, report)
        self._clocks = clocks
        self._reads = flag_reads(batch.kernel)
        self._flags = flags
        if any(op.is_in_lds or op.inputs[0].type == types.Pointer(types.FLAT) for op in self._reads):
            self._flags = flags.with_lds(batch.lds)

    def request(self, request: Request) -> None:
        operation = request.operation
        if operation.sync == PLAIN:
            return
        for access in request.accesses:
            if access.storage in self._flags and access.size <= _WIDEST_FLAG:
                if access.writes and (operation in self._reads or not types.is_float(operation.data[0].type)):
                    self._write(access)
                elif operation in self._reads and self._flags[access.storage]:
                    self._read(access)

    def were_read(self, access: Access) -> bool:
        """Whether the access touches nothing but flags that its workgroups have read."""
        flags, group_of = self._flags.get(access.storage), self._clocks.group_of
        return bool(flags) and all(
            flags and position in flags and flags[position].views.get(group_of(wave), b"") is None
            for wave, position in self._lanes(access)
        )

    def _lanes(self, access: Access) -> list[tuple[int, int]]:
        """The wave and the position of each row of `to_rows`."""
        waves = self._clocks.waves
        columns = [to_rows(access, waves, x).ravel().tolist() for x in (waves, access.position)]
        return list(zip(*columns, strict=True))

    def _read(self, access: Access) -> None:
        flags, lanes = self._flags[access.storage], self._lanes(access)
        stale = self._stale_values(access, lanes) if access.operation in self.batch.kernel.polled else {}
        if stale:
            rows = to_rows(access, self._clocks.waves, access.gather()).copy()
            for row, lane in enumerate(lanes):
                if lane in stale:
                    rows[row] = np.frombuffer(stale[lane], np.uint8)
            access.substitute = from_rows(access, self._clocks.waves, rows)
        for word in range(0, access.size, _WORD):
            for wave, position in dict.fromkeys(lane for lane in lanes if lane[1] + word in flags):
                if (wave, position) not in stale:
                    self._observe(access, wave, position, flags[position + word])

    def _stale_values(self, access: Access, lanes: Sequence[tuple[int, int]]) -> dict[tuple[int, int], bytes]:
        """What each first poll would read had no other workgroup written yet, unless a message rules that out."""
        flags, clocks = self._flags[access.storage], self._clocks
        stale: dict[tuple[int, int], bytes] = {}
        if isinstance(access.storage, Lds):
            return stale
        polled = dict.fromkeys(lane for lane in lanes if lane[1] in flags)
        for wave, position in polled:
            flag = flags[position]
            view = flag.views.get(clocks.group_of(wave), flag.initial)
            if view and len(view) == access.size and flag.since > clocks.start and not clocks.inbox(wave):
                stale[wave, position] = view
        for wave, position in polled:
            flags[position].views[clocks.group_of(wave)] = None
        return stale

    def _observe(self, access: Access, wave: int, position: int, flag: Flag) -> None:
        if flag.message:
            sync, is_near = access.operation.sync, wave_of(flag.writer) in self._clocks.cluster_of(wave)
            if not sync.device_wide or (sync.ends_at_cluster and not is_near):
                self._check_scopes(access, wave, position, flag.writer, "this access")
            elif mode_of(flag.writer) == AccessMode.PLAIN or (flag.ends_at_cluster and not is_near):
                self._check_scopes(access, wave, position, flag.writer, "that write")
            self._clocks.observe(wave, flag.message)

    def _check_scopes(self, access: Access, wave: int, position: int, writer: int, narrow: str) -> None:
        clocks, timeline = self._clocks, self._clocks.timeline
        if isinstance(access.storage, Lds) or clocks.group_of(wave) == clocks.group_of(wave_of(writer)):
            return

        def describe() -> Description:
            subject, byte = names.locate(self.batch, access, position)
            write = f"the write at {timeline.site(writer).location} by {timeline.describe(writer)}"
            where = timeline.describe(stamp(0, wave, AccessMode.PLAIN))
            scope = self.batch.kernel.memory_model.device_scope
            rule = f"a flag between workgroups needs {scope} scope, and {narrow} has a narrower one"
            return f"{subject}\n{where}, byte {byte}: it may never see {write}\n{rule}", timeline.site(writer)

        earlier, waves = np.array([[writer]]), np.array([[wave]])
        if len(clocks.unordered(earlier, waves, clocks.floor(access), in_lds=False, were_reads=True, is_flag=True)):
            self.report.add(Kind.RACE, access.operation.site, 1, describe)

    def _write(self, access: Access) -> None:
        operation, clocks = access.operation, self._clocks
        time = clocks.timeline.tick(operation.site)
        mode = AccessMode.ATOMIC if operation.sync.device_wide else AccessMode.PLAIN
        old = access.gather()
        before, after = (map(bytes, to_rows(access, clocks.waves, x)) for x in (old, _written(access, old)))
        sent: dict[int, Message] = {}
        for (wave, position), was, becomes in dict.fromkeys(zip(self._lanes(access), before, after, strict=True)):
            flag = self._flag(access.storage, position, was)
            earlier = flag.message if isinstance(operation, Atomic) else None
            if wave not in sent:
                sent[wave] = clocks.message_from(wave)
            if operation in self._reads:
                self._observe(access, wave, position, flag)
            flag.views[clocks.group_of(wave)] = None if operation in self._reads else becomes
            if becomes != was:
                chained = earlier and Message({}, (sent[wave], earlier), earlier.chain, earlier.serial + 1)
                flag.message = chained or Message({}, (sent[wave],))
                flag.writer, flag.ends_at_cluster = stamp(time, wave, mode), operation.sync.ends_at_cluster

    def _flag(self, storage: Storage, position: int, value: bytes) -> Flag:
        """The flag at this position. In each launch it starts anew from `value`, but keeps its last message."""
        flag = self._flags[storage].setdefault(position, Flag())
        if flag.since < self._clocks.start:
            flag.since, flag.initial, flag.views = self._clocks.timeline.tick(), value, {}
        return flag


def _written(access: Access, old: Array) -> Array:
    """The bytes that each lane would leave, were it the first."""
    if isinstance(access.operation, Atomic):
        return reinterpret(access.operation.function(old.view(access.data[0].dtype), *access.data), np.uint8)
    return access.part_of(access.data[0])
