"""The emulator as a device. Launches wait in a queue, so that those on different streams run together."""

import contextlib
import functools
import math
import weakref
from collections.abc import Sequence

import torch

from irguard import frontends
from irguard.analysis.reach import reach_by_parameter
from irguard.card import virtual
from irguard.card.recording import unobserved
from irguard.card.tape import Join, Tape
from irguard.devices import EMULATOR
from irguard.devices.base import Device
from irguard.devices.budget import Budget
from irguard.devices.options import DeviceOptions, TooLarge
from irguard.emulator import Machine, budgeted
from irguard.frontends.protocol import CodegenError
from irguard.kernel.decoded import load_module
from irguard.model import TARGETS, Call, Frame, Launch, LaunchError, MachineCode, Program, Region, Resources, Target
from irguard.model.coverage import Coverage
from irguard.model.reach import narrowest
from irguard.sanitizers.all_checks import Sanitizers
from irguard.settings.waivers import Waiver


class Emulator(Device):
    kind = EMULATOR
    torch_device = "cpu"

    def __init__(self, target: Target, options: DeviceOptions | None = None) -> None:
        if target.is_nvidia:
            raise ValueError(f"the emulator runs AMD's architectures ({', '.join(TARGETS)}), and not {target.arch}")
        super().__init__(target, options)
        self.computes_results = not self.options.sampled
        checks = Sanitizers if self.options.sanitize else None
        self._machine = Machine(target, checks, resources=_resources_of, skips_loops=self.options.skips_loops)
        self._budget = Budget(self.options.budget or math.inf)
        self._mapped: dict[int, tuple[weakref.ref[torch.UntypedStorage], Region]] = {}
        self._queue: list[Launch] = []
        self._in_use: list[torch.UntypedStorage] = []  # kept alive until the queue has run
        self._with_reach: set[tuple[str, Frame | None]] = set()

    def open_log(self) -> None:
        """Earlier launches are not reused from here on, so that each log has its own findings."""
        super().open_log()
        self._machine.launch_cache.forget()

    def allocate(self, size: int) -> torch.Tensor:
        return virtual.lazy_bytes(size)

    def describe(self, region: Region) -> None:
        self._map_live_storages(region)

    def mark(self, address: int, size: int, *, initialized: bool) -> None:
        # Memory counts as written when it is mapped, and a region whose tensor has gone is unmapped before any launch.
        if not initialized:
            self._map_live_storages()
        if size:
            self._machine.mark(address, size, initialized=initialized)

    def charge(self, work: str, seconds: float, size: int) -> None:
        if self.options.budget is not None:
            self._stop_for(self._budget.refusal_of_torch(work, seconds, size, self._spent))
            self.log.seconds += seconds
            self.log.peak_bytes = max(self.log.peak_bytes, size)

    def launch(self, call: Call) -> None:
        self._stop_for(self.log.too_large)
        self.options.before_call(call)
        self._in_use += self._map_live_storages()
        self._queue += call.launches
        if self.options.is_eager and all(launch.stream == 0 for launch in self._queue):
            self.flush()
        self.options.after_call(call)

    def flush(self, stream: int | None = None) -> None:
        if not self._queue or all(stream not in (None, launch.stream) for launch in self._queue):
            return
        launches, self._queue = self._queue, []
        one_by_one = self.options.estimates and len({launch.stream for launch in launches}) == 1
        try:
            for together in [[launch] for launch in launches] if one_by_one else [launches]:
                self._run(together)
        finally:
            self._in_use = []

    def synchronize(self) -> None:
        self.flush()
        # Again, in case the code caught the exception and fell back on something else.
        if self.fault is not None:
            raise self.fault
        self._stop_for(self.log.too_large)

    def settle(self) -> None:
        with unobserved(), contextlib.suppress(LaunchError, TooLarge):
            self.flush()

    def replay(self, tape: Tape) -> None:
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
        self.synchronize()

    @property
    def _spent(self) -> float:
        return 0 if self.options.budget_is_per_launch else self.log.seconds

    def _stop_for(self, reason: str | None) -> None:
        if reason is not None:
            self.log.too_large = self.log.too_large or reason
            raise self.options.too_large(self.log.too_large)

    def _run(self, launches: Sequence[Launch]) -> None:
        options, log, spent = self.options, self.log, self._spent
        for launch in launches:
            if options.waivers:
                log.reached |= _reached(launch.program, options.waivers)
            if options.notes_reach:
                self._note_reach(launch)
        try:
            if options.budget is None:
                cost = budgeted.RunCost(self._machine.run(launches, options.sampled))
            elif options.estimates:
                cost = budgeted.run_within(self._machine, launches, options.budget - spent, options.cores)
            else:
                cost = budgeted.run_until(self._machine, launches, options.budget - spent, sampled=options.sampled)
        except LaunchError as error:
            self.report_fault(error)
            raise
        finally:
            if options.notes_coverage:
                log.coverage = Coverage.of([log.coverage, self._machine.take_coverage()])
        if cost.excess is None:
            log.seconds += cost.seconds
            log.launches += len(launches)
            log.repeats += cost.is_repeat
        self.report(cost.findings)
        self._stop_for(self._budget.refusal_of_launch(launches[0], cost, spent))

    def _note_reach(self, launch: Launch) -> None:
        """Of a kernel's first launch only, since Triton has to compile it once more."""
        if (kernel := (launch.kernel, _first_frame(launch.program))) not in self._with_reach:
            self._with_reach.add(kernel)
            found = reach_by_parameter(frontends.with_large_tensors(launch))
            self.log.reach[launch.kernel] = narrowest([*self.log.reach.get(launch.kernel, {}).items(), *found.items()])

    def _map_live_storages(self, described: Region | None = None) -> list[torch.UntypedStorage]:
        """Make the machine's memory exactly that of the device tensors now alive."""
        live = {storage.data_ptr(): storage for storage in virtual.storages() if storage.nbytes()}
        for address, (storage, region) in list(self._mapped.items()):
            if storage() is None or storage() is not live.get(address) or region.size != _extent(live[address]):
                self._machine.unmap(region)
                del self._mapped[address]
        for address in live.keys() - self._mapped.keys():
            size = live[address].nbytes()
            region = Region("a tensor", f"{size} bytes", address, _extent(live[address]), address, address + size)
            if described is not None and described.address == address:
                region = described
            self._machine.map(region)
            self._mapped[address] = (weakref.ref(live[address]), region)
        return list(live.values())


def _extent(storage: torch.UntypedStorage) -> int:
    return storage.nbytes() + virtual.room_after(storage)


@functools.lru_cache(maxsize=64)
def _reached(program: Program, waivers: tuple[Waiver, ...]) -> set[Waiver]:
    frames = load_module(program.annotated_ir).source_frames()
    return {waiver for waiver in waivers if waiver.has_run(frames)}


@functools.lru_cache(maxsize=64)
def _first_frame(program: Program) -> Frame | None:
    return min(load_module(program.annotated_ir).source_frames(), default=None)


def _resources_of(launch: Launch) -> Resources:
    return _machine_code(launch.program).kernels[launch.kernel]


@functools.lru_cache(maxsize=16)
def _machine_code(program: Program) -> MachineCode:
    try:
        return frontends.named(program.frontend).back_end.machine_code(program)
    except CodegenError as error:
        raise LaunchError(error.finding) from error
