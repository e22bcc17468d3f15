"""What a launch leaves behind, and what it is charged, depend neither on the engine nor on the cores."""

import os
import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from irguard.emulator import budgeted
from irguard.emulator.cost_model import NATIVE_LAUNCH_SECONDS
from irguard.emulator.execution.batch import Batch
from irguard.model import LaunchError
from irguard.native import attempt
from irguard.native.attempt import NativeAttempt
from irguard.vm import library
from tests.emulator.harness import Bench
from tests.emulator.random_kernels import random_kernel
from tests.emulator.sources import kernel, kinds
from tests.emulator.test_shortcuts import PLACE, prepare
from tests.native.support import needs_compiler
from tests.silicon.support import project_with
from tests.support import FLAVORS, REPOSITORY

pytestmark = needs_compiler


@pytest.fixture(autouse=True)
def a_thread_for_each_workgroup(monkeypatch):
    monkeypatch.setattr(attempt, "_LEAST_SECONDS_FOR_A_THREAD", 1e-12)


def effects(seed, text, cores=1, allowance=60, grid=3):
    bench = Bench(first_tier=attempt.attempt_at)
    machine, (launch, result) = bench.machine, prepare(bench, seed, text)
    machine.footprints, launch = [], replace(launch, grid=(grid, 1, 1))
    try:
        with patch.object(NativeAttempt, "commit", autospec=True, side_effect=NativeAttempt.commit) as commit:
            cost = budgeted.run_within(machine, [launch], allowance, cores)
    except LaunchError as error:
        return [*error.earlier, error.finding], False
    if cost.excess:
        return "too large", False
    touched = {
        (str(tensor), it.writes, it.bytes and it.bytes.union([it.bytes] * 2)) for tensor, it in machine.footprints[0]
    }
    history = machine._written.of(machine.memory.find(result.ctypes.data)).summary()
    left = cost.findings, result.tobytes(), round(cost.seconds, 9), machine.take_coverage(), touched, history
    return left, commit.called


def test_random_kernels_leave_the_same_behind(monkeypatch):
    natively = [[effects(seed, random_kernel(seed), cores) for seed in range(30)] for cores in (1, 3)]
    monkeypatch.setenv(library.SWITCH, "0")
    interpreted = [effects(seed, random_kernel(seed)) for seed in range(30)]
    assert natively[0] == natively[1] and [left for left, _ in natively[0]] == [left for left, _ in interpreted]
    assert sum(is_native for _, is_native in natively[0]) >= 3 and not any(is_native for _, is_native in interpreted)


@pytest.mark.parametrize(
    ("last_does", "expected"),
    [
        ("%p = at i32 %out, %id\nstore i32 7, gptr %p", []),
        ("%n = add i32 %tid, 128\n%p = at i32 %out, %n\nstore i32 %n, gptr %p", []),
        ("%n = add i32 %tid, 128\n%p = at i32 %out, %n\nstore i32 7, gptr %p", ["race"]),
        ("%n = add i32 %tid, 128\n%p = at i32 %out, %n\n%x = load i32, gptr %p\nstore i32 %x, gptr %mine", ["race"]),
    ],
)
def test_workgroups_on_different_threads_are_compared(last_does, expected):
    body = f"""{PLACE}store i32 %id, gptr %mine
        %is_last = icmp eq i32 %bid, 2
        br i1 %is_last, label %last, label %end
        last:
        {last_does}
        br label %end
        end:"""
    left, is_native = effects(2, kernel("gptr %data, gptr %out", body), cores=3)
    assert (kinds(left[0]), is_native) == (expected, not expected)


def test_the_reads_of_a_kernel_that_writes_a_variable_are_marked(monkeypatch):
    body = "%p = at i32 %data, %tid\n%x = load i32, gptr %p\nstore i32 1, gptr @g"
    text = kernel("gptr %data, gptr %out", body, "@g = addrspace(1) global i32 0")
    left, is_native = effects(2, text)
    monkeypatch.setenv(library.SWITCH, "0")
    assert is_native and effects(2, text)[0] == left


def test_a_launch_that_spends_its_allowance_writes_nothing():
    bench = Bench(first_tier=attempt.attempt_at)
    launch, result = prepare(bench, 2, kernel("gptr %data, gptr %out", f"{PLACE}store i32 1, gptr %mine"))
    each = sum(bench.machine.attempt(bench.machine.preview(launch)).prices)
    for groups in (1, 2):
        assert budgeted.run_until(bench.machine, [launch], NATIVE_LAUNCH_SECONDS + groups * each).excess
    assert not result.any()


def test_the_interpreter_does_not_follow_the_engine_through_a_very_long_loop(monkeypatch):
    body = """br label %loop
        loop:
        %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
        %next = add i32 %trip, 1
        %more = icmp ult i32 %next, 1000000000
        br i1 %more, label %loop, label %end
        end:"""
    blocks, execute = [], Batch._execute
    monkeypatch.setattr(Batch, "_execute", lambda *args: blocks.append(execute(*args)))
    assert effects(2, kernel("gptr %data, gptr %out", body), allowance=0.2, grid=1)[0] == "too large"
    assert 0 < len(blocks) < 100_000


def test_the_same_launches_are_too_large_without_the_engine(monkeypatch):
    body = f"""{PLACE}br label %loop
        loop:
        %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
        %next = add i32 %trip, 1
        store i32 %trip, gptr %mine
        %more = icmp ult i32 %next, 40
        br i1 %more, label %loop, label %end
        end:"""

    def fitting():
        text = kernel("gptr %data, gptr %out", body)
        return [effects(2, text, allowance=it, grid=32)[0] != "too large" for it in np.geomspace(5e-4, 1e-2, 8)]

    natively = fitting()
    monkeypatch.setenv(library.SWITCH, "0")
    assert fitting() == natively and not natively[0] and natively[-1]


@pytest.mark.parametrize("switch", ["1", "0"])
@pytest.mark.parametrize(
    ("last_does", "kind"),
    [("%p = at i32 %data, 4096\n%x = load i32, gptr %p", "out-of-bounds"), ("store i32 %id, gptr %out", "race")],
)
def test_a_launch_that_fits_only_natively_is_not_interpreted_to_its_end(monkeypatch, switch, last_does, kind):
    """A fault at the grid's edge shows in a sample, and one in every workgroup stops the run."""
    monkeypatch.setenv(library.SWITCH, switch)
    first = 39_999 if kind == "out-of-bounds" else 0
    body = f"""{PLACE}%is_last = icmp uge i32 %bid, {first}
        br i1 %is_last, label %last, label %end
        last:
        {last_does}
        br label %end
        end:"""
    bench = Bench(first_tier=attempt.attempt_at)
    launch = replace(prepare(bench, 2, kernel("gptr %data, gptr %out", body))[0], grid=(40_000, 1, 1))
    prices = bench.machine.attempt(bench.machine.preview(launch)).prices
    cost = budgeted.run_within(bench.machine, [launch], 1.1 * 40_000 * sum(prices) + 2e-3)
    assert kinds(cost.findings) == [kind] and cost.excess


@pytest.mark.slow
def test_doctor_says_why_there_is_no_engine(project):
    assert "there is no C compiler `nothing`" in project.irguard("doctor", env={"CC": "nothing"}).out


@pytest.mark.slow
def test_it_is_clean_under_address_sanitizer():
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    checked = {"CC": "cc -g -fsanitize=address,undefined -fno-sanitize-recover=all", "ASAN_OPTIONS": "detect_leaks=0"}
    tests = ["tests/native", "tests/instructions/test_matrix.py", "tests/instructions/test_lanes.py"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-s", *tests],
        cwd=REPOSITORY,
        env=os.environ | checked | {"LD_PRELOAD": f"{runtime} libstdc++.so.6"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-5000:]


COMPARING = """
from irguard.emulator import Machine
from tests.native import both_engines


def run(*args, **named):
    before = both_engines.outcomes.copy()
    findings = both_engines.one_by_one(*args, **named)
    with open({log!r}, "a") as log:
        log.writelines(f"{{args[1][0].kernel}}: {{reason}}\\n" for reason in both_engines.outcomes - before)
    return findings


Machine.run = run
"""


@pytest.mark.slow
def test_the_engines_agree_on_the_shipped_kernels(tmp_path, tmp_path_factory):
    flavors = {"llvm24": FLAVORS["llvm24"], "triton39": "triton==3.9.0"}
    project, log = project_with(tmp_path, "kernels", flavors), tmp_path_factory.mktemp("log") / "launches"
    project.edit("find_repository.py", ")\n", f")\n{COMPARING.format(log=str(log))}")
    assert (report := project.irguard("run", "--device", "emulator", "--arch", "gfx950")).code == 0, report
    proved = {line for line in log.read_text().splitlines() if line.endswith(": ")}
    assert len(proved) >= 3, set(log.read_text().splitlines())
