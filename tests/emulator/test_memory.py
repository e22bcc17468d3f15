import numpy as np
import pytest

from irguard.findings import LaunchError
from tests.emulator.harness import run
from tests.emulator.sources import kernel, kinds


def test_a_clipped_store_is_dropped():
    body = """%d = descriptor %out, 24
        %o = mul i32 %tid, 16
        call void @llvm.amdgcn.raw.ptr.buffer.store.v4i32(<4 x i32> splat (i32 7), rsrc %d, i32 %o, i32 0, i32 0)"""
    out = np.zeros(8, np.int32)
    assert run(kernel("gptr %out", body), out) == []
    assert out.tolist() == [7] * 6 + [0] * 2


@pytest.mark.parametrize("sanitize", [False, True])
@pytest.mark.parametrize(
    "access", ["store i32 1, gptr %p", "%v = load i32, gptr %p", "%v = atomicrmw add gptr %p, i32 1 monotonic"]
)
def test_the_hosts_memory_is_out_of_reach(access, sanitize):
    host = np.zeros(64, np.int32)
    with pytest.raises(LaunchError) as caught:
        run(kernel("gptr %x", f"%p = at i32 %x, %tid\n{access}"), host.ctypes.data, sanitize=sanitize)
    assert (caught.value.finding.kind.value, caught.value.finding.line) == ("out-of-bounds", 2)
    assert not host.any()


def test_a_fault_keeps_what_was_found_before_it():
    body = "%p = at i32 %x, 4\nstore i32 1, gptr %p\nstore i32 1, gptr null"
    with pytest.raises(LaunchError) as caught:
        run(kernel("gptr %x", body), np.zeros(4, np.int32))
    assert [finding.line for finding in (*caught.value.earlier, caught.value.finding)] == [2, 3]


def test_flat_pointers_reach_lds_and_two_tensors_in_one_instruction():
    body = """%own = at i32 @lds, %tid
        store i32 -1, lptr %own
        %l = addrspacecast lptr @lds to ptr
        %a = addrspacecast gptr %x to ptr
        %b = addrspacecast gptr %y to ptr
        %low = icmp ult i32 %tid, 2
        %odd = trunc i32 %tid to i1
        %g = select i1 %odd, ptr %a, ptr %b
        %base = select i1 %low, ptr %l, ptr %g
        %p = getelementptr i32, ptr %base, i32 %tid
        %v = load i32, ptr %p
        %to = at i32 %out, %tid
        store i32 %v, gptr %to"""
    x, y, out = np.arange(10, 16, dtype=np.int32), np.arange(20, 26, dtype=np.int32), np.zeros(6, np.int32)
    assert run(kernel("gptr %x, gptr %y, gptr %out", body), x, y, out, block=6) == []
    assert out.tolist() == [-1, -1, 22, 13, 24, 15]


def test_dynamic_lds_follows_the_static_and_is_each_workgroups_own():
    body = """store i32 100, lptr @lds
        %p = at i32 @dynamic, %tid
        store i32 %bid, lptr %p
        %a = load i32, lptr @lds
        %b = load i32, lptr @dynamic
        %v = add i32 %a, %b
        %to = at i32 %out, %bid
        store i32 %v, gptr %to"""
    text, out = (
        kernel("gptr %out", body, "@dynamic = external addrspace(3) global [0 x i8], align 16"),
        np.zeros(3, "i4"),
    )
    assert run(text, out, grid=3, dynamic_lds=256) == []
    assert out.tolist() == [100, 101, 102]
    assert kinds(run(text, out, dynamic_lds=252)) == ["out-of-bounds"]


def test_a_constant_table_and_a_struct_argument():
    body = """%i = extractvalue <{ i8, <{ i32 }> }> %s, 1, 0
        %p = getelementptr [3 x i16], ptr addrspace(4) @table, i32 0, i32 %i
        %v = load i16, ptr addrspace(4) %p
        store i16 %v, gptr %out"""
    table, out = "@table = internal addrspace(4) constant [3 x i16] [i16 4, i16 5, i16 -6]", np.zeros(1, np.int16)
    assert run(kernel("gptr %out, <{ i8, <{ i32 }> }> %s", body, table), out, b"\xff\x02\0\0\0") == []
    assert out.tolist() == [-6]


@pytest.mark.parametrize("counters", [1, 3, 100])
@pytest.mark.parametrize(("operation", "step"), [("add", 1), ("sub", -1)])
def test_atomics_give_each_lane_a_ticket_of_its_own(operation, step, counters):
    body = f"""%g = mul i32 %bid, 100
        %i = add i32 %g, %tid
        %c = urem i32 %i, {counters}
        %p = at i32 %counts, %c
        %old = atomicrmw {operation} gptr %p, i32 1 monotonic
        %to = at i32 %out, %i
        store i32 %old, gptr %to"""
    counts, out = np.zeros(counters, np.int32), np.zeros((300 // counters, counters), np.int32)
    assert run(kernel("gptr %counts, gptr %out", body), counts, out, grid=3, block=100) == []
    assert (counts == step * len(out)).all()
    assert (np.sort(step * out, axis=0) == np.arange(len(out))[:, None]).all()


def test_one_lane_wins_a_compare_and_swap():
    body = """%mine = add i32 %tid, 1
        %pair = cmpxchg gptr %x, i32 0, i32 %mine monotonic monotonic
        %won = extractvalue { i32, i1 } %pair, 1
        %to = at i8 %out, %tid
        store i1 %won, gptr %to"""
    x, out = np.zeros(1, np.int32), np.zeros(128, np.int8)
    assert run(kernel("gptr %x, gptr %out", body), x, out, block=128) == []
    assert np.flatnonzero(out).tolist() == [x[0] - 1]


COPY = "call void @llvm.amdgcn.raw.ptr.buffer.load.async.lds(rsrc %d, lptr {}, i32 4, i32 %o, i32 {}, i32 0, i32 0)"
MARK = "call void @llvm.amdgcn.asyncmark()"


@pytest.mark.parametrize(
    ("between", "wait", "landed"),
    [
        (MARK, "barrier", 0),
        (MARK, "vmcnt 2", 0),
        (MARK, "vmcnt 1", 1),
        (MARK, "vmcnt 0", 2),
        (MARK, "%other = load i32, gptr %x\nvmcnt 1", 2),
        (MARK, f"{MARK}\ncall void @llvm.amdgcn.wait.asyncmark(i16 1)", 1),
        (MARK, "call void @llvm.amdgcn.wait.asyncmark(i16 0)", 1),
        ("barrier", f"{MARK}\ncall void @llvm.amdgcn.wait.asyncmark(i16 0)", 2),
    ],
)
def test_a_copy_lands_when_it_is_waited_for_and_not_before(between, wait, landed):
    body = f"""%d = descriptor %x, 512
        %o = mul i32 %tid, 4
        %second = at i32 @lds, 64
        {COPY.format("@lds", 0)}
        {between}
        {COPY.format("%second", 256)}
        {wait}
        %from = at i64 @lds, %tid
        %v = load i64, lptr %from
        %to = at i64 %out, %tid
        store i64 %v, gptr %to"""
    x, out = np.arange(128, dtype=np.int32), np.zeros(128, np.int32)
    text = kernel("gptr %x, gptr %out", body)
    run(text, x, out, sanitize=False)
    assert out.tolist() == [*range(64 * landed), *[-1] * (128 - 64 * landed)]
    # Once the sanitizer has reported the read, it gives what hardware usually does.
    assert kinds(run(text, x, out)) == ["missing-wait"] * (landed < 2)
    assert out.tolist() == x.tolist()
