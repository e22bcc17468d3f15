"""Every short cut, and every number of cores, gives the bits and the findings that the plain way does."""

import dataclasses
import os
from collections import Counter

import numpy as np
import pytest

from irguard.emulator import budgeted, parallel
from irguard.emulator.execution import dispatch
from irguard.model import LaunchError
from tests.emulator.harness import Bench, program, run
from tests.emulator.random_kernels import GROUPS, THREADS, WORDS, random_kernel
from tests.emulator.sources import kernel, kinds

PLACE = "%first = mul i32 %bid, 128\n%id = add i32 %first, %tid\n%mine = at i32 %out, %id\n"


def prepare(bench, seed, text=None):
    """A launch, and the array that it writes."""
    data, out = np.random.default_rng(seed).integers(0, 2**32, WORDS, np.uint32), np.zeros(WORDS, np.uint32)
    result, source = bench.buffer(out, initialized=seed % 2), bench.buffer(data)
    source[:] = data
    if seed % 3 == 0:
        bench.machine.mark(source.ctypes.data + 2560, 64, initialized=False)
    return bench.launch(text or random_kernel(seed), data, out, grid=GROUPS, block=THREADS), result


def outcome(seed, **options):
    bench = Bench(**options)
    launch, result = prepare(bench, seed)
    try:
        return bench.machine.run([launch]), result.tobytes()
    except LaunchError as error:
        return [*error.earlier, error.finding], result.tobytes()


def test_random_kernels_give_the_same_bits_and_findings_without_the_short_cuts():
    seen = Counter()
    for seed in range(100):
        findings, bits = outcome(seed)
        assert (findings, bits) == outcome(seed, shortcuts=False), f"seed {seed}"
        seen.update(kinds(findings) or ["clean"])
    expected = "clean", "race", "missing-wait", "uninitialized", "out-of-bounds", "misaligned", "offset-overflow"
    assert min(seen[kind] for kind in expected) >= 2, seen


def test_lds_that_some_workgroups_wrote_is_not_taken_as_written_in_the_others():
    body = """%own = at i32 @lds, %tid
        %early = icmp ult i32 %bid, 2
        br i1 %early, label %write, label %read
        write:
        store i32 1, lptr %own
        br label %read
        read:
        %x = load i32, lptr %own
        use %x"""
    assert kinds(run(kernel("", body), grid=2)) == []
    assert kinds(run(kernel("", body), grid=3)) == ["uninitialized"]


@pytest.fixture
def shares(monkeypatch):
    """Makes each workgroup a batch that is worth a core. The list grows by one for each fork's result that is taken."""
    monkeypatch.setattr(dispatch, "BATCH_LANES", THREADS)
    monkeypatch.setattr(parallel, "LEAST_SHARE_SECONDS", 1e-9)
    taken, merge = [], parallel.ParallelRun._merge
    monkeypatch.setattr(parallel.ParallelRun, "_merge", lambda *args: taken.append(merge(*args)))
    return taken


def effects(cores, seed, text=None, sanitize=True):
    """All that a launch leaves behind: also for a repeat of it, and for a kernel that reads its output."""
    bench = Bench(sanitize=sanitize)
    machine = bench.machine
    launch, result = prepare(bench, seed, text)
    try:
        cost = budgeted.run_within(machine, [launch], 60, cores)
        covered = machine.take_coverage()
    except LaunchError as error:
        return [*error.earlier, error.finding], result.tobytes()
    bits, reader = result.tobytes(), kernel("gptr %data, gptr %out", f"{PLACE}%x = load i32, gptr %mine\nuse %x")
    unwritten = machine.run([dataclasses.replace(launch, program=program(reader))])
    result[:] = 0
    is_repeat = budgeted.run_within(machine, [launch], 60, cores).is_repeat
    return cost.findings, bits, round(cost.seconds, 9), covered, unwritten, is_repeat, result.tobytes()


def test_random_kernels_give_the_same_on_three_cores_as_on_one(shares):
    for seed in range(16):
        assert effects(3, seed) == effects(1, seed), f"seed {seed}"
    assert 6 <= len(shares) < 2 * 16


@pytest.mark.parametrize(
    ("last_does", "expected", "taken"),
    [
        ("%x = add i32 %tid, 1", [], 2),
        ("%p = at i32 %out, %tid\n%x = load i32, gptr %p", ["race"], 0),
        ("%n = add i32 %tid, 128\n%p = at i32 %out, %n\nstore i32 7, gptr %p\n%x = add i32 %tid, 1", ["race"], 0),
        ("%p = at i32 %data, 4096\n%x = load i32, gptr %p", ["out-of-bounds"], 0),
    ],
)
def test_what_only_the_last_share_does_is_seen(shares, last_does, expected, taken):
    body = f"""{PLACE}store i32 %id, gptr %mine
        %is_last = icmp eq i32 %bid, 2
        br i1 %is_last, label %last, label %end
        last:
        {last_does}
        store i32 %x, gptr %mine
        br label %end
        end:"""
    text = kernel("gptr %data, gptr %out", body)
    alone = effects(1, 2, text)
    assert effects(3, 2, text) == alone
    assert (kinds(alone[0]), len(shares)) == (expected, taken)
    assert effects(3, 2, text, sanitize=False) == effects(1, 2, text, sanitize=False)


@pytest.mark.parametrize("cores", [1, 3])
def test_a_launch_is_a_repeat_only_while_what_it_read_is_the_same(shares, cores):
    body = f"""{PLACE}%is_last = icmp eq i32 %bid, 2
        br i1 %is_last, label %last, label %end
        last:
        %x = load i32, gptr %data
        store i32 %x, gptr %mine
        br label %end
        end:"""
    bench, data, out = Bench(), np.zeros(1, np.uint32), np.zeros(WORDS, np.uint32)
    launch = bench.launch(kernel("gptr %data, gptr %out", body), data, out, grid=GROUPS, block=THREADS)
    seen = []
    for value in (5, 5, 6, 5):
        bench.buffer(data)[:] = value
        seen.append((budgeted.run_within(bench.machine, [launch], 60, cores).is_repeat, bench.buffer(out).max()))
    assert seen == [(False, 5), (True, 5), (False, 6), (True, 5)]
    assert len(shares) == 2 * (cores - 1)


def test_a_fork_that_dies_leaves_its_share_to_the_first_process(shares, monkeypatch):
    text = kernel("gptr %data, gptr %out", f"{PLACE}store i32 %id, gptr %mine")
    first, bits = os.getpid(), parallel._bits
    monkeypatch.setattr(parallel, "_bits", lambda masks: bits(masks) if os.getpid() == first else os._exit(1))
    assert effects(3, 2, text) == effects(1, 2, text)
    assert not shares
