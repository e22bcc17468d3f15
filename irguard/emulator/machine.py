"""The emulated GPU: its memory, its streams, and the sanitizers that watch them."""

import contextlib
import math
from collections import Counter, deque
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import NoReturn, Protocol

import numpy as np

from irguard.analysis.loop_skipping import load_with_skipped_loops
from irguard.emulator import printing
from irguard.emulator.cost_model import NATIVE_LAUNCH_SECONDS, RERUN_COST, Meter, OverAllowance
from irguard.emulator.coverage import Paths
from irguard.emulator.endless.watch import watch_loops
from irguard.emulator.execution.batch import Batch
from irguard.emulator.execution.dispatch import Dispatch, Watch
from irguard.emulator.first_tier import Attempt, Conditions, FirstTier
from irguard.emulator.launch_cache import LaunchCache
from irguard.emulator.legality import admitted
from irguard.emulator.memory import pointees, storage
from irguard.emulator.memory.footprint import Footprint, footprint_in
from irguard.emulator.memory.journal import SMALL_PAGE_BYTES, Journal
from irguard.emulator.memory.storage import GlobalMemory
from irguard.emulator.memory.written import WrittenBytes
from irguard.emulator.parallel import ParallelRun
from irguard.emulator.progress import LaunchProgress
from irguard.ir import Variable, types
from irguard.ir.model import initial_bytes
from irguard.kernel.arrays import Array
from irguard.kernel.decoded import Kernel, load_kernel
from irguard.model import Finding, Kind, Launch, LaunchError, Program, Region, Resources, Target, Unsupported
from irguard.model.coverage import Coverage

STEP_BUDGET = 5_000_000
"""The operations that one batch of workgroups may take."""
IDLE_POLLS = 10_000
"""How often waves may poll, while nothing changes anywhere, before that is a deadlock."""
_IDLE_POLLS_IF_UNBOUNDED = 16
"""The same where no loop can give up by itself, so that more polls would show nothing new."""
_RERUN_COST_IF_STOPPED = 2
"""For the seconds, if the run used them up. The rerun need only get as far, and will use up its own."""

Rerun = Callable[[Sequence[Launch], Watch], None]
"""Runs other code in place of each launch of a run. Only that `Watch` sees it, and no budget is charged."""


class Checks(Protocol):
    """What watches one run of a machine: the sanitizers."""

    def watch(self, batch: Batch) -> None: ...

    def findings(self) -> list[Finding]: ...

    @property
    def is_clean(self) -> bool:
        """Nothing has been found so far, and no second pass is needed."""

    def confirm(self, rerun: Rerun, error: LaunchError | None) -> LaunchError | None:
        """After the first pass, settle what it only suspected. From the error that ended it, gives the one to raise."""

    def rewind(self) -> bool:
        """If the run needs a second pass, put memory back as it was and return True."""


MakeChecks = Callable[[Sequence[tuple[Kernel, Launch]], GlobalMemory, WrittenBytes, bool], Checks]
"""Takes the launches, the memory, its written bytes, and whether the run is sampled."""


class Machine:
    """It remembers which bytes have been written from one `run` to the next."""

    def __init__(
        self,
        target: Target,
        checks: MakeChecks | None = None,
        *,
        step_budget: int = STEP_BUDGET,
        resources: Callable[[Launch], Resources] | None = None,
        shortcuts: bool = True,
        skips_loops: bool = False,
        start_order: int | None = None,
        first_tier: FirstTier | None = None,
    ) -> None:
        """`resources` says what a launch's machine code takes. Without it, registers never limit residency.

        `shortcuts` change no result and no finding. They can be turned off so that a test can show it.
        """
        # Once glibc has freed a block this large, it stops handing smaller ones back to the system, and so faulting
        # in each temporary array anew. That can take two thirds of a launch's time.
        np.empty(31 << 20, np.uint8)
        self.target = target
        self.step_budget = step_budget
        self.memory = GlobalMemory()
        self._checks = checks
        self._first_tier = first_tier
        self.has_native_rates = True
        self._resources = resources
        self._shortcuts = shortcuts
        self.skips_loops = skips_loops
        self.start_order = start_order
        self._written = WrittenBytes()
        self._paths = Paths()
        self._dispatches: Counter[int] = Counter()
        self._variables: dict[tuple[Program, str], Array] = {}
        self.launch_cache = LaunchCache(self.memory, self._written)
        self.progress = LaunchProgress()
        self.footprints: list[Footprint] | None = None
        """While it is a list, each launch that finishes adds its own."""
        self.marks_every_read = False
        """Otherwise a footprint says only whether a tensor that the kernel cannot write was read. That is faster."""

    def map(self, region: Region) -> None:
        self.memory.map(region)

    def mark(self, address: int, size: int, *, initialized: bool) -> None:
        """The host wrote data to these bytes, or poison."""
        if mapping := self.memory.find(address):
            self._written.mark(mapping, address, address + size, initialized=initialized)

    def take_coverage(self) -> Coverage:
        """Of the kernels that have run since the last call."""
        return self._paths.drain()

    def run(
        self,
        launches: Sequence[Launch],
        sampled: bool = False,
        meter: Meter | None = None,
        journal: Journal | None = None,
        cores: int = 1,
        begun: Attempt | None = None,
    ) -> list[Finding]:
        """Finish the launches: in order within a stream, and concurrently across streams.

        `begun` is an attempt at the only launch.
        """
        numbered = [(admitted(launch, self.target), self.number(launch)) for launch in launches]
        dispatches = [self._dispatch(*each, sampled) for each in numbered]
        proved = 0
        if not sampled and len({launch.stream for launch in launches}) == 1:
            for place, dispatch in enumerate(dispatches):
                attempt = begun or self.attempt(dispatch)
                dispatch.prices = attempt.prices if attempt else None
                if attempt and meter and self.has_native_rates:
                    meter.spent += NATIVE_LAUNCH_SECONDS
                if attempt and proved == place:
                    proved += self._prove_clean(attempt, dispatch, meter, journal, cores)
        if proved == len(dispatches):
            return []
        return self._interpret(dispatches[proved:], numbered[proved:], meter, journal, cores)

    @property
    def conditions(self) -> Conditions:
        sanitizes = self._checks is not None
        return Conditions(
            self._written, sanitizes, self._reads_to_mark, self.step_budget, self.has_native_rates, self.preview
        )

    def attempt(self, dispatch: Dispatch) -> Attempt | None:
        """If the first tier takes the launch."""
        attempt = self._first_tier(dispatch, self.conditions) if self._first_tier else None
        return None if isinstance(attempt, str) else attempt

    def _prove_clean(
        self, attempt: Attempt, dispatch: Dispatch, meter: Meter | None, given: Journal | None, cores: int
    ) -> bool:
        allowance = meter.allowance - meter.spent if meter else math.inf
        attempt.finish(allowance, cores, partial(self.progress.report, "at", meter, dispatch.launch))
        if meter and attempt.is_over_allowance and self.has_native_rates:
            meter.stop()  # the interpreter would take many times the allowance to get as far
        if attempt.may_never_end:
            dispatch.prices = None
        if attempt.suspicion:
            return False
        if meter:
            meter.spent += attempt.seconds
        journal = self._journal(dispatch, given)
        self._paths.taken.setdefault(dispatch.kernel, set()).update(attempt.commit(journal))
        if self.footprints is not None and journal:
            self.footprints.append(footprint_in(journal))
        return True

    def _interpret(
        self,
        dispatches: Sequence[Dispatch],
        numbered: Sequence[tuple[Launch, int]],
        meter: Meter | None,
        journal: Journal | None,
        cores: int,
    ) -> list[Finding]:
        launches, sampled = [dispatch.launch for dispatch in dispatches], dispatches[0].is_sampled
        kernels = [(dispatch.kernel, dispatch.launch) for dispatch in dispatches]
        checks = self._checks(kernels, self.memory, self._written, sampled) if self._checks else None
        if meter and checks:
            meter.is_clean = lambda: checks.is_clean
        watchers = [each.watch for each in (self._paths, checks, meter) if each]
        watchers.append(partial(self.progress.watch, "sampling at" if sampled else "at", meter))
        if not sampled and any(printing.prints(launch.program) for launch in launches):
            watchers.append(printing.watch)
            cores = 1  # the work of a fork may be done again
        journals = {dispatch: self._journal(dispatch, journal) for dispatch in dispatches}
        error = None
        try:
            if cores > 1 and len(launches) == 1 and not sampled:
                (dispatch,) = dispatches
                finish = partial(self._finish_share, dispatch, watchers)
                spent = meter or Meter(math.inf)
                parallel = ParallelRun(dispatch, finish, self._written, self._paths, spent, journals[dispatch])
                parallel.run(cores, is_clean=lambda: not checks or checks.is_clean)
            self._finish({dispatch: [each] for dispatch, each in journals.items()}, watchers)
        except LaunchError as first:
            error = first
        is_over_allowance = isinstance(error, OverAllowance)
        if checks:
            error = checks.confirm(partial(self._rerun, [number for _, number in numbered], sampled, meter), error)
        if checks and not is_over_allowance and checks.rewind():
            again = meter and Meter(meter.allowance + meter.discount)
            watchers = [each.watch for each in (self._paths, checks, again) if each]
            watchers.append(partial(self.progress.watch, "in a second pass for races, at", again))
            try:
                self._finish({self._dispatch(*each, sampled): () for each in numbered}, watchers)
            except LaunchError as second:
                error = error or second
        findings = checks.findings() if checks else []
        if error:
            error.earlier = tuple(findings)
            raise error
        if self.footprints is not None:
            self.footprints += map(footprint_in, filter(None, journals.values()))
        return findings

    @contextlib.contextmanager
    def rehearsing(self) -> Iterator[Journal]:
        """A run in this block that is given the journal leaves nothing behind but coverage."""
        kept = self._written, self._dispatches, self.footprints
        self._written, self._dispatches, self.footprints = WrittenBytes(), self._dispatches.copy(), None
        journal = Journal(undoable=self.memory, undo_page_bytes=SMALL_PAGE_BYTES)
        try:
            yield journal
        finally:
            journal.undo()
            self._written, self._dispatches, self.footprints = kept

    def kernel_of(self, launch: Launch) -> Kernel:
        load = load_with_skipped_loops if self.skips_loops else load_kernel
        return load(launch.program.annotated_ir, launch.kernel, self.target, self._shortcuts)

    def preview(self, launch: Launch) -> Dispatch:
        """The dispatch that the launch would get next. It does not count as a launch."""
        return self._dispatch(admitted(launch, self.target), self._dispatches[launch.stream] + 1, False)

    def _rerun(
        self, numbers: Sequence[int], sampled: bool, meter: Meter | None, launches: Sequence[Launch], watch: Watch
    ) -> None:
        factor = _RERUN_COST_IF_STOPPED if meter and meter.spent > meter.allowance else RERUN_COST
        again = meter and Meter(factor * (meter.allowance + meter.discount))
        watchers: list[Watch] = [watch, partial(self.progress.watch, "confirming a wrap, at", again)]
        if again:
            watchers.append(again.watch)
        dispatches = [self._dispatch(*each, sampled) for each in zip(launches, numbers, strict=True)]
        self._finish(dict.fromkeys(dispatches, ()), watchers, step_factor=RERUN_COST)

    def _journal(self, dispatch: Dispatch, given: Journal | None) -> Journal | None:
        if self.footprints is None:
            return given
        journal = given or Journal(marks_writes=True)
        journal.marks_reads_of = self._reads_to_mark(dispatch)
        return journal

    def _reads_to_mark(self, dispatch: Dispatch) -> Container[storage.Mapping]:
        if self.marks_every_read:
            return self.memory
        return pointees.accessible([(dispatch.kernel, dispatch.launch)], self.memory, pointees.writes)

    def _finish_share(self, dispatch: Dispatch, watchers: Sequence[Watch], journals: Sequence[Journal | None]) -> None:
        self._finish({dispatch: journals}, watchers)

    def _finish(
        self, journals: Mapping[Dispatch, Sequence[Journal | None]], watchers: Sequence[Watch], step_factor: int = 1
    ) -> None:
        dispatches = list(journals)
        watchers = [*watchers, partial(watch_loops, dispatches)]
        # Journals come first, since the sanitizers mark bytes as written, and drop the accesses that are in no tensor.
        watched: dict[Dispatch, list[Watch]] = {
            dispatch: [*(methodcaller("attach", journal) for journal in own if journal), *watchers]
            for dispatch, own in journals.items()
        }
        by_stream: dict[int, deque[Dispatch]] = {}
        for dispatch in dispatches:
            if not dispatch.is_finished:
                by_stream.setdefault(dispatch.launch.stream, deque()).append(dispatch)
        idle = 0
        while streams := [stream for stream in by_stream.values() if stream]:
            version = self.memory.version
            progress = [self._advance(stream, watched, step_factor * self.step_budget) for stream in streams]
            if any(progress) or self.memory.version != version:
                idle = 0
                continue
            widened = [stream[0].widen() for stream in streams]
            idle += not any(widened)
            waiting = [lane_group for stream in streams for batch in stream[0].resident for lane_group in batch.waiting]
            is_unbounded = all(lane_group.block.is_unbounded for lane_group in waiting if lane_group.parked)
            if idle >= (_IDLE_POLLS_IF_UNBOUNDED if is_unbounded else IDLE_POLLS):
                _deadlock(streams[0][0], idle)

    def _advance(self, stream: deque[Dispatch], watched: Mapping[Dispatch, Sequence[Watch]], step_budget: int) -> bool:
        progressed = False
        while stream:
            progressed |= stream[0].advance(step_budget, watched[stream[0]])
            if not stream[0].is_finished:
                break
            stream.popleft()
        return progressed

    def number(self, launch: Launch) -> int:
        """Count a launch on its stream, which gives its dispatch id."""
        self._dispatches[launch.stream] += 1
        return self._dispatches[launch.stream]

    def _dispatch(self, launch: Launch, identifier: int, sampled: bool) -> Dispatch:
        kernel = self.kernel_of(launch)
        symbols = self._symbols(launch, kernel)
        return Dispatch(
            launch,
            kernel,
            identifier,
            self.target,
            self.memory,
            symbols,
            sampled=sampled,
            shortcuts=self._shortcuts,
            resources=self._resources,
            start_order=self.start_order,
        )

    def _symbols(self, launch: Launch, kernel: Kernel) -> dict[str, int]:
        program, given = launch.program, dict(launch.variables)
        outside_lds = [it for it in kernel.variables if it.space != types.LDS and it.name not in given]
        for variable in outside_lds:
            if (program, variable.name) not in self._variables:
                self._variables[program, variable.name] = self._allocate(variable)
        return given | {it.name: self._variables[program, it.name].ctypes.data for it in outside_lds}

    def _allocate(self, variable: Variable) -> Array:
        if variable.initializer is None:
            raise Unsupported(f"@{variable.name}", reason="a global variable that another module defines")
        try:
            data = np.frombuffer(initial_bytes(variable.initializer, variable.type), np.uint8)
        except ValueError as error:
            raise Unsupported(f"@{variable.name}", reason=str(error)) from error
        padded = np.empty(len(data) + 256, np.uint8)
        aligned = padded[-padded.ctypes.data % 256 :][: len(data)]
        aligned[:] = data
        start = aligned.ctypes.data
        self.map(Region(f"@{variable.name}", str(variable.type), start, len(data), start, start + len(data)))
        return aligned


def _deadlock(dispatch: Dispatch, polls: int) -> NoReturn:
    batch = dispatch.resident[0]
    lane_group = next((lane_group for lane_group in batch.waiting if lane_group.parked), batch.waiting[0])
    context = batch.context
    context.operation = lane_group.block.barrier or lane_group.block.branch
    lines = [
        f"`{dispatch.launch.kernel}` spins, and nothing will end the wait",
        f"{context.describe(*context.first(lane_group.mask))}: memory did not change during {polls} polls",
    ]
    if lane_group.block.barrier and lane_group.block.barrier.is_for_cluster:
        lines[:] = [f"`{dispatch.launch.kernel}` waits at a cluster barrier that some workgroup never signals"]
    at_phases = [each for each in batch.waiting if each.block.barrier and each.block.barrier.is_for_phase]
    if at_phases and not lane_group.parked:
        context.operation, (group, wave, _) = (
            at_phases[0].block.barrier or context.operation,
            context.first(at_phases[0].mask),
        )
        lines[:] = [
            f"`{dispatch.launch.kernel}` waits for a barrier's phase that never ends",
            f"{context.describe(group, wave)}: {batch.phases.describe_wait(group, wave)}",
        ]
    if lane_group.block.barrier and lane_group.block.barrier.is_named:
        lines[:] = [f"`{dispatch.launch.kernel}` waits at a named barrier that too few waves signal"]
    if dispatch.unstarted:
        lines.append(f"{dispatch.unstarted} more workgroups cannot start, since the waiting ones fill the card")
    context.fail(Kind.DEADLOCK, "\n".join(lines))
