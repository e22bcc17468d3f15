"""Loops that never end are proved so from a few rounds, and no loop that ends is."""

import math
import operator
import random

import numpy as np
import pytest

from irguard.emulator.endless.counters import Progression, rounds_stuck
from irguard.emulator.endless.watch import LoopWatch
from irguard.findings import LaunchError
from tests.emulator.harness import Bench, run
from tests.emulator.sources import kernel

STEPS = 100_000
STILL_RUNNING = "did not end within"


def loop(body, test, start=0, type="i32", before="", last="loop"):
    """The body makes %next from %i. The loop stores a count of its rounds, and goes on while the test holds."""
    return kernel(
        "gptr %x, gptr %out, i32 %n, i32 %step",
        f"""%first = mul i32 %bid, 128
        %mine = add i32 %first, %tid
        %to = at i32 %out, %mine
        {before or "%unused = add i32 0, 0"}
        br label %loop
        loop:
        %i = phi {type} [ {start}, %entry ], [ %next, %{last} ]
        %rounds = phi i32 [ 1, %entry ], [ %more, %{last} ]
        %more = add i32 %rounds, 1
        store i32 %rounds, gptr %to
        {body}
        %again = {test}
        br i1 %again, label %loop, label %end
        end:""",
    )


def outcome(text, n=100, step=0, x=(0,), sampled=False, **launch):
    """The finding that ends the launch, or else the most rounds that a lane took."""
    bench, out = Bench(sanitize=False, step_budget=STEPS), np.zeros(128 * 300, np.int32)
    try:
        bench.run(bench.launch(text, np.array(x, np.int32), out, n, step, **launch), sampled=sampled)
    except LaunchError as error:
        return f"{error.finding.kind.value} at {error.finding.line}: {error.finding.message}"
    return out.max()


ADD = "%next = add i32 %i, %step"
BELOW, UNEQUAL = "icmp slt i32 %next, %n", "icmp ne i32 %next, %n"
FOLLOW = "%at = at i32 %x, %i\n%next = load i32, gptr %at"
INNER = """br label %inner
    inner:
    %j = phi i32 [ 0, %loop ], [ %k, %inner ]
    %k = add i32 %j, {}
    %on = icmp slt i32 %k, 20
    br i1 %on, label %inner, label %latch
    latch:
    %next = add i32 %i, {}"""
# One wave hands the counter to the other through LDS, as a reduction does.
RELAY = """%slot = at i32 @lds, %tid
    %sum = add i32 %i, %step
    store i32 %sum, lptr %slot
    barrier
    %peer = xor i32 %tid, 64
    %theirs = at i32 @lds, %peer
    %next = load i32, lptr %theirs
    barrier"""
IN_MEMORY = "%old = load i32, gptr %x\n%new = add i32 %old, %step\nstore i32 %new, gptr %x\n%next = add i32 %i, 0"
IN_LDS = IN_MEMORY.replace("gptr %x", "lptr @lds")
WIDE = "%wide = sext i32 %next to i64"


@pytest.mark.parametrize(
    ("text", "given", "reason"),
    [
        (loop(ADD, BELOW), {}, "the same in every round"),
        (loop(ADD, UNEQUAL), {"n": 7, "step": 2}, "moves by 2 a round, against a bound of 7, so the test never"),
        (loop(ADD, UNEQUAL), {"n": 1_000_000, "step": 3}, "only an overflow"),
        (loop(ADD, UNEQUAL), {"step": -1}, "only an overflow"),
        (loop(ADD, BELOW), {"step": -64}, "moves by -64 a round"),
        (loop(ADD, "icmp ugt i32 %next, 0", start=5), {"step": 1}, "only an overflow"),
        (loop(ADD, "icmp sle i32 %next, %n"), {"n": 2**31 - 1, "step": 1}, "only an overflow"),
        (loop(f"{ADD}\n{WIDE}", "icmp slt i64 %wide, 3000000000"), {"step": 256}, "only an overflow"),
        (loop("%next = add i32 %i, 1\n%at = mul i32 %next, %step", "icmp slt i32 %at, %n"), {}, "never changes"),
        (loop(f"{ADD}\n%bound = load i32, gptr %x", "icmp slt i32 %next, %bound"), {"step": -1}, "only an overflow"),
        (loop("%next = add i8 %i, 16\n%w = zext i8 %next to i32", "icmp slt i32 %w, 300", type="i8"), {}, "after 16 "),
        (loop("%next = mul i32 %i, 2", BELOW), {}, "the same in every round"),
        (loop("%next = fadd float %i, 1.0", "fcmp olt float %next, 1.0e9", "16777000.0", "float"), {}, "the same"),
        (loop(FOLLOW, "icmp sge i32 %next, 0"), {"x": [1, 2, 3, 4, 5, 6, 2]}, "repeat after 5 rounds"),
        (loop(INNER.format("%step", 1), BELOW, last="latch"), {}, "endless-loop at 16:"),
        (loop(INNER.format(1, "%step"), BELOW, last="latch"), {}, "endless-loop at 20:"),
        (loop(INNER.format(1, "%step"), BELOW, last="latch"), {"step": -1}, "endless-loop at 20:"),
        (loop(RELAY, BELOW), {"block": 128}, "the same in every round"),
        (loop(IN_MEMORY, "icmp slt i32 %new, %n"), {}, "the same in every round"),
        (loop(ADD, BELOW), {"grid": 300, "sampled": True}, "the same in every round"),
        (kernel("gptr %x", "br label %l\nl:\nstore i32 1, gptr %x\nbr label %l\nend:"), {}, "no way out"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_a_loop_that_never_ends(text, given, reason):
    found = outcome(text, **given)
    assert found.startswith("endless-loop") and reason in found, found


def test_the_lane_and_the_line_are_named():
    before = "%odd = icmp eq i32 %mine, 33350\n%by = select i1 %odd, i32 %step, i32 1"
    for step in (0, -1):
        found = outcome(loop("%next = add i32 %i, %by", BELOW, before=before), step=step, grid=300, block=128)
        assert found.startswith("endless-loop at 14: `k` is stuck in a loop\nworkgroup (260, 0, 0), wave 1, lane 6:")


@pytest.mark.parametrize(
    ("text", "given", "rounds"),
    [
        (loop(ADD, BELOW), {"n": 5000, "step": 1}, 5000),
        (loop(ADD, UNEQUAL), {"n": -3000, "step": -3}, 1000),
        (loop(ADD, "icmp ult i32 %next, %n", start=999), {"n": 1000, "step": -1}, 1000),
        (loop("%next = add i8 %i, 3", "icmp ne i8 %next, 1", type="i8"), {}, 171),
        (loop(FOLLOW, "icmp sge i32 %next, 0"), {"x": [*range(1, 500), -1]}, 500),
        (loop(INNER.format(1, 1), BELOW, last="latch"), {}, 100),
        (loop(RELAY, BELOW), {"block": 128, "step": 1}, 100),
        (loop(IN_MEMORY, "icmp slt i32 %new, %n"), {"step": 1}, 100),
        (loop(IN_LDS, "icmp slt i32 %new, %n"), {"step": 1}, 101),
        # One test could change only by an overflow, but the other ends the loop.
        (loop(f"{ADD}\n%a = {BELOW}\n%b = icmp slt i32 %rounds, 900", "and i1 %a, %b"), {"step": -1}, 900),
        # The counter rests until another value, which only a branch connects with it, has grown.
        (
            loop(
                """%late = icmp sgt i32 %rounds, 300
                br i1 %late, label %move, label %latch
                move:
                br label %latch
                latch:
                %by = phi i32 [ 0, %loop ], [ 1, %move ]
                %next = add i32 %i, %by""",
                BELOW,
                last="latch",
            ),
            {},
            400,
        ),
        # It starts in the wrong direction, and turns round.
        (
            loop("%up = icmp sgt i32 %rounds, 50\n%by = select i1 %up, i32 1, i32 -1\n%next = add i32 %i, %by", BELOW),
            {},
            200,
        ),
        (loop("%by = sub i32 %rounds, 100\n%next = add i32 %i, %by", BELOW), {}, 200),
        # Lane 0 never moves by itself, but leaves when the last lane tells it to.
        (
            loop(
                "%next = add i32 %i, %lane\n%v = call i32 @llvm.amdgcn.readlane.i32(i32 %next, i32 63)",
                "icmp slt i32 %v, %n",
            ),
            {"n": 6300},
            100,
        ),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_a_loop_that_ends(text, given, rounds):
    assert outcome(text, **given) == rounds


@pytest.mark.parametrize(
    ("text", "given"),
    [
        (loop(ADD, BELOW), {"n": 2**31 - 1, "step": 1}),
        (loop(ADD, UNEQUAL), {"n": 3_000_000_000, "step": 1}),
        (loop(ADD, "icmp ult i32 %next, %n"), {"n": 3_000_000_000, "step": 1}),
        (loop(ADD, "icmp ult i32 %next, %n", start=-1_000_000_000), {"n": 4_000_000_000, "step": -1}),
        # In a sampled run, a workgroup that was left out might have written the step.
        (loop("%next = add i32 %i, %by", BELOW, before="%by = load i32, gptr %x"), {"sampled": True}),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_a_loop_that_is_only_long_is_not_called_endless(text, given):
    assert STILL_RUNNING in outcome(text, **given)


SPIN = "%next = load atomic i32, gptr %x acquire, align 4"
SET_LATE = kernel(
    "gptr %x, gptr %scratch",
    """br label %loop
    loop:
    %i = phi i32 [ 0, %entry ], [ %next, %loop ]
    %next = add i32 %i, 1
    %done = icmp sge i32 %next, 500
    %flag = zext i1 %done to i32
    %seen = atomicrmw or gptr %x, i32 %flag release
    %again = icmp eq i32 %seen, 0
    br i1 %again, label %loop, label %end
    end:""",
)


def test_a_spin_that_stores_is_a_deadlock_unless_another_stream_ends_it():
    spin = loop(SPIN, "icmp eq i32 %next, 0")
    assert outcome(spin).startswith("deadlock")
    assert outcome(loop("%next = atomicrmw add gptr %x, i32 0 acquire", "icmp eq i32 %next, 0")).startswith("deadlock")
    bench, flag, out = Bench(sanitize=False), np.zeros(1, np.int32), np.zeros(128, np.int32)
    bench.run(bench.launch(spin, flag, out, 0, 0, stream=1), bench.launch(SET_LATE, flag, out, stream=2))
    assert out.max() > 100


@pytest.mark.parametrize("launch", [{"block": 128}, {"grid": 2}, {"grid": 300}])
def test_a_spin_that_another_wave_ends_late(launch):
    last = launch.get("grid", 1) * 128 - (1 if "block" in launch else 65)
    body = f"""%done = icmp sge i32 %rounds, 300
        %setter = icmp eq i32 %mine, {last}
        %sets = and i1 %done, %setter
        %flag = zext i1 %sets to i32
        %next = atomicrmw or gptr %x, i32 %flag acq_rel"""
    bench, out = Bench(sanitize=False), np.zeros(128 * 300, np.int32)
    bench.run(bench.launch(loop(body, "icmp eq i32 %next, 0"), np.zeros(1, np.int32), out, 0, 0, **launch))
    assert out.max() >= 300


@pytest.mark.parametrize("start", range(5))
def test_a_first_poll_that_gets_a_stale_flag_is_no_repeat(start):
    """The race detector makes it stale. Workgroup 0 sets a flag, and workgroup 1 polls it from some round on."""
    body = f"""%sets = icmp eq i32 %bid, 0
        br i1 %sets, label %set, label %loop
        set:
        store atomic i32 1, gptr %flags release, align 4
        br label %end
        loop:
        %i = phi i32 [ {-start}, %entry ], [ %next, %latch ]
        %early = icmp slt i32 %i, 0
        br i1 %early, label %latch, label %poll
        poll:
        %seen = load atomic i32, gptr %flags acquire, align 4
        br label %latch
        latch:
        %by = phi i32 [ 1, %loop ], [ %seen, %poll ]
        %next = add i32 %i, %by
        %again = icmp slt i32 %next, 1
        br i1 %again, label %loop, label %end
        end:"""
    assert run(kernel("gptr %flags", body), np.zeros(1, np.int32), grid=2) == []


@pytest.mark.parametrize("predicate", ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"])
def test_a_test_keeps_its_result_for_as_long_as_is_claimed(predicate):
    generator, compare, claims = random.Random(0), getattr(operator, predicate[-2:]), 0

    def result(a, b, round):
        values = (Progression((each.start + round * each.step) % 256, 0, 8) for each in (a, b))
        return compare(*(value.read(predicate[0] == "s") for value in values))

    for _ in range(400):
        a = Progression(generator.randrange(256), generator.randint(-6, 6), 8)
        b = Progression(generator.randrange(256), generator.choice([0, 0, 1, -2]), 8)
        rounds = rounds_stuck(predicate, a, b, [], age=4)
        claims += rounds > 0
        assert len({result(a, b, round) for round in range(300 if rounds == math.inf else rounds)}) <= 1, (a, b)
    assert claims > 20


SEED = "%seed = phi i32 [ 1, %entry ], [ %random, %loop ]"
SEEDED = """%random = mul i32 %seed, 48271
    %alive = icmp ne i32 %random, 0
    %dead = icmp eq i32 %random, 0
    {}
    %below = icmp {} i32 %next, %n
    %done = xor i1 %below, true"""
BOTH, EITHER = "and i1 %below, %alive", "or i1 %below, %alive"
SOMETIMES = "%sum = add i32 %i, 1\n%odd = trunc i32 %i to i1\n%next = select i1 %odd, i32 %i, i32 %sum"


@pytest.mark.parametrize(
    ("advance", "predicate", "test", "step", "is_bounded"),
    [
        (ADD, "slt", BOTH, 1, True),
        (ADD, "ne", BOTH, 1, True),
        (ADD, "slt", "select i1 %alive, i1 %below, i1 false", 1, True),
        (ADD, "slt", "select i1 %done, i1 false, i1 %alive", 1, True),
        (ADD, "slt", EITHER, 1, False),
        (ADD, "slt", "select i1 %alive, i1 true, i1 %below", 1, False),
        (ADD, "slt", "xor i1 %below, %dead", 1, False),
        (ADD, "slt", BOTH, 0, False),
        (ADD, "slt", BOTH, -1, False),
        (ADD, "ne", BOTH, 2, False),
        (SOMETIMES, "slt", BOTH, 1, False),
    ],
)
def test_a_counter_bounds_a_loop_only_if_it_alone_will_end_it(monkeypatch, advance, predicate, test, step, is_bounded):
    text = loop(SEEDED.format(advance, predicate), test).replace("%more = add", f"{SEED}\n%more = add")
    doubts, begin_round = [], LoopWatch.begin_round

    def asking(watch, lanes):
        begin_round(watch, lanes)
        doubts.append(watch.open_ended(lanes.block))

    monkeypatch.setattr(LoopWatch, "begin_round", asking)
    outcome(text, n=2**30 + 1, step=step)
    assert (doubts[-1] is None) == is_bounded
