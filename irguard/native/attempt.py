"""One launch on the native engine. Its writes are held back, and reach memory only if all of it has proved clean."""

import ctypes
import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np

from irguard import frontends
from irguard.emulator.cost_model import MOST_NATIVE_STEPS, RERUN_COST, interpreter_prices
from irguard.emulator.execution.dispatch import Dispatch
from irguard.emulator.first_tier import Conditions
from irguard.emulator.memory.journal import Journal
from irguard.emulator.memory.storage import overlap
from irguard.kernel.arrays import Array
from irguard.kernel.graph import Edge
from irguard.model import LaunchError
from irguard.model.byte_runs import ByteRuns
from irguard.native.assembler import Lacking
from irguard.native.binding import Binding, TensorUse, tensor_uses
from irguard.native.bytecode import Bytecode, bytecode_of
from irguard.sanitizers.overflow.wraps import has_wrapping_constants
from irguard.sanitizers.sentinels import FAR, sentinel_selects
from irguard.vm import library
from irguard.vm.structures import MOST_LANES, WorkerFields

_TICKS_PER_SECOND = 1e12
_NO_LIMIT = 2**62
_SECONDS_IN_A_TURN = 0.2
"""Between turns, Python can report progress and take Ctrl-C."""
_LEAST_SECONDS_FOR_A_THREAD = 0.01


def attempt_at(dispatch: Dispatch, conditions: Conditions) -> "NativeAttempt | str":
    """Or why the engine does not take it. That does not depend on the machine."""
    attempt, launch = _attempt_at(dispatch, conditions), dispatch.launch
    if isinstance(attempt, str) or not conditions.sanitizes:
        return attempt
    if frontends.is_optimised(launch.program) and has_wrapping_constants(dispatch.kernel):
        try:
            source = _attempt_at(conditions.preview(frontends.before_optimiser(launch)), conditions)
        except LaunchError as error:
            source = error.finding.headline
        if isinstance(source, str):
            return f"before the optimiser, {source}"
        attempt.before_optimiser = source
    return attempt


def _attempt_at(dispatch: Dispatch, conditions: Conditions) -> "NativeAttempt | str":
    launch, kernel = dispatch.launch, dispatch.kernel
    if math.prod(launch.cluster_size) > 1 or math.prod(launch.block) > MOST_LANES or max(launch.grid) >= 2**31:
        return "a grid of this form"
    if isinstance(bytecode := bytecode_of(kernel, dispatch.target), Lacking):
        return f"it lacks {bytecode}"
    uses = tensor_uses(bytecode, dispatch)
    if any(use.mapping.region.size > FAR for use in uses) and sentinel_selects(kernel):
        return "a sentinel that may be in range"
    if overlap([use.mapping for use in uses]):
        return "tensors that overlap"
    return NativeAttempt(dispatch, conditions, bytecode, uses)


class NativeAttempt:
    """`Attempt` in emulator/first_tier.py says what each method does."""

    def __init__(self, dispatch: Dispatch, conditions: Conditions, bytecode: Bytecode, uses: list[TensorUse]) -> None:
        self._dispatch, self._conditions, self._uses = dispatch, conditions, uses
        own = bytecode.rates[:, 0] + dispatch.lanes_per_group * bytecode.rates[:, 1]
        seconds = own if conditions.has_native_rates else np.array(interpreter_prices(dispatch))
        costs = np.ceil(seconds * _TICKS_PER_SECOND).astype(np.int64)
        self.prices = (costs / _TICKS_PER_SECOND).tolist()
        self.suspicion, self.is_over_allowance = "", False
        self.before_optimiser: NativeAttempt | None = None
        """If the optimiser's constants may hide a wrap, this must be clean too. Its results are dropped."""
        self._workers: list[int] = []
        self._has_finished = False
        self._probed = np.empty(0, np.int64)
        build = library.build()
        if build.library is None:
            self.suspicion = build.why_not
            return
        self._vm = build.library
        written = conditions.written if conditions.sanitizes else None
        steps = min(conditions.step_budget, MOST_NATIVE_STEPS)
        try:
            self._binding = Binding(
                self._vm, bytecode, dispatch, uses, written, costs, steps, conditions.reads_to_mark(dispatch)
            )
        except LaunchError as error:
            self.suspicion = error.finding.headline
            return
        weakref.finalize(self, _free, self._vm, self._workers, self._binding).atexit = False

    @property
    def may_never_end(self) -> bool:
        return self.suspicion == "a workgroup takes very long"  # in the words of vm/control.c

    @property
    def seconds(self) -> float:
        return sum(int(each.cost) for each in self._fields) / _TICKS_PER_SECOND

    @property
    def _fields(self) -> list[WorkerFields]:
        return [WorkerFields.from_address(worker) for worker in self._workers]

    def probe(self, group_ids: Array, allowance: float) -> None:
        self._probed = np.ravel_multi_index(tuple(group_ids.T), self._dispatch.launch.grid, order="F")
        if not self.suspicion:
            self._run([self._probed], allowance)

    def finish(self, allowance: float, cores: int, report: Callable[[int, float], None]) -> None:
        if self._has_finished:
            return
        self._has_finished = True
        if self.is_over_allowance:  # the probe's, which stopped inside a workgroup
            self._probed, self.suspicion, self.is_over_allowance = self._probed[:0], "", False
            _free(self._vm, self._workers, self._binding)
        groups, done, count = math.prod(self._dispatch.launch.grid), 0, 1
        each, threads = sum(self.prices), 1
        while done < groups and not self.suspicion:
            if done or len(self._probed) or not self._dispatch.kernel.loops:
                each = self.seconds / sum(it.finished_groups for it in self._fields) if self._workers else each
                threads = max(min(cores, int((groups - done) * each / _LEAST_SECONDS_FOR_A_THREAD)), 1)
                count = threads * max(int(_SECONDS_IN_A_TURN / each), 1)
            places = np.arange(done, done := min(done + count, groups))
            self._run(np.array_split(np.setdiff1d(places, self._probed, assume_unique=True), threads), allowance)
            report(done - 1, self.seconds)
        for pair in combinations(self._workers, 2):
            self.suspicion = self.suspicion or (self._vm.vm_compare(*pair) or b"").decode()
        if (source := self.before_optimiser) and not self.suspicion:
            source.finish(RERUN_COST * allowance, cores, lambda place, _: report(place, self.seconds))
            self.suspicion = source.suspicion and f"before the optimiser, {source.suspicion}"
        self.before_optimiser = None

    def _run(self, shares: Sequence[Array], allowance: float) -> None:
        while len(self._workers) < len(shares):
            if not (worker := self._vm.vm_new(ctypes.byref(self._binding.fields))):
                self.suspicion = "too little memory"
                return
            self._workers.append(worker)
        limit = int(min(allowance * _TICKS_PER_SECOND, _NO_LIMIT))

        def run(worker: int, places: Array) -> bytes | None:
            suspicion: bytes | None = self._vm.vm_run(worker, places.ctypes.data, len(places), limit)
            return suspicion

        if len(shares) == 1:
            results = [run(self._workers[0], shares[0])]
        else:
            with ThreadPoolExecutor(len(shares)) as threads:
                results = list(threads.map(run, self._workers, shares))
        self.suspicion = next(filter(None, results), b"").decode()
        if self.seconds > allowance or any(each.cost > limit for each in self._fields):
            self.suspicion, self.is_over_allowance = "it costs more than it is allowed", True

    def commit(self, journal: Journal | None) -> set[Edge]:
        fields = self._fields
        assert not self.suspicion and sum(each.finished_groups for each in fields) == math.prod(
            self._dispatch.launch.grid
        )
        for place, use in enumerate(self._uses):
            mapping, written = use.mapping, self._conditions.written
            if journal and any(each.tensors_read[place] for each in fields):
                journal.note_read(mapping)
                if mapping in journal.marks_reads_of:
                    journal.note_runs(mapping, ByteRuns.union(self._runs(place, were_read=True)), writes=False)
            if not use.is_written or not (runs := ByteRuns.union(self._runs(place, were_read=False))):
                continue
            if journal:
                journal.note_runs(mapping, runs, writes=True)
            written.record_runs(mapping, runs)
            for worker in self._workers:
                self._vm.vm_commit(worker, place)
        edges = self._dispatch.kernel.edges
        taken = {edge for each in fields for edge, it in zip(edges, each.edges_taken[: len(edges)], strict=True) if it}
        _free(self._vm, self._workers, self._binding)
        return taken

    def _runs(self, tensor: int, *, were_read: bool) -> Iterator[ByteRuns]:
        for worker in self._workers:
            runs = np.empty((64, 2), np.int64)
            while (count := self._vm.vm_runs(worker, tensor, were_read, runs.ctypes.data, len(runs))) > len(runs):
                runs = np.empty((count, 2), np.int64)
            yield ByteRuns(runs[:count, 0], runs[:count, 1])


def _free(vm: ctypes.CDLL, workers: list[int], binding: Binding) -> None:
    """The workers point into the binding, which must last until now."""
    while workers:
        vm.vm_free(workers.pop())
