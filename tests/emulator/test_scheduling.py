"""Workgroups and streams that wait for one another."""

import numpy as np
import pytest

from irguard.findings import LaunchError
from irguard.model import Resources
from tests.emulator.harness import Bench, run
from tests.emulator.sources import kernel


def wait_for(flag, value, before="entry"):
    return f"""br label %poll
        poll:
        %tries = phi i32 [ 0, %{before} ], [ %more, %poll ]
        %more = add i32 %tries, 1
        %seen = load atomic i32, gptr {flag} acquire, align 4
        %unset = icmp ne i32 %seen, {value}
        br i1 %unset, label %poll, label %go
        go:"""


GRID_BARRIER = kernel(
    "gptr %count, gptr %out, i32 %n",
    f"""%ticket = atomicrmw add gptr %count, i32 1 release
    {wait_for("%count", "%n")}
    %to = at i32 %out, %bid
    store i32 %tries, gptr %to""",
)


def test_a_grid_barrier_across_batches():
    count, out = np.zeros(1, np.int32), np.full(600, -1, np.int32)
    assert run(GRID_BARRIER, count, out, 600, grid=600, block=1) == []
    assert 0 <= out.min() <= out.max() < 8


@pytest.mark.parametrize(
    ("arch", "block", "lds", "vgprs", "room"),
    [
        ("gfx1200", 1, 0, 8, 16 * 64),  # a WGP has 64 waves
        ("gfx1201", 1, 64 * 1024 - 1024, 8, 32 * 2),  # and 128 KiB
        ("gfx90a", 256, 0, 256, 104 * 2),
    ],
)
def test_a_grid_barrier_that_the_card_cannot_hold_is_a_deadlock(arch, block, lds, vgprs, room):
    def launch(groups):
        bench = Bench(arch, sanitize=False, resources=lambda _: Resources(vgprs, 0, 16, 0, 0, 0, 0, 0))
        args = np.zeros(1, "i4"), np.zeros(groups, "i4"), groups * block
        bench.run(bench.launch(GRID_BARRIER, *args, grid=groups, block=block, dynamic_lds=lds))

    launch(room)
    with pytest.raises(LaunchError) as caught:
        launch(room + 3)
    assert caught.value.finding.kind.value == "deadlock"
    assert "3 more workgroups cannot start" in caught.value.finding.message


def test_lanes_of_one_wave_cannot_wait_for_each_other():
    body = f"""%first = icmp eq i32 %tid, 0
        br i1 %first, label %waiter, label %go
        waiter:
        {wait_for("%flag", 1, "waiter")}
        store atomic i32 1, gptr %flag release, align 4"""
    with pytest.raises(LaunchError, match="deadlock"):
        run(kernel("gptr %flag", body), np.zeros(1, np.int32), sanitize=False)


EXCHANGE = kernel(
    "gptr %mine, gptr %theirs, gptr %out",
    f"""%id = call i64 @llvm.amdgcn.dispatch.id()
    %token = trunc i64 %id to i32
    %outbox = at i32 %mine, %token
    %inbox = at i32 %theirs, %token
    store atomic i32 %token, gptr %outbox release, align 4
    {wait_for("%inbox", "%token")}
    %to = at i32 %out, %token
    store i32 %more, gptr %to""",
)


def test_streams_run_together_and_count_their_own_dispatches():
    bench, flags, polls = Bench(), list(np.zeros((2, 5), np.int32)), list(np.zeros((2, 5), np.int32))
    launches = [bench.launch(EXCHANGE, flags[r], flags[1 - r], polls[r], stream=r + 1) for r in (0, 0, 1, 1)]
    assert bench.run(*launches) == bench.run(*launches) == []
    assert [row.tolist() for row in flags] == [[0, 1, 2, 3, 4]] * 2
    assert all(1 <= count <= 4 for row in polls for count in row[1:])


def test_launches_of_one_stream_do_not_overlap():
    bench, a, b, out = Bench(), *np.zeros((3, 5), np.int32)
    with pytest.raises(LaunchError, match="deadlock"):
        bench.run(bench.launch(EXCHANGE, a, b, out), bench.launch(EXCHANGE, b, a, out))


@pytest.mark.parametrize(("axis", "grid"), [("x", 100_000), ("y", (70_000, 900))])
def test_sampling_finds_the_last_workgroup_that_works(axis, grid):
    body = f"""%id = call i32 @llvm.amdgcn.workgroup.id.{axis}()
        %live = icmp ult i32 %id, 777
        br i1 %live, label %work, label %end
        work:
        %to = at i8 %out, %id
        store i8 1, gptr %to
        br label %end
        end:"""
    out = np.zeros(777, np.uint8)
    assert run(kernel("gptr %out", body), out, grid=grid, sampled=True) == []
    assert out[-8:].all() and out.sum() < 100


def test_sampling_runs_the_edges():
    out = np.zeros(1000, np.int8)
    assert run(kernel("gptr %out", "%to = at i8 %out, %bid\nstore i8 1, gptr %to"), out, grid=1000, sampled=True) == []
    assert np.flatnonzero(out).tolist() == [*range(8), *range(992, 1000)]


@pytest.mark.parametrize(("setter", "most"), [(10, 30), (500, 1000)])
def test_sampling_adds_the_workgroups_that_the_edges_wait_for(setter, most):
    body = f"""%ran = at i32 %flags, %bid
        store atomic i32 1, gptr %ran release, align 4
        %flag = at i32 %flags, {setter}
        {wait_for("%flag", 1)}"""
    flags = np.zeros(1000, np.int32)
    assert run(kernel("gptr %flags", body), flags, grid=1000, sampled=True) == []
    assert flags[setter] and flags.sum() <= most
