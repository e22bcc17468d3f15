"""Jumping over the middle of a loop, on handwritten IR."""

import numpy as np
import pytest

from tests.emulator.harness import Bench, run
from tests.emulator.sources import kernel

ROUNDS = 100
LOOP = """br label %loop
    loop:
    %k = phi i32 [ 0, %entry ], [ %next, %loop ]
    {phis}
    %next = add i32 %k, 2
    {body}
    store i32 %k, gptr %p
    %more = icmp {test}
    br i1 %more, label %loop, label %end
    end:"""
TESTED_FIRST = """br label %head
    head:
    %k = phi i32 [ %n, %entry ], [ %next, %round ]
    %more = icmp sgt i32 %k, 0
    br i1 %more, label %round, label %end
    round:
    %p = at i32 %x, %k
    store i32 %k, gptr %p
    %next = add i32 %k, -2
    br label %head
    end:"""

BUFFER = "%b = phi i32 [ 0, %entry ], [ %other, %loop ]"
TOGGLE = "%other = xor i32 %b, 1"
RING = "%b1 = add i32 %b, 1\n%fits = icmp slt i32 %b1, 2\n%other = select i1 %fits, i32 %b1, i32 0"
FILL_BUFFER = "%l = at i32 @lds, %b\nstore i32 0, lptr %l\n%p = at i32 %x, %k"
ADDRESS_FROM_BUFFER = """
    %last = at i32 @lds, %other
    store i32 1, lptr %last
    %u = load i32, lptr @lds
    %q = at i32 %x, %u
    store i32 0, gptr %q"""


def loop(phis="%unused = phi i32 [ 0, %entry ], [ 1, %loop ]", body="%p = at i32 %x, %k", test="slt i32 %next, %n"):
    return LOOP.format(phis=phis, body=body, test=test)


def run_skipping(text, *args):
    bench = Bench(skips_loops=True)
    return bench.run(bench.launch(text, *args))


def stores(body, rounds=ROUNDS):
    """What the whole loop stores, and what is left of that."""
    text = kernel("gptr %x, i32 %n", body)
    whole, short = np.full((2, 8 * ROUNDS), -1, np.int32)
    assert not run(text, whole, np.int32(2 * rounds))
    assert not run_skipping(text, short, np.int32(2 * rounds))
    return [[(place, value) for place, value in enumerate(each) if value >= 0] for each in (whole, short)]


@pytest.mark.parametrize(
    "body",
    [
        loop(),
        loop(test="ne i32 %next, %n"),
        loop(test="ugt i32 %n, %k"),
        TESTED_FIRST,
        TESTED_FIRST.replace("add i32 %k, -2", "sub i32 %k, 2"),
        loop("%p = phi gptr [ %x, %entry ], [ %r, %loop ]", "%q = at i32 %p, 5\n%r = at i32 %q, -2"),
        loop("%p = phi gptr [ %x, %entry ], [ %q, %loop ]", "%by = lshr i32 %n, 6\n%q = at i32 %p, %by"),
        loop("%p = phi gptr [ %x, %entry ], [ %q, %loop ]", "%q = at i32 %p, 3"),
        loop(
            "%i = phi i32 [ 0, %entry ], [ %j, %loop ]\n%j = phi i32 [ 1, %entry ], [ %ahead, %loop ]",
            "%ahead = mul i32 %next, 3\n%p = at i32 %x, %i",
        ),
        loop("%i = phi i32 [ 0, %entry ], [ %j, %loop ]", "barrier\n%j = urem i32 %next, %n\n%p = at i32 %x, %i"),
        "store i32 3, lptr @lds\n" + loop(body="%u = load i32, lptr @lds\n%i = add i32 %k, %u\n%p = at i32 %x, %i"),
        loop(BUFFER, f"{TOGGLE}\n{FILL_BUFFER}"),
        loop(BUFFER, f"{RING}\n{FILL_BUFFER}"),
    ],
    ids=[
        "counter",
        "until-equal",
        "unsigned",
        "downwards",
        "subtracting",
        "two-steps",
        "step-computed-in-the-loop",
        "pointer",
        "pipelined",
        "barrier-and-division",
        "table",
        "toggled-buffer",
        "ring-of-buffers",
    ],
)
def test_only_the_first_and_last_rounds_run_and_they_do_what_they_did(body):
    whole, short = stores(body)
    assert len(short) < 8 and {whole[0], whole[-1]} <= set(short) <= set(whole)


@pytest.mark.parametrize(
    ("body", "rounds"),
    [
        (loop(), 10),
        (loop("%i = phi i32 [ 0, %entry ], [ %j, %loop ]", "%j = sub i32 7, %i\n%p = at i32 %x, %j"), ROUNDS),
        (loop("%i = phi i32 [ 0, %entry ], [ %j, %loop ]", "%j = xor i32 %i, %next\n%p = at i32 %x, %j"), ROUNDS),
        (loop(body="%p = at i32 %x, %k\n%old = atomicrmw add gptr %x, i32 0 monotonic"), ROUNDS),
        (loop(BUFFER, f"{TOGGLE}\n{FILL_BUFFER}\n%m = at i32 @lds, %k\nstore i32 0, lptr %m"), 30),
        (loop(BUFFER, f"{TOGGLE}\n%p = at i32 %x, %k") + ADDRESS_FROM_BUFFER, ROUNDS),
    ],
    ids=[
        "short",
        "subtracted",
        "address-from-every-round",
        "handshake",
        "buffer-index-beside-counter",
        "address-from-a-buffer",
    ],
)
def test_other_loops_run_whole(body, rounds):
    whole, short = stores(body, rounds)
    assert short == whole


def test_a_wrap_in_a_last_round_is_found_at_its_line():
    """The loop has a billion rounds. The first offset that wraps is computed by the jump's copy of the `mul`."""
    body = loop(
        "%i = phi i32 [ 0, %entry ], [ %j, %loop ]",
        "%j = mul i32 %next, 4\n%low = ashr i32 %i, 15\n%p = at i32 %x, %low",
    )
    findings = run_skipping(kernel("gptr %x, i32 %n", body), np.zeros(1 << 16, np.int32), np.int32(2**31 - 2))
    (wrap,) = [finding for finding in findings if finding.kind.value == "offset-overflow"]
    assert wrap.line == 9 and "wrapped in i32 at k.py:6" in wrap.message


TWIN = "%j = phi i32 [ 0, %entry ], [ %after, %loop ]"
"""Equal to %k in every round, so a jump that moves only one of them makes their difference large."""
DIFFERENCE = "%d = sub i32 %k, %u\n%p = at i32 %x, %d"
LDS_DIFFERENCE = "%d = sub i32 %k, %j\n%e = mul i32 %d, 1000\n%l = at i32 @lds, %e\n%p = at i32 %x, 0"
LDS_WRITE = 'call void asm sideeffect "ds_write_b32 $0, $1", "v,v"(lptr %l, i32 %j)\nlgkmcnt 0'
COUNT_IN = "%u = load i32, {0}\n%v = add i32 %u, 2\nstore i32 %v, {0}\n" + DIFFERENCE
FLAT = "ptr addrspacecast (lptr @lds to ptr)"
HELPER = """define i32 @through_float(i32 %a) {
  %f = sitofp i32 %a to float
  %u = fptosi float %f to i32
  ret i32 %u
}"""
STALE = {
    "float": f"%f = sitofp i32 %j to float\n%u = fptosi float %f to i32\n{DIFFERENCE}",
    "float-in-a-call": f"%u = call i32 @through_float(i32 %j)\n{DIFFERENCE}",
    "float-in-assembly": (
        f'%f = call float asm "v_mov_b32 $0, $1", "=v,v"(i32 %j)\n%u = bitcast float %f to i32\n{DIFFERENCE}'
    ),
    "lds-address": f"{LDS_DIFFERENCE}\nstore i32 0, lptr %l",
    "lds-address-in-assembly": f"{LDS_DIFFERENCE}\n{LDS_WRITE}",
    "through-lds": f"store i32 %j, lptr @lds\n%u = load i32, lptr @lds\n{DIFFERENCE}",
    "through-lds-in-assembly": f"%l = at i32 @lds, %tid\n{LDS_WRITE}\n%u = load i32, lptr %l\n{DIFFERENCE}",
    "through-a-flat-pointer": f"store i32 %j, {FLAT}\n%u = load i32, lptr @lds\n{DIFFERENCE}",
    "counted-in-lds": COUNT_IN.format("lptr @lds"),
    "counted-in-private-memory": COUNT_IN.format("ptr addrspace(5) %private"),
    "counted-in-a-tensor": COUNT_IN.format("gptr %count"),
    "divisor": "%c = icmp eq i32 %k, %j\n%z = zext i1 %c to i32\n%q = udiv i32 0, %z\n%p = at i32 %x, 0\n"
    "store i32 %q, gptr %count",
}
START = "%private = alloca i32, addrspace(5)\nstore i32 0, ptr addrspace(5) %private\nstore i32 0, lptr @lds\n"


def findings_when_skipping(body):
    text = kernel("gptr %x, gptr %count, i32 %n", START + body, HELPER)
    assert not run(text, np.zeros(16, np.int32), np.zeros(1, np.int32), np.int32(2 * ROUNDS))
    return run_skipping(text, np.zeros(16, np.int32), np.zeros(1, np.int32), np.int32(2 * ROUNDS))


@pytest.mark.parametrize("name", STALE)
def test_a_jump_finds_nothing_that_the_whole_loop_does_not(name):
    assert not findings_when_skipping(loop(TWIN, f"%after = add i32 %j, 2\n{STALE[name]}"))


def test_a_sum_that_becomes_an_address_through_memory_after_the_loop_is_not_left_stale():
    after = "\nstore i32 %after, lptr @lds\n%u = load i32, lptr @lds\n%d = sub i32 %next, %u\n%q = at i32 %x, %d"
    body = loop(TWIN, "%after = add i32 %j, 2\n%p = at i32 %x, 0") + after + "\nstore i32 0, gptr %q"
    assert not findings_when_skipping(body)
