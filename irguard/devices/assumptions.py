"""Tests what kernels tell their compiler to assume, in a run of variants of them just before their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from irguard import frontends
from irguard.devices.options import DeviceOptions
from irguard.devices.tensor_memory import TensorMemory
from irguard.emulator import Machine, budgeted
from irguard.emulator.budgeted import RunCost
from irguard.emulator.memory import pointees
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Parameter
from irguard.model import Launch, LaunchError, Target
from irguard.sanitizers.assumptions import AssumptionChecks

_KEPT_LAUNCHES = 4096


@dataclass(frozen=True)
class AssumptionRun:
    cost: RunCost
    error: LaunchError | None = None
    """What stopped the variants. The kernels' own run usually meets the same, and explains it better."""


class Assumptions:
    def __init__(self, target: Target, tensors: TensorMemory, options: DeviceOptions) -> None:
        self._sampled = options.sampled
        self._machine = Machine(target, AssumptionChecks, skips_loops=options.skips_loops)
        self._machine.memory.tensors = tensors
        self._held: set[Launch] = set()
        """Launches whose assumptions read no memory and were true, so that a benchmark tests them once."""

    def forget(self) -> None:
        self._held.clear()

    def test(self, launches: Sequence[Launch], allowance: float) -> AssumptionRun:
        """It leaves memory as it was."""
        try:
            return AssumptionRun(self._test(launches, allowance))
        except LaunchError as error:
            return AssumptionRun(RunCost(list(error.earlier)), error)

    def _test(self, launches: Sequence[Launch], allowance: float) -> RunCost:
        variants = [each for launch in launches if (each := frontends.testing_assumptions(launch, keeps_stores=False))]
        if not variants:
            return RunCost([])
        memory, decoded = self._machine.memory, self._decoded(variants)
        if read := pointees.accessible(decoded, memory, pointees.reads):
            written = pointees.accessible(self._decoded(launches), memory, pointees.writes)
            if read.is_everything or any(mapping in written for mapping in read):
                # A condition may depend on what these launches store, so all of their work is done.
                variants = [frontends.testing_assumptions(launch, keeps_stores=True) or launch for launch in launches]
            return budgeted.run_until(self._machine, variants, allowance, sampled=self._sampled)
        keys = {_key(kernel, launch) for kernel, launch in decoded}
        if keys <= self._held:
            return RunCost([])
        cost = budgeted.run_until(self._machine, variants, allowance, sampled=self._sampled)
        if not cost.findings and cost.excess is None and len(self._held) < _KEPT_LAUNCHES:
            self._held |= keys
        return cost

    def _decoded(self, launches: Sequence[Launch]) -> list[tuple[Kernel, Launch]]:
        return [(self._machine.preview(launch).kernel, launch) for launch in launches]


def _key(kernel: Kernel, launch: Launch) -> Launch:
    """The launch with only the arguments that the kernel reads."""
    return replace(launch, args=tuple(launch.args[each.index] for each in kernel.operations(Parameter)), views=())
