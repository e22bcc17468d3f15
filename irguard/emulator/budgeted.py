"""Runs launches within a time budget, and reuses the results of identical launches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from irguard.emulator import cost_model, launch_cache, parallel
from irguard.emulator.cost_model import Meter, OverAllowance
from irguard.emulator.endless.watch import watch_loops
from irguard.emulator.execution.clusters import workgroups_of
from irguard.emulator.execution.dispatch import Dispatch
from irguard.emulator.first_tier import Attempt
from irguard.emulator.launch_cache import Arguments, Charge
from irguard.emulator.machine import Machine
from irguard.emulator.memory.journal import SMALL_PAGE_BYTES, Journal
from irguard.kernel.arrays import Array
from irguard.model import Finding, Launch, LaunchError

_PROBED_GROUPS = 8
_LANES_AS_CHEAP_AS_A_PROBE = 8192
"""The interpreter takes little longer over so many than over a few workgroups."""
_PROBE_SHARE = 0.25
"""Of the allowance, for the probe and again for a sampled run."""
_MOST_UNDERESTIMATE = 1.5
"""A launch that was estimated to fit may cost this many times its estimate, even if that is over the allowance."""
_ALWAYS_REMEMBERED_SECONDS = 0.01


@dataclass(frozen=True)
class Estimate:
    seconds: float
    is_partial: bool = False
    """The workgroups that were tried had not finished, so the cost is greater."""
    fault: LaunchError | None = None
    """The error that stopped those workgroups, if any."""
    open_ended: Finding | None = None
    """The loop in which they were stopped, if that may never end."""


@dataclass(frozen=True)
class RunCost:
    findings: list[Finding]
    seconds: float = 0.0
    is_repeat: bool = False
    excess: Estimate | None = None
    """Set if the launches were too large, and so left their results unfinished."""
    is_sample_complete: bool = False


def run_within(machine: Machine, launches: Sequence[Launch], allowance: float, cores: int = 1) -> RunCost:
    """Run the launches together, or if they would cost more than `allowance`, a sample of their workgroups."""
    cache, arguments = machine.launch_cache, Arguments(launches[0], machine.memory, machine.marks_every_read)
    may_repeat = len(launches) == 1 and launch_cache.can_repeat(launches[0].program)
    before = cache.seconds
    if may_repeat and (footprint := cache.repeat(arguments)) is not None:
        machine.number(launches[0])
        if machine.footprints is not None:
            machine.footprints.append(footprint)
        return RunCost([], cache.seconds - before, is_repeat=True)
    if may_repeat and (charge := cache.recall(arguments, allowance)) is not None:
        machine.number(launches[0])
        return RunCost([], charge.seconds)
    hashing = sum(tensor.region.size for tensor in arguments.tensors) * launch_cache.SECONDS_PER_BYTE
    dispatches = [machine.preview(launch) for launch in launches]
    attempt = machine.attempt(dispatches[0]) if len(launches) == 1 else None
    estimates = [_estimate(machine, dispatch, attempt, allowance, hashing) for dispatch in dispatches]
    estimate = Estimate(sum(each.seconds for each in estimates), any(each.is_partial for each in estimates))
    journal = None
    if estimate.seconds > allowance:
        sample = run_until(machine, launches, allowance * _PROBE_SHARE, sampled=True)
        estimate = replace(estimate, open_ended=sample.excess.open_ended if sample.excess else None)
        cost = RunCost(sample.findings, excess=estimate, is_sample_complete=sample.excess is None)
    else:
        if may_repeat and hashing < estimate.seconds + _ALWAYS_REMEMBERED_SECONDS:
            journal = cache.journal()
        cores = cores if attempt else min(cores, int(estimate.seconds / parallel.LEAST_SHARE_SECONDS))
        limit = allowance if estimate.is_partial else max(allowance, _MOST_UNDERESTIMATE * estimate.seconds)
        if attempt and (interpreted := estimate.seconds * _slowdown(dispatches[0], attempt)) > allowance:
            attempt.finish(
                limit - cost_model.NATIVE_LAUNCH_SECONDS,
                cores,
                partial(machine.progress.report, "at", None, launches[0]),
            )
            if attempt.suspicion and (sample := _rehearsed_sample(machine, launches, allowance)).findings:
                slow = Estimate(interpreted, estimate.is_partial)
                return RunCost(sample.findings, excess=slow, is_sample_complete=sample.excess is None)
        cost = run_until(machine, launches, limit, journal=journal, cores=cores, begun=attempt)
    if cost.excess and len(launches) == 1 and (fault := estimates[0].fault):
        raise LaunchError(fault.finding, tuple(cost.findings))  # the run did not get as far as the probe
    if journal is not None and not cost.excess:
        charge = Charge(cost.seconds, min(allowance, max(cost.seconds, estimate.seconds) / _PROBE_SHARE))
        cache.remember(arguments, dispatches[0].kernel, journal, None if cost.findings else charge)
    return cost


def _slowdown(dispatch: Dispatch, attempt: Attempt) -> float:
    """Roughly how many times its price a launch takes in the interpreter."""
    kernel, slow = dispatch.kernel, cost_model.interpreter_prices(dispatch)
    ranks = {block.rank for loop in kernel.loops for block in loop.blocks} or range(len(kernel.blocks))
    return sum(slow[rank] for rank in ranks) / sum(attempt.prices[rank] for rank in ranks)


def _rehearsed_sample(machine: Machine, launches: Sequence[Launch], allowance: float) -> RunCost:
    """A fault in the last workgroup must not have to wait for the interpreter to run all the others."""
    with machine.rehearsing() as journal:
        return run_until(machine, launches, allowance * _PROBE_SHARE, sampled=True, journal=journal)


def run_until(
    machine: Machine,
    launches: Sequence[Launch],
    allowance: float,
    *,
    sampled: bool = False,
    journal: Journal | None = None,
    cores: int = 1,
    begun: Attempt | None = None,
) -> RunCost:
    """Run the launches with no estimate, and stop them once they have cost `allowance`."""
    meter = Meter(allowance)
    try:
        return RunCost(machine.run(launches, sampled, meter, journal, cores, begun), meter.spent)
    except OverAllowance as stopped:
        return RunCost(list(stopped.earlier), excess=Estimate(stopped.spent, True, open_ended=stopped.open_ended))


def _estimate(
    machine: Machine, dispatch: Dispatch, attempt: Attempt | None, allowance: float, hashing: float
) -> Estimate:
    """From a probe: a run of a few workgroups across the grid. Only an `attempt` keeps their work.

    `hashing` is what it would cost to remember the launch.
    """
    launch, groups = dispatch.launch, prod(dispatch.launch.grid)
    dispatch.prices = attempt.prices if attempt else None
    prices = dispatch.prices or cost_model.interpreter_prices(dispatch)
    once_each = groups * sum(prices)
    if not dispatch.kernel.loops and once_each <= allowance:
        return Estimate(once_each)
    tried, limit = _spread_over_grid(launch), allowance * _PROBE_SHARE
    if attempt:
        attempt.probe(tried, limit)
        if not attempt.suspicion or attempt.is_over_allowance:
            return Estimate(min(attempt.seconds, limit) * groups / len(tried), attempt.is_over_allowance)
        if attempt.may_never_end:
            dispatch.prices = None
    if len(tried) == groups or (not attempt and groups * dispatch.lanes_per_group <= _LANES_AS_CHEAP_AS_A_PROBE):
        limit = min(limit, hashing)  # a whole probe would run it twice, so only see if it is worth keeping
    batch = dispatch.batch(tried)
    meter, is_finished, fault = Meter(limit), False, None
    meter.watch(batch)
    watch_loops([dispatch], batch)
    machine.progress.watch("estimating its cost from", None, batch)
    journal = batch.attach(Journal(undoable=machine.memory, undo_page_bytes=SMALL_PAGE_BYTES))
    try:
        is_finished = batch.run(machine.step_budget)
    except LaunchError as error:
        fault = None if isinstance(error, OverAllowance) else error
    journal.undo()
    if attempt:
        return Estimate(min(meter.spent, limit) * groups / len(tried), not is_finished, fault)
    total = sum(visits * prices[block.rank] for block, visits in meter.visits.items())
    return Estimate(total * groups / len(tried), not is_finished, fault)


def _spread_over_grid(launch: Launch) -> Array:
    """The ids of some workgroups, in whole clusters."""
    clusters = [count // size for count, size in zip(launch.grid, launch.cluster_size, strict=True)]
    count = max(_PROBED_GROUPS // prod(launch.cluster_size), 1)
    chosen = np.unique(np.linspace(0, prod(clusters) - 1, count).astype(np.int64))
    return workgroups_of(np.stack(np.unravel_index(chosen, clusters, order="F"), axis=1), launch.cluster_size)
