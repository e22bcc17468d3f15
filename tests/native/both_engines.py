"""Runs each launch on both engines. What the native one proves clean must be so in the interpreter, to the bit.

As a pytest plugin, `-p tests.native.both_engines`, it does that for any emulated tests.
"""

from collections import Counter
from unittest.mock import patch

import numpy as np

from irguard.emulator import Machine
from irguard.emulator.memory.journal import Journal
from irguard.ir import types
from irguard.kernel.arrays import BFLOAT16
from irguard.kernel.operations import Compute
from irguard.model import LaunchError
from irguard.native.attempt import attempt_at

outcomes = Counter()
"""By the reason for which the native engine gave a launch up, which is empty if it did not."""
plain_run = Machine.run


def natively(machine, launch, cores=1):
    """The reason, or else each tensor's bytes after the launch and the edges that it took. Memory is left as it was."""
    try:
        dispatch = machine.preview(launch)
    except LaunchError:
        return "it cannot start", None
    if isinstance(attempt := attempt_at(dispatch, machine.conditions), str):
        return attempt, None
    attempt.finish(float("inf"), cores, lambda *_: None)
    if attempt.suspicion:
        return attempt.suspicion, None
    before = {use.mapping: use.mapping.bytes.copy() for use in attempt._uses if use.is_written}
    with patch.object(machine._written, "record_runs"):
        edges = attempt.commit(journal := Journal())
    after = {mapping: mapping.bytes.copy() for mapping in before}
    for mapping, data in before.items():
        mapping.bytes[:] = data
    return "", (after, edges, journal)


def differences(one, other, has_floats):
    """Where the bytes differ. IEEE 754 leaves a NaN's sign and payload open, and so do the engines."""
    differ = one != other
    for dtype in (np.float32, np.float16, BFLOAT16) if has_floats and differ.any() else ():
        size = np.dtype(dtype).itemsize
        whole = slice(len(one) // size * size)
        with np.errstate(invalid="ignore"):
            differ[whole] &= ~(np.isnan(one[whole].view(dtype)) & np.isnan(other[whole].view(dtype))).repeat(size)
    return np.flatnonzero(differ)


def run_on_both(machine, launches, sampled=False, meter=None, journal=None, cores=1, begun=None):
    with patch.object(machine, "_first_tier", None):
        if sampled or len(launches) != 1:
            return plain_run(machine, launches, sampled, meter, journal, cores)
        reason, proved = natively(machine, launches[0])
        outcomes[reason] += 1
        if proved is None:
            return plain_run(machine, launches, sampled, meter, journal, cores)
        (after, edges, noted), own = proved, journal or Journal(marks_writes=True)
        kernel, name = machine.kernel_of(launches[0]), launches[0].kernel
        earlier = machine._paths.taken.pop(kernel, set())
        try:
            findings = plain_run(machine, launches, False, None, own)
        except LaunchError as error:
            findings = [error.finding]
    assert not findings, f"the native engine passed `{name}`, but {findings[0].message}"
    has_floats = any(types.is_float(operation.result.type) for operation in kernel.operations(Compute))
    for mapping, data in after.items():
        assert not len(wrong := differences(data, mapping.bytes, has_floats)), (
            f"`{name}` differs in {mapping} at bytes {wrong}"
        )
    assert edges == machine._paths.taken[kernel] and noted.mappings_read == own.mappings_read
    assert {mapping: _joined(runs) for mapping, runs in own.runs(writes=True).items()} == noted.runs(writes=True)
    machine._paths.taken[kernel] |= earlier
    return []


def one_by_one(machine, launches, sampled=False, *others, **named):
    if len({launch.stream for launch in launches}) > 1:
        return run_on_both(machine, launches, sampled, *others, **named)
    return [finding for launch in launches for finding in run_on_both(machine, [launch], sampled, *others, **named)]


def _joined(runs):
    return runs.union([runs, runs])


def pytest_configure():
    Machine.run = one_by_one


def pytest_terminal_summary(terminalreporter):
    for reason, count in outcomes.most_common():
        terminalreporter.line(f"{count:6} launches: {reason or 'proved clean, and the same on both engines'}")
