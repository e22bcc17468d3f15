"""`memcpy`, `memmove` and `memset`, and the intrinsics that load and store."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import LaunchError, Unsupported
from irguard.ir import types
from irguard.kernel.decoded import load_kernel
from irguard.kernel.operations import Load, Store
from irguard.kernel.routines import LONGEST_UNROLLED
from irguard.model import target_for
from tests.emulator.harness import run
from tests.emulator.sources import kernel, kinds
from tests.instructions.support import THREADS, evaluate, execute, lds, rng, words

GLOBAL = "ptr addrspace(1)"
SIZES = [(0, "0"), (31, "31"), (LONGEST_UNROLLED + 3, str(LONGEST_UNROLLED + 3)), (0, "%n"), (31, "%n")]


def on_bytes(name, operands, size, data):
    """`%low` is where the data starts, and `%high` five bytes on."""
    callee = f"@llvm.{name}.p1{'' if name == 'memset' else '.p1'}.i64"
    body = f"%high = at i8 %low, 5\ncall void {callee}({operands}, i1 false)"
    declaration = f"declare void {callee}({GLOBAL}, {'i8' if name == 'memset' else GLOBAL}, i64, i1)"
    return run(kernel("gptr %low, gptr %other, i64 %n", body, declaration), *data, size, block=1)


def random_bytes(size):
    return rng.integers(0, 256, size, np.uint8)


@pytest.mark.parametrize(("size", "written"), SIZES)
def test_memcpy_and_memset_change_only_their_bytes(size, written):
    target, source = random_bytes(size + 9), random_bytes(size + 1)
    want = target.copy()
    want[5 : 5 + size] = source[:size]
    assert on_bytes("memcpy", f"gptr %high, gptr %other, i64 {written}", size, (target, source)) == []
    assert_array_equal(target, want)
    want[:size] = 7
    assert on_bytes("memset", f"gptr %low, i8 7, i64 {written}", size, (target, source)) == []
    assert_array_equal(target, want)


@pytest.mark.parametrize(("size", "written"), SIZES)
@pytest.mark.parametrize(("pointers", "to", "start"), [("%high, gptr %low", 5, 0), ("%low, gptr %high", 0, 5)])
def test_memmove_overlaps_either_way(size, written, pointers, to, start):
    data = random_bytes(size + 9)
    want = data.copy()
    want[to : to + size] = data[start : start + size]
    assert on_bytes("memmove", f"gptr {pointers}, i64 {written}", size, (data, data)) == []
    assert_array_equal(data, want)


@pytest.mark.parametrize("written", ["31", "%n"])
def test_a_copy_of_one_byte_too_many_is_found_at_its_line(written):
    findings = on_bytes("memcpy", f"gptr %low, gptr %other, i64 {written}", 31, (random_bytes(31), random_bytes(30)))
    assert [(finding.kind.value, finding.line) for finding in findings] == [("out-of-bounds", 2)]


def test_each_lane_copies_its_own_number_of_bytes_to_a_private_array():
    data, sizes = words(2), np.uint32(np.arange(THREADS) % 9)
    body = """%own = alloca i64, align 8, addrspace(5)
        call void @llvm.memset.p5.i32(ptr addrspace(5) %own, i8 0, i32 8, i1 false)
        call void @llvm.memcpy.p5.p1.i32(ptr addrspace(5) %own, ptr addrspace(1) %a.at, i32 %b, i1 false)
        %r = load i64, ptr addrspace(5) %own, align 8"""
    declaration = f"declare void @llvm.memcpy.p5.p1.i32(ptr addrspace(5), {GLOBAL}, i32, i1)"
    got = evaluate(body, "i64", ("i64", data), ("i32", sizes), dtype="u1", count=8, prologue=declaration)
    assert_array_equal(got, data.view("u1") * (np.arange(8) < sizes[:, None]))


def scoped_copy(scope):
    body = """%x = call <4 x i32> @llvm.amdgcn.av.load.b128.p1(gptr %in, metadata !5)
        call void @llvm.amdgcn.av.store.b128.p1(gptr %out, <4 x i32> %x, metadata !5)"""
    return kernel("gptr %in, gptr %out", body) + f'!5 = !{{!"{scope}"}}\n'


@pytest.mark.parametrize(("scope", "reaches_others"), [("", True), ("agent", True), ("workgroup", False)])
def test_an_access_with_a_scope_reaches_other_workgroups_as_an_atomic_one_would(scope, reaches_others):
    data, out = words()[:4].copy(), np.zeros(4, np.uint32)
    assert run(scoped_copy(scope), data, out, block=1) == []
    assert_array_equal(out, data)
    accesses = load_kernel(scoped_copy(scope), "k", target_for("gfx950")).operations(Load | Store)
    assert [(access.sync.device_wide, access.type) for access in accesses] == [
        (reaches_others, types.Vector(types.I32, 4))
    ] * 2


def test_an_unknown_scope_is_refused():
    with pytest.raises(Unsupported, match="its scope is none of"):
        run(scoped_copy("lds-dma"), words(), words())


def test_a_load_for_a_cluster():
    data = words(2)
    body = f"%r = call <2 x i32> @llvm.amdgcn.cluster.load.b64.v2i32({GLOBAL} %a.at, i32 0, i32 1)"
    assert_array_equal(evaluate(body, "<2 x i32>", ("i64", data), count=2, arch="gfx1250"), data)
    with pytest.raises(LaunchError, match="only gfx1250"):
        evaluate(body, "<2 x i32>", ("i64", data), count=2)


@pytest.mark.parametrize("arch", ["gfx1201", "gfx1250"])
def test_a_transposed_load_from_global_memory(arch):
    matrices = rng.integers(0, 2**16, (THREADS // 8, 8, 8), np.uint16)
    body = f"%r = call <8 x i16> @llvm.amdgcn.global.load.tr.b128.v8i16({GLOBAL} %a.at)"
    got = evaluate(body, "<8 x i16>", ("<8 x i16>", matrices.reshape(THREADS, 8)), dtype="u2", count=8, arch=arch)
    assert_array_equal(got, matrices.transpose(0, 2, 1).reshape(THREADS, 8))


WAIT = "call void @llvm.amdgcn.s.wait.asynccnt(i16 {})"


def store_from_lds(*after, bits=32):
    """Each thread puts `%b` in LDS, and has that copied over its `%a`."""
    body = f"""%own = getelementptr i128, ptr addrspace(3) @lds, i32 %thread
        %from = getelementptr i8, ptr addrspace(3) %own, i32 4
        store i128 %b, ptr addrspace(3) %from, align 4
        call void @llvm.amdgcn.s.wait.dscnt(i16 0)
        %early = getelementptr i8, {GLOBAL} %a.at, i32 -4
        call void @llvm.amdgcn.global.store.async.from.lds.b{bits}({GLOBAL} %early, ptr addrspace(3) %own, i32 4, i32 0)
        {chr(10).join(after)}
        %r = load i128, {GLOBAL} %a.at, align 4"""
    old, new = words(4), words(4)
    got, findings = execute(body, "i128", ("i128", old), ("i128", new), count=4, arch="gfx1250", prologue=lds(2052))
    return got.view("u1"), np.hstack([new.view("u1")[:, : bits // 8], old.view("u1")[:, bits // 8 :]]), findings


@pytest.mark.parametrize("bits", [8, 32, 64, 128])
def test_a_store_from_lds(bits):
    got, want, findings = store_from_lds(WAIT.format(0), bits=bits)
    assert findings == []
    assert_array_equal(got, want)


def test_both_ends_of_a_store_from_lds_are_busy_until_it_is_waited_for():
    overwrite = "store i32 0, ptr addrspace(3) %from, align 4"
    assert store_from_lds(WAIT.format(0), overwrite)[2] == []
    assert store_from_lds(overwrite, WAIT.format(0))[2] == ["missing-wait"]
    assert store_from_lds(WAIT.format(1))[2] == ["missing-wait"]


def test_a_prefetch_through_a_descriptor_reads_nothing():
    body = "%d = descriptor %x, 4096\ncall void @llvm.amdgcn.s.buffer.prefetch.data(rsrc %d, i32 1024, i32 4)"
    assert kinds(run(kernel("gptr %x", body), words(), arch="gfx1250")) == []
