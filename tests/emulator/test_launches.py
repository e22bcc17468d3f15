"""Launches that the card or the kernel refuses, and clusters."""

from dataclasses import replace

import numpy as np
import pytest

from irguard.devices.cuda.device import Cuda
from irguard.devices.native import Rocm
from irguard.findings import Kind, LaunchError, Unsupported
from irguard.model import Call, target_for
from tests.emulator.harness import Bench
from tests.emulator.sources import kernel

AT_MOST_256, EXACTLY_128 = '"amdgpu-flat-work-group-size"="1,256"', '"amdgpu-flat-work-group-size"="128,128"'


def launch_of(bench, text, *args, cluster=None, **sizes):
    return replace(bench.launch(text, *args, **sizes), cluster=cluster)


def bounded(attributes):
    if attributes.startswith("!"):
        return kernel("", "", f"!2 = {attributes}").replace("@k() {", "@k() !reqd_work_group_size !2 {")
    return kernel("", "", f"attributes #3 = {{ nounwind {attributes} }}").replace("@k() {", "@k() #3 {")


@pytest.mark.parametrize(
    ("attributes", "legal", "illegal", "rule"),
    [
        ("", {"grid": (70000, 65535)}, {"grid": (1, 65536)}, "65,535 workgroups along y"),
        ("", {"grid": (1, 1, 65535)}, {"grid": (1, 1, 65536)}, "along z"),
        ("", {"grid": 1}, {"grid": 0}, "from 1 to"),
        ("", {"grid": 2**26 - 1}, {"grid": 2**26}, "4,294,967,296 threads along x"),
        ("", {"block": (32, 32)}, {"block": (32, 33)}, "1024 threads"),
        (AT_MOST_256, {"block": 256}, {"block": (16, 17)}, "at most 256 threads"),
        (EXACTLY_128, {"block": 128}, {"block": 64}, "at least 128 threads"),
        ("!{i32 32, i32 2, i32 1}", {"block": (32, 2)}, {"block": 64}, "for the block (32, 2, 1)"),
        ('"amdgpu-max-num-workgroups"="8,1,1"', {"grid": 8}, {"grid": 9}, "at most (8, 1, 1)"),
        ("", {"grid": 4, "cluster": (2, 1, 1)}, {"grid": 3, "cluster": (2, 1, 1)}, "whole number of clusters"),
        ("", {"grid": 32, "cluster": (16, 1, 1)}, {"grid": 32, "cluster": (32, 1, 1)}, "1 to 16 workgroups"),
        ('"amdgpu-cluster-dims"="2,1,1"', {"grid": 4}, {"grid": 4, "cluster": (4, 1, 1)}, "the cluster (2, 1, 1)"),
    ],
)
def test_every_device_refuses_an_illegal_launch(attributes, legal, illegal, rule):
    bench, target = Bench("gfx1250"), target_for("gfx1250")
    assert bench.run(launch_of(bench, bounded(attributes), **legal), sampled=True) == []
    launch = launch_of(bench, bounded(attributes), **illegal)
    call = Call(launch.program, (), (), (launch,))
    for start in (lambda: bench.run(launch), lambda: Cuda(target).launch(call), lambda: Rocm(target).launch(call)):
        with pytest.raises(LaunchError) as raised:
            start()
        finding = raised.value.finding
        assert (finding.kind, finding.file, finding.line) == (Kind.ILLEGAL_LAUNCH, "k.py", 1)
        assert rule in finding.message


def test_only_gfx1250_has_clusters_and_cuda_does_not_run_them():
    launch = launch_of(Bench(), kernel("", ""), grid=2, cluster=(2, 1, 1))
    with pytest.raises(LaunchError, match="gfx950 has no clusters"):
        Bench().run(launch)
    with pytest.raises(Unsupported, match="a cluster launch"):
        Cuda(target_for("gfx1250")).launch(Call(launch.program, (), (), (launch,)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("id.x", lambda x, y: x // 2),
        ("id.y", lambda x, y: y // 3),
        ("workgroup.id.y", lambda x, y: y % 3),
        ("workgroup.flat.id", lambda x, y: x % 2 + y % 3 * 2),
        ("workgroup.max.id.y", lambda x, y: 2),
        ("workgroup.max.flat.id", lambda x, y: 5),
    ],
)
def test_cluster_ids(name, expected):
    body = f"""%y = call i32 @llvm.amdgcn.workgroup.id.y()
        %row = getelementptr [4 x i32], gptr %out, i32 %y, i32 %bid
        %id = call i32 @llvm.amdgcn.cluster.{name}()
        store i32 %id, gptr %row"""
    bench, out = Bench("gfx1250"), np.full((6, 4), -1, np.int32)
    assert bench.run(launch_of(bench, kernel("gptr %out", body), out, grid=(4, 6), block=1, cluster=(2, 3, 1))) == []
    assert out.tolist() == [[expected(x, y) for x in range(4)] for y in range(6)]


NOTHING = "call void @llvm.donothing()"
SIGNAL, WAIT = "call void @llvm.amdgcn.s.barrier.signal(i32 -3)", "call void @llvm.amdgcn.s.barrier.wait(i16 -3)"


def exchange(reader, writer, sanitize=False):
    """The first workgroup of each pair reads what the second writes, in a block that would otherwise run later."""
    body = f"""%pair = call i32 @llvm.amdgcn.cluster.id.x()
        %box = at i32 %boxes, %pair
        %place = call i32 @llvm.amdgcn.cluster.workgroup.id.x()
        %reads = icmp eq i32 %place, 0
        br i1 %reads, label %read, label %write
        read:
        {reader}
        fence syncscope("cluster") acquire
        %v = load i32, gptr %box
        %to = at i32 %out, %pair
        store i32 %v, gptr %to
        br label %end
        write:
        store i32 %bid, gptr %box
        fence syncscope("cluster") release
        {writer}
        br label %end
        end:"""
    bench, (boxes, out) = Bench("gfx1250", sanitize), np.zeros((2, 300), np.int32)
    text = kernel("gptr %boxes, gptr %out", body)
    findings = bench.run(launch_of(bench, text, boxes, out, grid=600, block=1, cluster=(2, 1, 1)))
    return out.tolist() == list(range(1, 600, 2)), [finding.kind.value for finding in findings]


@pytest.mark.parametrize("barrier", [f"{SIGNAL}\n{WAIT}", "call void @llvm.amdgcn.s.cluster.barrier()"])
def test_a_cluster_barrier_waits_for_every_workgroup(barrier):
    assert exchange(barrier, barrier, sanitize=True) == (True, [])


def test_without_the_cluster_barrier_the_read_comes_too_early():
    assert exchange(NOTHING, NOTHING, sanitize=True) == (False, ["race"])


def test_a_cluster_barrier_that_one_workgroup_never_signals_is_a_deadlock():
    with pytest.raises(LaunchError, match=r"deadlock.*cluster barrier"):
        exchange(WAIT, f"{SIGNAL}\n{WAIT}")
