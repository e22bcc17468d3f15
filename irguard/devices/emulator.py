"""The emulator as a device. Launches wait in a queue, so that those on different streams run together."""

import functools
import weakref

import torch

from irguard import frontends
from irguard.card import virtual
from irguard.card.tape import Join, Tape
from irguard.devices import EMULATOR
from irguard.devices.base import Device
from irguard.emulator import Machine
from irguard.emulator.cost_model import Meter
from irguard.frontends.protocol import CodegenError
from irguard.model import TARGETS, Call, Finding, Launch, LaunchError, MachineCode, Program, Region, Resources, Target
from irguard.model.coverage import Coverage
from irguard.sanitizers.all_checks import Sanitizers


class Emulator(Device):
    kind = EMULATOR
    torch_device = "cpu"
    meter: Meter | None = None

    def __init__(self, target: Target, sampled: bool = False, sanitize: bool = True) -> None:
        if target.is_nvidia:
            raise ValueError(f"the emulator runs AMD's architectures ({', '.join(TARGETS)}), and not {target.arch}")
        super().__init__(target, sampled)
        self.computes_results = not sampled
        self._machine = Machine(target, Sanitizers if sanitize else None, resources=resources_of)
        self._mapped: dict[int, tuple[weakref.ref[torch.UntypedStorage], Region]] = {}
        self._queue: list[Launch] = []
        self._in_use: list[torch.UntypedStorage] = []  # kept alive until the queue has run
        self._findings: list[Finding] = []
        self._fault: LaunchError | None = None

    def take_coverage(self) -> Coverage:
        return self._machine.take_coverage()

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

    def launch(self, call: Call) -> None:
        self._in_use += self._map_live_storages()
        self._queue += call.launches

    def flush(self, stream: int | None = None) -> None:
        if not self._has_queued(stream):
            return
        launches, self._queue = self._queue, []
        try:
            self._findings += self._machine.run(launches, self.sampled, self.meter)
        except LaunchError as error:
            error.earlier, self._findings = (*self._findings, *error.earlier), []
            self._fault = error
            raise
        finally:
            self._in_use = []

    def synchronize(self) -> list[Finding]:
        self.flush()
        if self._fault is not None:
            raise self._fault  # again, in case the wrapper caught it and fell back on something else
        findings, self._findings = self._findings, []
        return findings

    def replay(self, tape: Tape) -> list[Finding]:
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
        return self.synchronize()

    def _has_queued(self, stream: int | None) -> bool:
        return bool(self._queue) and any(stream in (None, launch.stream) for launch in self._queue)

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


def resources_of(launch: Launch) -> Resources:
    return _machine_code(launch.program).kernels[launch.kernel]


@functools.lru_cache(maxsize=16)
def _machine_code(program: Program) -> MachineCode:
    try:
        return frontends.named(program.frontend).machine_code(program)
    except CodegenError as error:
        raise LaunchError(error.finding) from error
