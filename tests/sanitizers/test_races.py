"""What orders two accesses, and what does not."""

import numpy as np
import pytest

from tests.emulator.harness import Bench, run
from tests.emulator.sources import kernel, kinds

PLAIN_STORE = "store i32 %v, gptr %p"
THROUGH_STORE = 'call void asm sideeffect "global_store_dword $0, $1, off sc0 sc1", "v,v"(gptr %p, i32 %v)'
RELEASE, ACQUIRE = 'fence syncscope("agent") release', 'fence syncscope("agent") acquire'
SET = 'store atomic i32 %token, gptr %flag syncscope("agent") monotonic, align 4'
COUNT = '%old = atomicrmw add gptr %flag, i32 1 syncscope("agent") monotonic'
RELAXED_POLL = 'load atomic i32, gptr %flag syncscope("agent") monotonic, align 4'
SC1_POLL = 'call i32 asm sideeffect "global_load_dword $0, $1, off sc1", "=v,v"(gptr %flag)'
READ = "%got = load i32, gptr %p\nuse %got"
ADD = '%got = atomicrmw add gptr %p, i32 1 syncscope("agent") monotonic'


def handoff(store, before, after, *, signal=SET, poll=RELAXED_POLL, use=READ, producer=0):
    """Two waves of one workgroup write; its thread 0 signals. Thread 0 of each other polls, then its two waves use."""
    return kernel(
        "gptr %data, gptr %flag, i32 %token",
        f"""%p = at i32 %data, %tid
        %v = add i32 %tid, 1
        %leader = icmp eq i32 %tid, 0
        %produces = icmp eq i32 %bid, {producer}
        br i1 %produces, label %produce, label %consume
        produce:
        {store}
        {before}
        br i1 %leader, label %signal, label %end
        signal:
        {signal}
        br label %end
        consume:
        br i1 %leader, label %poll, label %told
        poll:
        %seen = {poll}
        %unset = icmp slt i32 %seen, %token
        br i1 %unset, label %poll, label %told
        told:
        {after}
        {use}
        br label %end
        end:""",
    )


def findings_of(text, grid=3, flag=0):
    return run(text, np.zeros(128, np.int32), np.array([flag], np.int32), 1, grid=grid, block=128)


BOOK = PLAIN_STORE, f"barrier\n{RELEASE}", f"{ACQUIRE}\nbarrier"
SPLIT_K = THROUGH_STORE, "vmcnt 0\nbarrier", "barrier"


@pytest.mark.parametrize(("grid", "producer"), [(3, 0), (3, 2), (130, 0), (130, 129)])
@pytest.mark.parametrize(
    ("steps", "options", "races"),
    [
        (BOOK, {}, False),
        (BOOK, {"signal": COUNT}, False),
        ((PLAIN_STORE, f"{RELEASE}\nbarrier", f"barrier\n{ACQUIRE}"), {}, False),
        (
            (PLAIN_STORE, "barrier", "barrier"),
            {"signal": SET.replace("monotonic", "release"), "poll": RELAXED_POLL.replace("monotonic", "acquire")},
            False,
        ),
        (SPLIT_K, {}, False),
        (SPLIT_K, {"poll": SC1_POLL, "use": ADD}, False),
        ((PLAIN_STORE, "barrier", BOOK[2]), {}, True),
        ((PLAIN_STORE, BOOK[1], "barrier"), {}, True),
        ((PLAIN_STORE, RELEASE, BOOK[2]), {}, True),
        ((PLAIN_STORE, BOOK[1], ACQUIRE), {}, True),
        ((PLAIN_STORE, BOOK[1].replace("agent", "workgroup"), BOOK[2]), {}, True),
        ((PLAIN_STORE, *SPLIT_K[1:]), {}, True),
        ((THROUGH_STORE, "barrier", "barrier"), {}, True),
        ((THROUGH_STORE, "barrier\nvmcnt 0", "barrier"), {"use": ADD}, True),
    ],
)
def test_handoffs_whichever_workgroup_runs_first(steps, options, races, grid, producer):
    assert kinds(findings_of(handoff(*steps, **options, producer=producer), grid)) == ["race"] * races


@pytest.mark.parametrize("producer", [0, 2])
@pytest.mark.parametrize("signal", [SET, COUNT])
@pytest.mark.parametrize("steps", [BOOK, SPLIT_K])
def test_a_flag_or_counter_left_by_the_last_launch_orders_nothing(steps, signal, producer):
    assert kinds(findings_of(handoff(*steps, signal=signal, producer=producer), flag=1)) == ["race"]


def test_a_race_names_both_lines_once():
    (finding,) = findings_of(handoff(PLAIN_STORE, "barrier", "barrier"))
    assert (finding.file, finding.line) == ("k.py", 21)
    assert finding.message == (
        "load from `arg0` (int32)\n"
        "workgroup (1, 0, 0), wave 0, byte 0: nothing orders it after the write at k.py:7"
        " by workgroup (0, 0, 0), wave 0\n"
        "the value reaches an address at k.py:22\n"
        "256 times at this line, counting each lane"
    )


@pytest.mark.parametrize(("ordering", "races"), [("acq_rel", False), ("monotonic", True)])
def test_the_last_workgroup_to_arrive_reads_all_the_partial_sums(ordering, races):
    body = f"""%own = at i32 %partials, %bid
        store i32 %bid, gptr %own
        %ticket = atomicrmw add gptr %count, i32 1 {ordering}
        %last = icmp eq i32 %ticket, 299
        br i1 %last, label %sum, label %end
        sum:
        %all = load <300 x i32>, gptr %partials, align 4
        %one = extractelement <300 x i32> %all, i32 7
        use %one
        br label %end
        end:"""
    findings = run(
        kernel("gptr %partials, gptr %count", body), np.zeros(300, "i4"), np.zeros(1, "i4"), grid=300, block=1
    )
    assert kinds(findings) == ["race"] * races


NEIGHBOUR = "%own = at i32 @lds, %tid\n%n = xor i32 %tid, 64\n%other = at i32 @lds, %n\n"
ARRIVE, DEPART = "call void @llvm.amdgcn.s.barrier.signal(i32 -1)", "call void @llvm.amdgcn.s.barrier.wait(i16 -1)"
WRITE, LOOK = "store i32 %tid, lptr %own\n", "%x = load i32, lptr %other\nuse %x\n"
WRITE_AND_WAIT = f"{WRITE}lgkmcnt 0\n"


@pytest.mark.parametrize(
    ("body", "races"),
    [
        (WRITE + LOOK, True),
        (f"{WRITE_AND_WAIT}barrier\n{LOOK}", False),
        (f"{WRITE_AND_WAIT}barrier\n{LOOK}store i32 0, lptr %own", True),
        (f"{WRITE_AND_WAIT}barrier\n{LOOK}barrier\nstore i32 0, lptr %own", False),
        (f"{WRITE}%m = xor i32 %tid, 1\n%mate = at i32 @lds, %m\n%x = load i32, lptr %mate\nuse %x", False),
        ("store i32 %tid, lptr @lds", True),
        ("store i32 7, lptr @lds\n%x = load i32, lptr @lds\nuse %x", False),
        (f"{WRITE}store i32 %n, lptr %other", False),
        (f"{WRITE}store i32 %tid, lptr %other", True),
        ("%b = at i8 @lds, %wave\n%w = trunc i32 %wave to i8\nstore i8 %w, lptr %b", False),
        (
            f"{WRITE_AND_WAIT}barrier\n%x = load i32, lptr @lds\nuse %x\n%b = at i8 @lds, %wave\nstore i8 9, lptr %b",
            True,
        ),
        (f"{WRITE_AND_WAIT}barrier\n%x = atomicrmw add lptr @lds, i32 1 monotonic", False),
        (
            f"{WRITE_AND_WAIT}barrier\n%x = atomicrmw add lptr @lds, i32 1 monotonic\n%y = load i32, lptr @lds\nuse %y",
            True,
        ),
        (
            f"{ARRIVE}\n{WRITE_AND_WAIT}{DEPART}\n{LOOK}",
            True,
        ),
        (
            f"{WRITE_AND_WAIT}{ARRIVE}\n{DEPART}\n{LOOK}",
            False,
        ),
    ],
)
def test_two_waves_in_lds(body, races):
    arch = "gfx1201" if "barrier.signal" in body else "gfx950"
    assert kinds(run(kernel("", NEIGHBOUR + body), grid=2, block=128, arch=arch)) == ["race"] * races


@pytest.mark.parametrize(("barriers", "races"), [(2, False), (1, True)])
def test_waves_that_run_a_barrier_apart(barriers, races):
    body = (
        f"""{NEIGHBOUR}%lags = icmp eq i32 %wave, 1
        br i1 %lags, label %lag, label %work
        lag:
        barrier
        br label %work
        work:
        {WRITE_AND_WAIT}"""
        + "barrier\n" * barriers
        + LOOK
    )
    assert kinds(run(kernel("", body), block=128)) == ["race"] * races


def test_a_flag_in_lds_orders_two_waves():
    body = f"""{NEIGHBOUR}%flag = at i32 @lds, 255
        store i32 0, lptr %flag
        lgkmcnt 0
        barrier
        %waits = icmp eq i32 %wave, 0
        br i1 %waits, label %poll, label %give
        poll:
        %seen = load volatile i32, lptr %flag
        %unset = icmp eq i32 %seen, 0
        br i1 %unset, label %poll, label %take
        take:
        {LOOK}br label %end
        give:
        {WRITE}store volatile i32 1, lptr %flag
        br label %end
        end:"""
    assert run(kernel("", body), block=128) == []


@pytest.mark.parametrize("writer", [0, 1, 2])
def test_a_write_races_with_any_of_many_readers(writer):
    body = f"""%x = load i32, gptr %data
        use %x
        barrier
        %writes = icmp eq i32 %bid, {writer}
        br i1 %writes, label %write, label %end
        write:
        store i32 1, gptr %data
        br label %end
        end:"""
    assert kinds(run(kernel("gptr %data", body), np.zeros(1, np.int32), grid=3, block=256)) == ["race"]


@pytest.mark.parametrize(("stream", "races"), [(1, False), (2, True)])
def test_launches_are_ordered_within_a_stream_and_by_a_run(stream, races):
    bench, data = Bench(), np.zeros(1, np.int32)
    write = bench.launch(kernel("gptr %data", "store i32 1, gptr %data"), data, stream=1)
    read = bench.launch(kernel("gptr %data", "%x = load i32, gptr %data\nuse %x"), data, stream=stream)
    assert kinds(bench.run(write, read)) == ["race"] * races
    assert bench.run(write) == bench.run(read) == []


def test_a_flag_orders_the_launches_before_and_after_it():
    bench, data, flag = Bench(), np.zeros(1, np.int32), np.zeros(1, np.int32)
    wait = f"br label %poll\npoll:\n%s = {RELAXED_POLL}\n%u = icmp eq i32 %s, 0\nbr i1 %u, label %poll, label %go\ngo:"
    steps = [(2, wait), (2, "%x = load i32, gptr %data\nuse %x"), (1, "store i32 1, gptr %data"), (1, SET)]
    launches = [
        bench.launch(kernel("gptr %data, gptr %flag, i32 %token", b), data, flag, 1, stream=s) for s, b in steps
    ]
    assert bench.run(*launches) == []


CHAIN = kernel(
    "gptr %sums, gptr %flags",
    """%next = add i32 %bid, 1
    %flag = at i32 %flags, %bid
    br label %poll
    poll:
    %seen = load atomic i32, gptr %flag acquire, align 4
    %unset = icmp eq i32 %seen, 0
    br i1 %unset, label %poll, label %go
    go:
    %back = lshr i32 %bid, 1
    %from = at i32 %sums, %back
    %before = load i32, gptr %from
    %sum = add i32 %before, 1
    %to = at i32 %sums, %next
    store i32 %sum, gptr %to
    %signal = at i32 %flags, %next
    store atomic i32 1, gptr %signal release, align 4""",
)


def test_order_is_passed_along_a_chain_of_workgroups():
    sums, flags = np.zeros(41, np.int32), np.array([1] + [0] * 40, np.int32)
    assert run(CHAIN, sums, flags, grid=40, block=1) == []
    assert sums[40] == 5


@pytest.mark.parametrize(("later", "allowed", "races"), [(1, 1, False), (1, 2, True), (2, 2, False)])
def test_a_counted_wait_covers_the_stores_before_the_latest(later, allowed, races):
    reads = "".join(f"%own{n} = load i32, lptr %own\n" for n in range(later))
    body = f"{NEIGHBOUR}{WRITE}{reads}lgkmcnt {allowed}\nbarrier\n{LOOK}"
    assert kinds(run(kernel("", body), block=128)) == ["race"] * races


def test_the_last_to_arrive_at_a_grid_barrier_need_not_poll():
    body = f"""%own = at i32 %data, %bid
        store i32 1, gptr %own
        %count = at i32 %flag, 1
        %ticket = atomicrmw add gptr %count, i32 1 acq_rel
        %last = icmp eq i32 %ticket, 2
        br i1 %last, label %open, label %poll
        open:
        store atomic i32 1, gptr %flag release, align 4
        br label %go
        poll:
        %seen = {RELAXED_POLL.replace("monotonic", "acquire")}
        %unset = icmp eq i32 %seen, 0
        br i1 %unset, label %poll, label %go
        go:
        %x = load i32, gptr %data
        use %x"""
    assert run(kernel("gptr %data, gptr %flag", body), np.zeros(3, "i4"), np.zeros(2, "i4"), grid=3, block=1) == []


@pytest.mark.parametrize(("condition", "races"), [("%last", False), ("%second", True)])
def test_a_ticket_orders_only_what_depends_on_it_even_by_way_of_lds(condition, races):
    body = f"""%own = at i32 %data, %bid
        %leader = icmp eq i32 %tid, 0
        br i1 %leader, label %draw, label %told
        draw:
        store i32 1, gptr %own
        %ticket = atomicrmw add gptr %count, i32 1 acq_rel
        store i32 %ticket, lptr @lds
        br label %told
        told:
        lgkmcnt 0
        barrier
        %drawn = load i32, lptr @lds
        %last = icmp eq i32 %drawn, 1
        %second = icmp eq i32 %bid, 1
        br i1 {condition}, label %sum, label %end
        sum:
        %x = load i32, gptr %data
        use %x
        br label %end
        end:"""
    findings = run(kernel("gptr %data, gptr %count", body), np.zeros(2, "i4"), np.zeros(1, "i4"), grid=2, block=128)
    assert kinds(findings) == ["race"] * races
