"""What orders memory on gfx12: the cluster scope, and RDNA4's `s_waitcnt`."""

from dataclasses import replace

import numpy as np
import pytest

from tests.emulator.harness import Bench, run
from tests.emulator.sources import kernel, kinds


def hand_over(release="agent", write="agent", poll="agent", acquire="agent", cluster=None, arch="gfx1250"):
    """From workgroup 0 to workgroup 1, with a scope for each of the four steps."""
    body = f"""%first = icmp eq i32 %bid, 0
        br i1 %first, label %give, label %poll
        give:
        store i32 7, gptr %data
        fence syncscope("{release}") release
        store atomic i32 1, gptr %flag syncscope("{write}") monotonic, align 4
        br label %end
        poll:
        %seen = load atomic i32, gptr %flag syncscope("{poll}") monotonic, align 4
        %unset = icmp eq i32 %seen, 0
        br i1 %unset, label %poll, label %take
        take:
        fence syncscope("{acquire}") acquire
        %got = load i32, gptr %data
        use %got
        br label %end
        end:"""
    bench, (data, flag) = Bench(arch), (np.zeros(1, np.int32), np.zeros(1, np.int32))
    launch = bench.launch(kernel("gptr %data, gptr %flag", body), data, flag, grid=2, block=1)
    return kinds(bench.run(replace(launch, cluster=cluster)))


STEPS = ["release", "write", "poll", "acquire"]


@pytest.mark.parametrize("step", STEPS)
def test_cluster_scope_reaches_only_its_own_cluster(step):
    assert hand_over(**{step: "cluster"}) == ["race"]
    assert hand_over(**{step: "cluster"}, cluster=(2, 1, 1)) == []


def test_the_scopes_that_are_enough():
    in_cluster = dict.fromkeys(STEPS, "cluster")
    assert hand_over() == hand_over(**in_cluster, cluster=(2, 1, 1)) == hand_over(**in_cluster, arch="gfx1201") == []
    assert hand_over(acquire="workgroup", cluster=(2, 1, 1)) == ["race"]


@pytest.mark.parametrize(("arch", "findings"), [("gfx1201", []), ("gfx1100", ["race"])])
@pytest.mark.parametrize("wait", ['asm sideeffect "s_waitcnt lgkmcnt(1)", ""()', "@llvm.amdgcn.s.waitcnt(i32 0)"])
def test_s_waitcnt_waits_for_stores_only_on_rdna4(wait, arch, findings):
    body = f"""%mine = at i32 %data, %tid
        store i32 1, gptr %mine
        call void {wait}
        barrier
        %mirrored = sub i32 63, %tid
        %theirs = at i32 %data, %mirrored
        %got = load i32, gptr %theirs
        use %got"""
    assert kinds(run(kernel("gptr %data", body), np.zeros(64, np.int32), arch=arch)) == findings
