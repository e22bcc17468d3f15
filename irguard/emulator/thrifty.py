"""A machine for code that was written for a fast card: it knows a launch's cost beforehand, and computes no repeat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from irguard.emulator import metering, repeats
from irguard.emulator.access import Access
from irguard.emulator.addressing import Request
from irguard.emulator.arrays import Array
from irguard.emulator.clusters import workgroups_of
from irguard.emulator.crew import Crew
from irguard.emulator.dispatch import BATCH_LANES, Dispatch
from irguard.emulator.legality import admitted
from irguard.emulator.machine import Machine, Watch
from irguard.emulator.metering import Meter, OverAllowance
from irguard.emulator.observer import Observer
from irguard.emulator.repeats import Arguments, Footprint, Repeats
from irguard.emulator.storage import Mapping
from irguard.model import Finding, Launch, LaunchError, Resources, Target

_PROBED_GROUPS = 8
_TRIAL_SHARE = 0.25
"""Of the allowance, for the probe and again for a sampled run."""
_ALWAYS_REMEMBERED_SECONDS = 0.01
_LEAST_SHARE_SECONDS = 0.4
"""Less work than this does not pay for a fork."""


@dataclass(frozen=True)
class Estimate:
    seconds: float
    is_partial: bool = False
    """The workgroups that were tried had not finished, so the cost is greater."""
    fault: LaunchError | None = None
    """What ended them."""


@dataclass(frozen=True)
class Bill:
    findings: list[Finding]
    seconds: float = 0.0
    is_repeat: bool = False
    excess: Estimate | None = None
    """Set if the launches were too large, and so left their results unfinished."""
    is_sample_complete: bool = False


class _Undo(Observer):
    def __init__(self) -> None:
        self._log: list[tuple[Access, Array]] = []

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        writes = [access for access in request.accesses if access.writes and isinstance(access.storage, Mapping)]
        self._log += [(replace(access, skip=0), access.gather()) for access in writes]

    def restore(self) -> None:
        for access, old in reversed(self._log):
            access.scatter(old)


class ThriftyMachine(Machine):
    def __init__(
        self, target: Target, sanitize: bool, resources: Callable[[Launch], Resources] | None, cores: int = 1
    ) -> None:
        super().__init__(target, sanitize, resources=resources)
        self._cores = cores
        self._is_stopped = False
        self.repeats = Repeats(self._memory, self._written)

    def mark(self, address: int, size: int, *, initialized: bool) -> None:
        super().mark(address, size, initialized=initialized)
        self.repeats.changed(filter(None, [self._memory.find(address)]))

    def run_within(self, launches: Sequence[Launch], allowance: float) -> Bill:
        """Run the launches together, or if they would cost more than `allowance`, a sample of their workgroups."""
        arguments = Arguments(launches[0], self._memory)
        may_repeat = len(launches) == 1 and repeats.can_repeat(launches[0].program)
        handled = self.repeats.bytes_handled
        if may_repeat and self.repeats.repeat(arguments):
            self._number(launches[0])
            return Bill([], (self.repeats.bytes_handled - handled) * repeats.SECONDS_PER_BYTE, is_repeat=True)
        estimates = [self.estimate(launch, allowance) for launch in launches]
        estimate = Estimate(sum(each.seconds for each in estimates), any(each.is_partial for each in estimates))
        if estimate.seconds > allowance:
            findings, is_complete = self._run_metered(launches, Meter(allowance * _TRIAL_SHARE), sampled=True)
            return Bill(findings, excess=estimate, is_sample_complete=is_complete)
        hashing = sum(tensor.region.size for tensor in arguments.tensors) * repeats.SECONDS_PER_BYTE
        footprint = Footprint() if may_repeat and hashing < estimate.seconds + _ALWAYS_REMEMBERED_SECONDS else None
        # An estimate from a few workgroups can be low, and a launch that is nearly done is worth finishing.
        meter, cores = Meter(allowance * 1.5), min(self._cores, int(estimate.seconds / _LEAST_SHARE_SECONDS))
        findings, is_complete = self._run_metered(launches, meter, footprint, cores=cores)
        if not is_complete:
            if len(launches) == 1 and (fault := estimates[0].fault):
                raise LaunchError(fault.finding, tuple(findings))  # the run did not get as far as the trial
            return Bill(findings, excess=Estimate(meter.spent, is_partial=True))
        if footprint is not None:
            self.repeats.remember(arguments, footprint)
        return Bill(findings, meter.spent)

    def estimate(self, launch: Launch, allowance: float) -> Estimate:
        """From a trial of a few workgroups across the grid, whose writes are then undone."""
        dispatch = self._dispatch(admitted(launch, self._target), self._dispatches[launch.stream] + 1, False)
        groups, wave_size = prod(launch.grid), self._target.wave_size
        lanes = groups * -(-prod(launch.block) // wave_size) * wave_size
        batches = -(-lanes // BATCH_LANES)
        blocks = dispatch.kernel.blocks
        once_each = sum(metering.seconds(block, batches, lanes) for block in blocks)
        has_loop = any(edge.target.rank <= block.rank for block in blocks for edge in block.edges)
        if not has_loop and once_each <= allowance:
            return Estimate(once_each)
        tried = _spread_over_grid(launch)
        batch = dispatch.batch(tried)
        meter, undo, is_finished, fault = Meter(allowance * _TRIAL_SHARE), _Undo(), False, None
        meter.watch(batch)
        batch.attach(undo)
        try:
            is_finished = batch.run(self._step_budget)
        except LaunchError as error:
            fault = None if isinstance(error, OverAllowance) else error
        undo.restore()
        total = sum(visits * metering.seconds(block, batches, lanes) for block, visits in meter.visits.items())
        return Estimate(total / len(tried), not is_finished, fault)

    def _run_metered(
        self,
        launches: Sequence[Launch],
        meter: Meter,
        footprint: Footprint | None = None,
        *,
        sampled: bool = False,
        cores: int = 1,
    ) -> tuple[list[Finding], bool]:
        """The findings, and whether the launches finished."""
        crew = Crew(cores, self._memory, self._written, meter, footprint)
        self._is_stopped = False
        try:
            return self.run(launches, sampled, crew.watch, crew), True
        except OverAllowance as stopped:
            return list(stopped.earlier), False
        finally:
            self.repeats.changed(self._memory.mappings if footprint is None else footprint.written)

    def _attempt(self, dispatches: Sequence[Dispatch], watchers: Sequence[Watch]) -> LaunchError | None:
        """A second attempt, which judges racing reads, has no meter. So it must not follow one that was stopped."""
        error = None if self._is_stopped else super()._attempt(dispatches, watchers)
        self._is_stopped = isinstance(error, OverAllowance)
        return error


def _spread_over_grid(launch: Launch) -> Array:
    """The ids of some workgroups, in whole clusters."""
    clusters = [count // size for count, size in zip(launch.grid, launch.cluster_size, strict=True)]
    count = max(_PROBED_GROUPS // prod(launch.cluster_size), 1)
    chosen = np.unique(np.linspace(0, prod(clusters) - 1, count).astype(np.int64))
    return workgroups_of(np.stack(np.unravel_index(chosen, clusters, order="F"), axis=1), launch.cluster_size)
