import numpy as np
import pytest

from irguard.findings import Kind, LaunchError, Unsupported
from tests.emulator.harness import run
from tests.emulator.sources import kernel, kinds

BARRIER = 'target("amdgcn.named.barrier", 0)'
VARIABLES = f"""@others = internal addrspace(3) global [2 x {BARRIER}] poison
@full = internal addrspace(3) global {BARRIER} poison"""
SIGNAL = "call void @llvm.amdgcn.s.barrier.signal.var(lptr @full, i32 0)"
JOIN = "call void @llvm.amdgcn.s.barrier.join(lptr @full)"
WAIT = "call void @llvm.amdgcn.s.barrier.wait(i16 1)"
STORED = "call void @llvm.amdgcn.s.wait.dscnt(i16 0)"


def hand_over(producer=f"{STORED}\n{SIGNAL}", consumer=f"{SIGNAL}\n{WAIT}", third="", count=2, join=JOIN, space=3):
    """In each of two workgroups, wave 1 stores a word that wave 0 reads. Wave 2 takes no part unless it is told to."""
    body = f"""call void @llvm.amdgcn.s.barrier.init(lptr @full, i32 {count})
        call void @llvm.amdgcn.s.barrier.init(lptr getelementptr (i8, lptr @others, i32 16), i32 1)
        {join}
        barrier
        %which = lshr i32 %tid, 5
        %produces = icmp eq i32 %which, 1
        %consumes = icmp eq i32 %which, 0
        br i1 %consumes, label %consumer, label %rest
        consumer:
        {consumer}
        %word = load i32, lptr @lds, align 4
        %at = at i32 %out, %bid
        store i32 %word, gptr %at, align 4
        br label %end
        rest:
        br i1 %produces, label %producer, label %third
        producer:
        %value = add i32 %bid, 7
        store i32 %value, lptr @lds, align 4
        {producer}
        br label %end
        third:
        {third}
        br label %end
        end:"""
    out = np.zeros(2, np.int32)
    text = kernel("gptr %out", "\n".join(filter(str.strip, body.splitlines())), VARIABLES)
    for before, after in (("", " @full"), ("", " @others"), ("", " getelementptr"), ("internal ", "")):
        text = text.replace(f"{before}addrspace(3){after}", f"{before}addrspace({space}){after}")
    findings = run(text, out, grid=2, block=96, arch="gfx1250")
    return out.tolist(), kinds(findings)


@pytest.mark.parametrize("space", [3, 15])
def test_it_orders_the_waves_that_signal_it(space):
    assert hand_over(space=space) == ([7, 8], [])


def test_a_wave_may_wait_without_signalling():
    assert hand_over(consumer=WAIT, count=1) == ([7, 8], [])


def test_a_signal_can_set_the_count():
    two = SIGNAL.replace("i32 0", "i32 2")
    assert hand_over(f"{STORED}\n{two}", f"{two}\n{WAIT}", count=3) == ([7, 8], [])


def test_a_wave_that_leaves_is_not_waited_for():
    assert hand_over(third="call void @llvm.amdgcn.s.barrier.leave(i16 1)", count=3) == ([7, 8], [])


def test_it_does_not_wait_for_a_store():
    assert hand_over(producer=SIGNAL)[1] == ["race"]


def test_it_orders_nothing_of_a_wave_that_did_not_signal():
    assert "race" in hand_over(producer=STORED, third=SIGNAL)[1]


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        ({"count": 3}, Kind.DEADLOCK, "too few waves signal"),
        ({"producer": SIGNAL.replace("@full", "getelementptr (i8, lptr @others, i32 16)")}, Kind.DEADLOCK, "too few"),
        ({"join": ""}, Kind.ERROR, "wave 0: waits at a named barrier, but has joined none"),
        ({"producer": SIGNAL.replace("@full", "@others")}, Kind.ERROR, "wave 1: signals .* expects 0 waves"),
    ],
)
def test_mistakes(mistake, kind, words):
    with pytest.raises(LaunchError, match=words) as raised:
        hand_over(**mistake)
    assert raised.value.finding.kind is kind


def test_what_depends_on_timing_or_on_the_layout_of_lds_is_refused():
    with pytest.raises(Unsupported, match="completed twice"):
        hand_over(consumer=f"{SIGNAL}\n{SIGNAL}\n{WAIT}", count=1)
    with pytest.raises(Unsupported, match="no barrier is allocated"):
        hand_over(join=JOIN.replace("@full", "@lds"))
