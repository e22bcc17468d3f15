"""The native engine passes no launch in which the interpreter finds something."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from irguard.model.views import View
from tests.emulator.harness import Bench
from tests.emulator.random_kernels import GROUPS, THREADS, WORDS, random_kernel
from tests.emulator.sources import kernel
from tests.native.support import needs_compiler, verdicts

pytestmark = needs_compiler
COUNT = 300
RIGHT = f"""%first = mul i32 %bid, 128
    %id = add i32 %first, %tid
    %d = descriptor %x, {4 * COUNT}
    %offset = shl i32 %id, 2
    %start = mul i32 %wave, 64
    %tile = at i32 @lds, %start
    call void @llvm.amdgcn.raw.ptr.buffer.load.async.lds(rsrc %d, lptr %tile, i32 4, i32 %offset, i32 0, i32 0, i32 0)
    vmcnt 0
    barrier
    %other = xor i32 %tid, 64
    %theirs = at i32 @lds, %other
    %copied = load i32, lptr %theirs, align 4
    %upper = add i32 %tid, 128
    %own = at i32 @lds, %upper
    store i32 %copied, lptr %own
    lgkmcnt 0
    barrier
    %across = xor i32 %upper, 64
    %back = at i32 @lds, %across
    %returned = load i32, lptr %back
    barrier
    store i32 %id, lptr %own
    %inside = icmp ult i32 %id, {COUNT}
    br i1 %inside, label %write, label %end
    write:
    %wide = zext i32 %id to i64
    %far = mul i64 %wide, 16777216
    %index = lshr i64 %far, 24
    %to = getelementptr i32, gptr %out, i64 %index
    store i32 0, gptr %to, align 4
    %zero = load i32, gptr %to, align 4
    %divisor = or i32 %zero, 1
    %part = udiv i32 %returned, %divisor
    %number = uitofp i32 %part to float
    %scaled = fmul fast float %number, 0.5
    %whole = fptosi float %scaled to i32
    store i32 %whole, gptr %to, align 4
    br label %end
    end:"""
NARROWED = "%low = mul i32 %id, 16777216\n%far = zext i32 %low to i64"
MUTANTS = {
    "no wait for the copy": ("vmcnt 0\n", "", "missing-wait"),
    "a wait that leaves it in flight": ("vmcnt 0", "vmcnt 1", "missing-wait"),
    "no barrier after the copy": ("vmcnt 0\n    barrier", "vmcnt 0", "missing-wait"),
    "a store of what was copied": (
        "vmcnt 0\n",
        "vmcnt 0\n%n = xor i32 %tid, 64\n%p = at i32 @lds, %n\n%same = xor i32 %id, 64\n"
        "%has = icmp ult i32 %same, 300\n%word = select i1 %has, i32 %same, i32 0\n"
        "store i32 %word, lptr %p\nlgkmcnt 0\n",
        "missing-wait",
    ),
    "no wait for the store": ("lgkmcnt 0\n", "", "race"),
    "no barrier after the store": ("lgkmcnt 0\n    barrier", "lgkmcnt 0", "race"),
    "no barrier after the read": ("%back\n    barrier", "%back", "race"),
    "a barrier under the mask": ("write:", "write:\nbarrier", "barrier-divergence"),
    "no mask": ("br i1 %inside", "br i1 true", "out-of-bounds"),
    "a mask that is one too long": ("icmp ult", "icmp ule", "out-of-bounds"),
    "no store to LDS": ("store i32 %copied, lptr %own\n", "", "uninitialized"),
    "no store to the tensor": ("store i32 0, gptr %to, align 4\n", "", "uninitialized"),
    "a narrowed offset": ("%far = mul i64 %wide, 16777216", NARROWED, "race"),
    "a wrap that lands in bounds": ("shl i32 %id, 2", "mul i32 %id, 1073741828", "offset-overflow"),
    "a read past LDS": ("xor i32 %upper, 64", "add i32 %upper, 1", "out-of-bounds"),
    "a descriptor that is too long": (f"%x, {4 * COUNT}", f"%x, {4 * COUNT + 4}", "out-of-bounds"),
    "workgroups that overlap": ("mul i32 %bid, 128", "mul i32 %bid, 127", "race"),
    "a claim of alignment": ("%theirs = at i32 @lds, %other", "%theirs = at i16 @lds, %other", "misaligned"),
    "a divisor of zero": ("or i32 %zero, 1", "or i32 %zero, 0", "error"),
    "an infinity under fast": ("%number, 0.5", "%number, 0x47EFFFFFE0000000", "undefined-value"),
    "a conversion out of range": ("%number, 0.5", "%number, 1.0e9", "undefined-value"),
}


def launch_of(body, bench):
    x, out = np.arange(COUNT, dtype=np.uint32), np.zeros(COUNT, np.uint32)
    bench.buffer(out, initialized=False)
    text = kernel("gptr %x, gptr %out", body)
    return bench.launch(text, x, out, grid=3, block=128)


def test_the_right_kernel_is_proved_clean():
    bench = Bench()
    assert verdicts(bench, launch_of(RIGHT, bench)) == ("", [])


@pytest.mark.parametrize("mutant", MUTANTS)
def test_a_mutant_is_left_to_the_interpreter(mutant):
    old, new, kind = MUTANTS[mutant]
    reason, found = verdicts(bench := Bench(), launch_of(RIGHT.replace(old, new), bench))
    assert reason and not reason.startswith("it lacks") and kind in found, (reason, found)


@pytest.mark.parametrize(
    ("strides", "expected"), [((8, 1), []), ((16, 1), ["out-of-bounds"]), ((8, 2), ["out-of-bounds"])]
)
def test_a_store_must_stay_in_its_view(strides, expected):
    bench, out = Bench(), np.zeros(256, np.uint32)
    launch = bench.launch(kernel("gptr %out", "%to = at i32 %out, %tid\nstore i32 1, gptr %to"), out)
    view = View(bench.buffer(out).ctypes.data, "int32", 4, (8, 8 // strides[1]), strides, frozenset())
    reason, found = verdicts(bench, replace(launch, views=(view,)))
    assert (bool(reason), found) == (bool(expected), expected)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("into", ["%out", "%x"])
def test_a_read_of_never_written_memory_is_seen_in_each_way_to_load(stride, into):
    """Lanes that lie side by side are copied at once, and only the reads of a tensor that is written are stamped."""
    bench, x, out = Bench(), np.zeros(128, np.uint32), np.zeros(128, np.uint32)
    bench.buffer(x, initialized=False)
    body = f"""%index = mul i32 %tid, {stride}
        %from = at i32 %x, %index
        %word = load i32, gptr %from
        %to = at i32 {into}, %index
        %more = add i32 %word, 1
        store i32 %more, gptr %to"""
    launch = bench.launch(kernel("gptr %x, gptr %out", body), x, out)
    assert verdicts(bench, launch) == ("a read of never-written memory", ["uninitialized"])


def test_lanes_are_not_taken_to_be_in_order_because_the_first_and_last_are():
    bench, x, out = Bench(), np.arange(64, dtype=np.uint32), np.zeros(64, np.uint32)
    body = """%is_odd_one = icmp eq i32 %tid, 9
        %index = select i1 %is_odd_one, i32 3, i32 %tid
        %from = at i32 %x, %index
        %word = load i32, gptr %from
        %to = at i32 %out, %tid
        store i32 %word, gptr %to"""
    assert verdicts(bench, bench.launch(kernel("gptr %x, gptr %out", body), x, out)) == ("", [])
    assert bench.buffer(out)[9] == 3


def test_a_copy_may_not_overwrite_what_another_wave_has_just_stored():
    stores = "%n = xor i32 %tid, 64\n%p = at i32 @lds, %n\nstore i32 7, lptr %p\nlgkmcnt 0\n%d = descriptor"
    reason, found = verdicts(bench := Bench(), launch_of(RIGHT.replace("%d = descriptor", stores), bench))
    assert (reason, found) == ("writes to LDS may race", ["race"])


def test_a_barrier_that_some_lanes_miss_is_seen_where_nothing_else_goes_wrong():
    body = "%low = icmp ult i32 %tid, 9\nbr i1 %low, label %wait, label %end\nwait:\nbarrier\nbr label %end\nend:"
    bench = Bench()
    launch = bench.launch(kernel("gptr %out", body), np.zeros(1, np.uint32), block=128)
    assert verdicts(bench, launch) == ("some lanes miss a barrier", ["barrier-divergence"])


def test_random_kernels_with_hazards():
    seen = Counter()
    for seed in range(120):
        bench, data = Bench(), np.random.default_rng(seed).integers(0, 2**32, WORDS, np.uint32)
        launch = bench.launch(random_kernel(seed), data, np.zeros(WORDS, np.uint32), grid=GROUPS, block=THREADS)
        reason, found = verdicts(bench, launch)
        seen.update(found or ["given up" if reason else "proved"])
    assert min(seen[each] for each in ("proved", "race", "missing-wait", "uninitialized", "offset-overflow")) >= 4, seen
