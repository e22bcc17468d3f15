"""A hazard that hardware survives is a finding only if it changes what the kernel does."""

import numpy as np
import pytest

from irguard.findings import LaunchError
from tests.emulator.harness import Bench, run
from tests.emulator.sources import kernel, kinds

KEEP = "%to = at i32 %out, %tid\nstore i32 %r, gptr %to"
BARRIER = "lgkmcnt 0\nbarrier"


def findings_of(body, block=64, **options):
    text = kernel("gptr %x, gptr %out", f"{body}\n{KEEP}")
    return run(text, np.arange(256, dtype=np.int32), np.zeros(256, np.int32), block=block, **options)


READ, WRITE = "%v = load i32, lptr @lds", "%own = at i32 @lds, %tid\nstore i32 {}, lptr %own"


@pytest.mark.parametrize("order", ["{read}\n{write}", "{write}\n{read}"])
@pytest.mark.parametrize(
    ("stored", "keepers", "races"),
    [("%bid", 64, False), ("%bid", 65, True), ("7", 256, False)],
)
def test_a_racing_read_whichever_comes_first(order, stored, keepers, races):
    steps = order.format(read=READ, write=WRITE.format(stored))
    body = f"""store i32 7, lptr @lds\n{BARRIER}\n{steps}
        %k = icmp ult i32 %tid, {keepers}
        %r = select i1 %k, i32 %v, i32 0"""
    assert kinds(findings_of(body, block=256)) == ["race"] * races


IDLE = "%idle = add i32 %v, 1"
CHOOSE = """%big = icmp sgt i32 %v, 5
    br i1 %big, label %high, label %low
    high:
    {high}
    br label %join
    low:
    br label %join
    join:
    %chosen = phi i32 [ 1, %high ], [ 2, %low ]
    %same = phi i32 [ %tid, %high ], [ %tid, %low ]
    %k = icmp ult i32 %tid, {keepers}
    %r = select i1 %k, i32 {kept}, i32 0"""


@pytest.mark.parametrize(
    ("high", "kept", "keepers", "races"),
    [
        pytest.param(IDLE, "%chosen", 64, False, id="spare-waves-drop-the-choice"),
        pytest.param(IDLE, "%chosen", 65, True, id="one-spare-lane-keeps-it"),
        pytest.param(IDLE, "%same", 256, False, id="both-ways-give-the-same"),
        pytest.param("%p = at i32 %x, %tid\nstore i32 0, gptr %p", "%same", 64, True, id="it-decides-a-store"),
    ],
)
@pytest.mark.parametrize("before", [3, 7], ids=["not-taken", "taken"])
def test_a_racing_read_that_decides_a_branch(before, high, kept, keepers, races):
    steps = f"store i32 {before}, lptr @lds\n{BARRIER}\n{READ}\n{WRITE.format('%bid')}"
    body = f"{steps}\n{CHOOSE.format(high=high, kept=kept, keepers=keepers)}"
    assert kinds(findings_of(body, block=256)) == ["race"] * races


def test_a_racing_read_that_decides_how_long_a_loop_runs():
    body = f"""store i32 7, lptr @lds\n{BARRIER}\n{READ}\n{WRITE.format("%bid")}
        br label %before
        before:
        br label %loop
        loop:
        %i = phi i32 [ 0, %before ], [ %next, %loop ]
        %next = add i32 %i, 1
        %again = icmp ult i32 %next, %v
        br i1 %again, label %loop, label %end
        end:
        %r = add i32 %tid, 0"""
    (finding,) = findings_of(body, block=256)
    assert "reaches a branch" in finding.message


@pytest.mark.parametrize("keeper", range(1, 8))
def test_one_of_many_racing_readers_keeps_its_value(keeper):
    body = f"""store i32 7, lptr @lds\n{BARRIER}\n{READ}
        %k = icmp eq i32 %wave, {keeper}
        %s = select i1 %k, i32 %v, i32 0
        use %s
        %first = icmp eq i32 %tid, 0
        br i1 %first, label %write, label %end
        write:
        store i32 0, lptr @lds
        br label %end
        end:"""
    assert kinds(run(kernel("", body), block=512)) == ["race"]


def test_storing_a_value_twice_does_not_hide_the_first_store():
    body = f"""{WRITE.format(7)}\n{BARRIER}\nstore i32 1, lptr %own\nstore i32 1, lptr %own
        %n = xor i32 %tid, 64
        %other = at i32 @lds, %n
        %r = load i32, lptr %other"""
    assert kinds(findings_of(body, block=128)) == ["race"]


def test_the_second_look_leaves_the_results_of_one_run():
    body = """%first = load i32, gptr %x
        %base = mul i32 %bid, 64
        %i = add i32 %base, %tid
        %p = at i32 %x, %i
        %v = load i32, gptr %p
        %more = add i32 %v, 1
        store i32 %more, gptr %p"""
    x = np.zeros(64 * 600, np.int32)
    assert run(kernel("gptr %x", body), x, grid=600) == []
    assert (x == 1).all()


@pytest.mark.parametrize(("element", "expected"), [(1, []), (2, ["out-of-bounds", "uninitialized"])])
def test_a_wide_read_that_ends_past_its_array(element, expected):
    body = f"""%p = at i32 @lds, 254
        store i64 0, lptr %p
        %v = load <4 x i32>, lptr %p, align 8
        %r = extractelement <4 x i32> %v, i32 {element}"""
    text = kernel("gptr %out", f"{body}\n{KEEP}")
    assert kinds(run(text, np.zeros(64, np.int32), dynamic_lds=64)) == expected


def test_a_global_read_past_a_tensor_counts_even_if_it_is_dropped():
    assert kinds(findings_of("%p = at i32 %x, 256\n%v = load i32, gptr %p\n%r = add i32 0, 0")) == ["out-of-bounds"]


def test_the_launch_goes_on_after_a_small_overrun_and_ends_at_a_large_one():
    bench, x = Bench(), np.full(4, 9, np.int32)
    text = kernel("gptr %x, i32 %i", "%p = at i32 %x, %i\n%v = load i32, gptr %p\nstore i32 %v, gptr %x")
    assert kinds(bench.run(bench.launch(text, x, 1000))) == ["out-of-bounds"]
    assert x.tolist() == [0, 9, 9, 9]
    with pytest.raises(LaunchError, match="out-of-bounds"):
        bench.run(bench.launch(text, x, 1 << 20))


@pytest.mark.parametrize(
    ("size", "result", "expected"),
    [(1024, "0", []), (1024, "%v", ["uninitialized"]), (2**32 - 1, "0", ["uninitialized"])],
)
def test_a_never_written_offset_for_a_descriptor(size, result, expected):
    body = f"""%junk = load i32, lptr @lds
        %o = and i32 %junk, 252
        %d = descriptor %x, {size}
        %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(rsrc %d, i32 %o, i32 0, i32 0)
        %r = add i32 {result}, 0"""
    assert kinds(findings_of(body)) == expected


@pytest.mark.parametrize(
    ("size", "offset", "keeps", "expected"),
    [
        (2**31 - 2, -4, True, ["out-of-bounds"]),
        (2**31 - 2, -4, False, []),
        (2**31 - 2, -(2**31), True, []),
        (2**31 - 2, -(2**31) + 16, True, []),
        (1024, -4, True, []),
    ],
)
def test_a_descriptor_that_is_there_to_mask_clips_only_its_sentinel(size, offset, keeps, expected):
    body = f"""%d = descriptor %x, {size}
        %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(rsrc %d, i32 {offset}, i32 0, i32 0)
        %r = add i32 {"%v" if keeps else 0}, 0"""
    assert kinds(findings_of(body)) == expected


@pytest.mark.parametrize(
    ("type", "index", "align", "expected"),
    [("i32", 1, 8, []), ("<8 x i32>", 4, 32, []), ("<8 x i32>", 2, 32, ["misaligned"])],
)
def test_no_instruction_needs_more_alignment_than_its_width(type, index, align, expected):
    body = f"%p = at i32 @lds, {index}\nstore {type} zeroinitializer, lptr %p, align {align}\n%r = add i32 0, 0"
    assert kinds(findings_of(body)) == expected


@pytest.mark.parametrize(("kept", "races"), [("%a", 1), ("%b", 1), ("%both", 2)])
def test_of_two_racing_reads_that_pass_through_lds_only_one_that_matters_is_reported(kept, races):
    body = f"""%own = at i32 %x, %tid
        store i32 %bid, gptr %own
        %first = xor i32 %tid, 64
        %second = xor i32 %tid, 65
        %p = at i32 %x, %first
        %q = at i32 %x, %second
        %v = load i32, gptr %p
        %w = load i32, gptr %q
        %next = add i32 %tid, 128
        %low = at i32 @lds, %tid
        %high = at i32 @lds, %next
        store i32 %v, lptr %low
        store i32 %w, lptr %high
        %a = load i32, lptr %low
        %b = load i32, lptr %high
        %both = add i32 %a, %b
        %r = add i32 {kept}, 0"""
    assert [finding.kind.value for finding in findings_of(body, block=128)] == ["race"] * races
