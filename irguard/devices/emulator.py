"""The emulator as a device. Launches wait in a queue, so that those on different streams run together."""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch

from irguard import frontends
from irguard.analysis.reach import overflows_by_parameter, reach_by_parameter
from irguard.card import placement, storage_index, virtual_cuda
from irguard.card.patching import patched
from irguard.card.recording import unobserved
from irguard.card.streams.callers import callers
from irguard.card.streams.order import Work
from irguard.card.streams.races import OldBytes, StreamRaces
from irguard.card.tape import Join, Tape, words
from irguard.devices import EMULATOR, launch_accesses
from irguard.devices.assumptions import AssumptionRun, Assumptions
from irguard.devices.base import Device
from irguard.devices.budget import Budget
from irguard.devices.options import DeviceOptions, TooLarge
from irguard.devices.tensor_memory import TensorMemory
from irguard.emulator import Machine, budgeted
from irguard.emulator.memory import pointees
from irguard.emulator.memory.footprint import Footprint
from irguard.emulator.progress import LaunchProgress
from irguard.frontends import session
from irguard.kernel.decoded import load_module
from irguard.model import (
    EMULATED,
    Call,
    Frame,
    Kind,
    Launch,
    LaunchError,
    Region,
    Resources,
    Target,
)
from irguard.model.coverage import Coverage
from irguard.model.reach import narrowest
from irguard.native.attempt import attempt_at
from irguard.sanitizers.all_checks import Sanitizers
from irguard.settings.waivers import Waiver
from irguard.vm import library

_MOST_SECONDS_IF_SAMPLED = 0.01


class Emulator(Device):
    kind = EMULATOR
    torch_device = "cpu"

    def __init__(self, target: Target, options: DeviceOptions | None = None) -> None:
        if target.arch not in EMULATED:
            raise ValueError(f"the emulator runs {', '.join(EMULATED)}, and not {target.arch}")
        super().__init__(target, options)
        checks = Sanitizers if self.options.sanitize else None
        self._machine = Machine(target, checks, resources=_resources_of, first_tier=attempt_at)
        self._tensors = self._machine.memory.tensors = TensorMemory()
        self.configure(self.options)
        self.streams = StreamRaces(self.report) if self.options.sanitize else None
        self._lock = threading.RLock()  # a thread must not go on while another runs what it queued
        self._queue: list[tuple[Launch, Work | None]] = []
        self._in_use: set[torch.UntypedStorage] = set()  # kept alive until the queue has run
        self._with_reach: set[tuple[str, Frame | None]] = set()

    def configure(self, options: DeviceOptions) -> None:
        """A trial of a test runs on the test's card, with options of its own. `sanitize` cannot change."""
        self.options, self.computes_results = options, not options.sampled
        self._machine.skips_loops, self._machine.start_order = options.skips_loops, options.start_order
        self._machine.has_native_rates = options.has_native_rates
        self._machine.take_coverage()
        if options.sample_budget is not None:
            self.streams = None  # a launch that is cut short does not say what it touched
        if options.start_order is not None:
            self._machine.launch_cache.forget()
        self._budget = Budget(options.budget or math.inf, options.counts_memory)
        self._assumptions = Assumptions(self.target, self._tensors, options)

    def open_log(self) -> None:
        """Earlier launches are not reused from here on, so that each log has its own findings."""
        super().open_log()
        self._machine.launch_cache.forget()
        self._assumptions.forget()
        if self.streams is not None:
            self.streams.synchronize()

    def allocate(self, size: int) -> torch.Tensor:
        return placement.lazy_bytes(size)

    def describe(self, region: Region) -> None:
        self._tensors.describe(region)

    def regions_of(self, call: Call) -> list[Region]:
        mappings = (self._tensors.find(storage.data_ptr()) for storage in self.storages_of(call))
        return [mapping.region for mapping in mappings if mapping is not None]

    def mark(self, address: int, size: int, *, initialized: bool) -> None:
        if size:
            self._machine.mark(address, size, initialized=initialized)

    def charge(self, work: str, seconds: float, size: int) -> None:
        if self.options.sampled:  # large operations are left out
            seconds, size = min(seconds, _MOST_SECONDS_IF_SAMPLED), 0
        if self.options.budget is not None:
            self._stop_for(self._budget.refusal_of_torch(work, seconds, size, self._spent))
            self.log.seconds += seconds
            self.log.peak_bytes = max(self.log.peak_bytes, size)

    def launch(self, call: Call) -> None:
        self._stop_for(self.log.too_large)
        self.options.before_call(call)
        launches = map(frontends.with_large_tensors, call.launches) if self.options.as_if_large else call.launches
        with self._lock:
            self._queue += [(launch, self._issue(launch)) for launch in launches]
            if self.options.is_eager and all(launch.stream == 0 for launch, _ in self._queue):
                self.flush()
            else:
                self._in_use |= self.storages_of(call)
        self.options.after_call(call)

    def storages_of(self, call: Call) -> set[torch.UntypedStorage]:
        """All that its launches can touch within bounds. Pointers that a kernel reads from memory can lead to any."""
        memory = self._machine.memory
        with contextlib.suppress(LaunchError):  # the run will raise it
            launches = [(self._machine.preview(launch).kernel, launch) for launch in call.launches]
            if pointees.accessible(launches, memory, pointees.accesses).is_everything:
                return set(placement.storages())
        return {storage for launch in call.launches for storage in _arguments(launch)}

    def wait_for(self, stream: int | None) -> None:
        self.flush(stream)

    def reads_what_it_writes(self, call: Call) -> bool:
        """If not, running it again changes nothing."""
        with contextlib.suppress(LaunchError):  # the run will raise it
            launches, memory = [(self._machine.preview(it).kernel, it) for it in call.launches], self._machine.memory
            read, written = (pointees.accessible(launches, memory, it) for it in (pointees.reads, pointees.writes))
            return written.is_everything or any(mapping in read for mapping in written)
        return False

    def flush(self, stream: int | None = None) -> None:
        with self._lock:
            if self._queue and any(stream in (None, launch.stream) for launch, _ in self._queue):
                self._run_queue()

    def _run_queue(self) -> None:
        queue, self._queue = self._queue, []
        one_by_one = self.options.estimates and len({launch.stream for launch, _ in queue}) == 1
        self._tensors.held = self._in_use
        try:
            for together in [[each] for each in queue] if one_by_one else [queue]:
                # In a sample, a later kernel may have a fault of its own.
                going_on = contextlib.suppress(*([] if self.options.sample_budget is None else [LaunchError]))
                with going_on, self._among_streams([(launch, work) for launch, work in together if work]):
                    self._run([launch for launch, _ in together])
        finally:
            self._tensors.held, self._in_use = None, set()

    def synchronize(self) -> None:
        self.flush()
        if self.streams is not None:
            self.streams.synchronize()
        # Again, in case the code caught the exception and fell back on something else.
        if self.fault is not None:
            raise self.fault
        self._stop_for(self.log.too_large)

    def settle(self) -> None:
        with unobserved(), contextlib.suppress(LaunchError, TooLarge):
            self.flush()

    def replay(self, tape: Tape) -> None:
        # The call that wrote the tape was checked for races between streams. The tape lacks the host's own waits.
        with patched(self, streams=None):
            for step in tape.steps:
                if isinstance(step, Call):
                    self.launch(step)
                elif isinstance(step, Join):
                    self.flush()
                else:
                    self.flush(step.stream)
                    step.play()
                    for written in step.written:
                        self.mark(*written.span, initialized=True)
            self.flush()
        self.synchronize()

    @property
    def _spent(self) -> float:
        return 0 if self.options.budget_is_per_launch else self.log.seconds

    def _issue(self, launch: Launch) -> Work | None:
        if self.streams is None:
            return None
        work = self.streams.order.issue(launch.stream, f"`{launch.kernel}`", callers())
        for storage in _arguments(launch):
            self.streams.note_use(storage, work)  # now, as the tensor may be freed before the launch runs
        return work

    @contextlib.contextmanager
    def _among_streams(self, issued: Sequence[tuple[Launch, Work]]) -> Iterator[None]:
        """Around a run of these launches: checks what they touched against the other work of the card."""
        machine, streams = self._machine, self.streams
        footprints: list[Footprint] = []
        machine.footprints = None if streams is None else footprints
        machine.marks_every_read = streams is not None and virtual_cuda.has_side_streams()
        kernels, old = [], OldBytes()
        if streams is not None:
            with contextlib.suppress(LaunchError):  # the run will raise it
                kernels = [machine.kernel_of(launch) for launch, _ in issued]
            for (launch, work), kernel in zip(issued, kernels, strict=False):
                old |= streams.old_bytes(work, launch_accesses.written_arguments(launch, kernel, machine.memory))
        yield
        if streams is not None:
            touched = zip(issued, kernels, footprints, strict=True)
            accesses = [
                (work, launch_accesses.accesses_of(launch, kernel, footprint, machine.memory))
                for (launch, work), kernel, footprint in touched
            ]
            streams.note(accesses, old)

    def _stop_for(self, reason: str | None) -> None:
        if reason is not None:
            self.log.too_large = self.log.too_large or reason
            raise self.options.too_large(self.log.too_large)

    def _run(self, launches: Sequence[Launch]) -> None:
        options, log, spent = self.options, self.log, self._spent
        with session.unwatched():  # no result depends on the files that its build reads
            library.build()
        store = None if options.sanitize or options.notes_coverage else session.by_content()
        self._machine.launch_cache.store = store and replace(store, prefix=f"{store.prefix}{self.target} ")
        for launch in launches:
            if options.waivers:
                log.reached |= _reached(launch.program.annotated_ir, options.waivers)
            if options.notes_reach:
                self._note_reach(launch)
        self._machine.progress = LaunchProgress(options.on_progress)
        assumed = AssumptionRun(budgeted.RunCost([]))
        if options.sanitize and options.sample_budget is None:
            assumed = self._assumptions.test(launches, self._budget.seconds - spent)
        try:
            if options.budget is None:
                cost = budgeted.RunCost(self._machine.run(launches, options.sampled, cores=session.cores()))
            elif options.sample_budget is not None:
                self._stop_for("the samples have used up the budget" if spent > options.budget else None)
                cost = budgeted.run_until(self._machine, launches, options.sample_budget, sampled=True)
                if cost.excess is not None:
                    cost, log.cut_short = budgeted.RunCost(cost.findings, options.sample_budget), log.cut_short + 1
            elif options.estimates:
                cost = budgeted.run_within(self._machine, launches, options.budget - spent, session.cores())
            else:
                left, cores = options.budget - spent, session.cores()
                cost = budgeted.run_until(self._machine, launches, left, sampled=options.sampled, cores=cores)
            if assumed.error is not None and cost.excess is None:
                raise LaunchError(assumed.error.finding, tuple(cost.findings))
        except LaunchError as error:
            error.earlier = (*assumed.cost.findings, *error.earlier)
            self.report_fault(error)
            raise
        finally:
            if options.notes_coverage:
                log.coverage = Coverage.of([log.coverage, self._machine.take_coverage()])
        if cost.excess is None:
            log.seconds += cost.seconds + assumed.cost.seconds
            log.launches += len(launches)
            log.repeats += cost.is_repeat
        elif cost.excess.open_ended:
            options.on_open_ended(cost.excess.open_ended)
        self.report([*assumed.cost.findings, *cost.findings])
        if options.sanitize and not cost.is_repeat:
            wrapped = {it.access for it in cost.findings if it.kind is Kind.OFFSET_OVERFLOW}
            self.report(it for launch in launches for it in overflows_by_parameter(launch) if it.access not in wrapped)
        for each in (cost, assumed.cost):
            self._stop_for(self._budget.refusal_of_launch(launches[0], each, spent))

    def _note_reach(self, launch: Launch) -> None:
        """Of a kernel's first launch only, since Triton has to compile it once more."""
        if (kernel := (launch.kernel, _first_frame(launch.program.annotated_ir))) not in self._with_reach:
            self._with_reach.add(kernel)
            found = reach_by_parameter(frontends.with_large_tensors(launch))
            self.log.reach[launch.kernel] = narrowest([*self.log.reach.get(launch.kernel, {}).items(), *found.items()])


def _arguments(launch: Launch) -> Iterator[torch.UntypedStorage]:
    addresses = (word for arg in launch.args if len(arg) >= 8 for word in words(arg))
    return (storage for storage in map(storage_index.reachable, addresses) if storage is not None)


@functools.lru_cache(maxsize=64)
def _reached(ir: str, waivers: tuple[Waiver, ...]) -> set[Waiver]:
    frames = load_module(ir).source_frames()
    return {waiver for waiver in waivers if waiver.has_run(frames)}


@functools.lru_cache(maxsize=64)
def _first_frame(ir: str) -> Frame | None:
    return min(load_module(ir).source_frames(), default=None)


def _resources_of(launch: Launch) -> Resources:
    return frontends.machine_code(launch.program).kernels[launch.kernel]
