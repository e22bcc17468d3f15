import operator

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from irguard.findings import Unsupported
from tests.instructions.support import LANE, THREADS, evaluate, execute, lds, rng, words

X, Y = words(), words()
FLOATS = rng.normal(size=(2, THREADS)).astype(np.float32)
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
RSRC = "%rsrc = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %b.all, i16 0, i64 4096, i32 159744)"  # noqa: E501


def asm(text, constraints="", arguments="", type="void"):
    escaped = text.replace("\n", "\\0A\\09")
    return f'call {type} asm sideeffect "{escaped}", "{constraints}"({arguments})'


def compute(text, constraints, *operands, type="i32", **options):
    arguments = ", ".join(f"{kind} %{name}" for (kind, _), name in zip(operands, "abcd", strict=False))
    return evaluate(f"%r = {asm(text, constraints, arguments, type)}", type, *operands, **options)


def test_empty_assembly_passes_tied_operands_through():
    body = f"""%s = {asm("; anchor", "=v,=v,1,0", "i32 %a, i32 %b", "{ i32, i32 }")}
        %r = extractvalue {{ i32, i32 }} %s, 0"""
    assert_array_equal(evaluate(body, "i32", ("i32", X), ("i32", Y)), Y)


def test_moves_and_literals():
    assert_array_equal(compute("s_setprio 1\nv_mov_b32_e32 $0, ${1} // a copy", "=v,v", ("i32", X)), X)
    assert (compute("v_mov_b32 $0, -2.0", "=v", type="float", dtype="f4") == -2).all()
    assert_array_equal(compute("s_add_u32 $0, $1, 0x10", "=s,s", ("i32", X)), np.repeat(X[[0, 64]] + 16, 64))


@pytest.mark.parametrize("kind", ["i32", "u32", "f32"])
@pytest.mark.parametrize("relation", RELATIONS)
def test_compare_and_select(relation, kind):
    x, y = rng.integers(-2, 3, (2, THREADS)).astype(f"{kind[0]}4")
    name = "neq" if (relation, kind) == ("ne", "f32") else relation
    text = f"v_cmp_{name}_{kind}_e32 vcc, $1, $2\nv_cndmask_b32_e32 $0, 7, $3, vcc"
    got = compute(text, "=v,v,v,v,~{vcc}", ("i32", x), ("i32", y), ("i32", X))
    assert_array_equal(got, np.where(RELATIONS[relation](x, y), X, 7))


def test_a_lane_mask_can_pass_from_one_call_to_another():
    body = f"""%m = {asm("v_cmp_lt_u32_e64 $0, $1, $2", "=s,v,v", "i32 %a, i32 %b", "i64")}
        %r = {asm("v_cndmask_b32_e64 $0, $2, $1, $3", "=v,v,v,s", "i32 %a, i32 %b, i64 %m", "i32")}"""
    assert_array_equal(evaluate(body, "i32", ("i32", X), ("i32", Y)), np.minimum(X, Y))


@pytest.mark.parametrize(("name", "dtype"), [("bf16", torch.bfloat16), ("f16", torch.float16)])
def test_packed_conversions(name, dtype):
    got = compute(f"v_cvt_pk_{name}_f32 $0, $1, $2", "=v,v,v", *(("float", x) for x in FLOATS), dtype="i2", count=2)
    assert_array_equal(got, torch.from_numpy(FLOATS.T).to(dtype).view(torch.int16))


@pytest.mark.parametrize(("name", "want"), [("exp", 2**16), ("log", 4), ("rcp", 1 / 16), ("rsq", 1 / 4), ("sqrt", 4)])
def test_math(name, want):
    assert_allclose(compute(f"v_{name}_f32 $0, 16.0", "=v", type="float", dtype="f4"), want, rtol=1e-6)


def test_sdwa_selects_a_byte():
    options = {"type": "float", "dtype": "f4"}
    text = "v_cvt_off_f32_i4_sdwa $0, $1 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_2"
    assert_array_equal(compute(text, "=v,v", ("i32", X), **options) * 16, (X << 12).view(np.int32) >> 28)


ADDRESSES = {
    "global": ("$1, off", "v", "ptr addrspace(1) %b.at"),
    "global from a scalar base": ("$1, $2", "v,s", "i32 %n, ptr addrspace(1) %b.all"),
    "buffer": ("$1, $2, 0 offen", "v,s", "i32 %n, ptr addrspace(8) %rsrc"),
    "lds": ("$1", "v", "ptr addrspace(3) %own"),
}


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("form", ADDRESSES)
def test_a_store_and_a_load_agree_with_plain_ones(form, count):
    where, constraints, address = ADDRESSES[form]
    space, type, data = form.split()[0], f"<{count} x i32>", words(count)
    if space == "lds":
        store, load = f"ds_write_b{32 * count} $1, $0 offset:16", f"ds_read_b{32 * count} $0, $1 offset:16"
        pointer, base = "ptr addrspace(3)", "%own"
    else:
        size = "dword" + f"x{count}" * (count > 1)
        operands = f"$0, {where}" if space == "buffer" else where.replace("$1", "$1, $0")
        store = f"{space}_store_{size} {operands} offset:16 sc0 sc1"
        load = f"{space}_load_{size} $0, {where} offset:16 nt"
        pointer, base = "ptr addrspace(1)", "%b.at"
    setup = f"""{RSRC}
        %n = mul i32 %thread, 32
        %own = getelementptr i8, ptr addrspace(3) @lds, i32 %n
        %p = getelementptr i8, {pointer} {base}, i32 16"""
    for write, read in (
        (asm(store, f"v,{constraints}", f"{type} %a, {address}"), f"load {type}, {pointer} %p, align 4"),
        (f"store {type} %a, {pointer} %p, align 4", asm(load, f"=v,{constraints}", address, type)),
    ):
        body = f"{setup}\n{write}\n%r = {read}"
        got = evaluate(body, type, (type, data), ("i32", words(8)), count=count, prologue=lds(4096))
        assert_array_equal(got, data)


def exchange(synchronize, **options):
    """The first wave and the last trade values through LDS."""
    body = f"""%own = getelementptr i32, ptr addrspace(3) @lds, i32 %thread
        %other = xor i32 %thread, 64
        %theirs = getelementptr i32, ptr addrspace(3) @lds, i32 %other
        store i32 %a, ptr addrspace(3) %own, align 4
        %wave = lshr i32 %thread, 6
        {synchronize}
        %r = load i32, ptr addrspace(3) %theirs, align 4"""
    return execute(body, "i32", ("i32", X), prologue=lds(512), **options)


@pytest.mark.parametrize(
    ("arch", "text"),
    [
        ("gfx942", "s_waitcnt vmcnt(0) lgkmcnt(0)\ns_barrier"),
        ("gfx942", "buffer_wbl2 sc1\ns_waitcnt 0\ns_barrier\nbuffer_inv sc1"),
        ("gfx1201", "s_wait_dscnt 0x0\ns_barrier_signal -1\ns_barrier_wait -1"),
        ("gfx1100", "s_wait_idle\ns_barrier"),
        ("gfx1250", "s_wait_idle\ns_barrier_signal -1\ns_barrier_wait -1"),
    ],
)
def test_barriers(arch, text):
    got, findings = exchange(asm(text), arch=arch)
    assert findings == []
    assert_array_equal(got, np.roll(X, 64))


@pytest.mark.parametrize("counter", ["loadcnt", "storecnt"])
@pytest.mark.parametrize(("counts", "is_ordered"), [("0x3f00", True), ("0x003f", False)])
def test_a_wait_for_two_counters_has_lds_in_its_low_byte(counter, counts, is_ordered):
    text = f"s_wait_{counter}_dscnt {counts}\ns_barrier_signal -1\ns_barrier_wait -1"
    assert (exchange(asm(text), arch="gfx1201")[1] == []) == is_ordered


@pytest.mark.parametrize(
    ("wait", "findings"),
    [
        ("s_wait_idle", []),
        ("s_wait_storecnt_dscnt 0x003f", []),
        ("s_wait_storecnt_dscnt 0x3f00", ["race"]),
        ("s_wait_loadcnt_dscnt 0x0", ["race"]),
    ],
)
def test_a_global_store_crosses_a_barrier_only_after_a_wait_for_stores(wait, findings):
    synchronize = asm(f"{wait}\ns_barrier_signal -1\ns_barrier_wait -1")
    body = f"""%own = getelementptr i32, ptr addrspace(1) %b.all, i32 %thread
        %other = xor i32 %thread, 64
        %theirs = getelementptr i32, ptr addrspace(1) %b.all, i32 %other
        store i32 %a, ptr addrspace(1) %own, align 4
        {synchronize}
        %r = load i32, ptr addrspace(1) %theirs, align 4"""
    assert sorted(set(execute(body, "i32", ("i32", X), ("i32", Y), arch="gfx1201")[1])) == findings


def test_each_wave_takes_its_own_branch_round_a_barrier():
    def barrier_unless(compare, branch):
        return asm(f"s_waitcnt 0\ns_cmp_{compare} $0, 0\ns_cbranch_{branch} 1f\ns_barrier\n1:", "s", "i32 %wave")

    got, findings = exchange(barrier_unless("eq_u32", "scc0") + "\n" + barrier_unless("eq_u32", "scc1"))
    assert findings == []
    assert_array_equal(got, np.roll(X, 64))
    assert "race" in exchange(barrier_unless("lt_i32", "scc0"))[1]


@pytest.mark.parametrize(
    ("text", "constraints", "reason"),
    [
        ("v_cubeid_f32 $0, $1, $1, $1", "=v,v", "v_cubeid_f32"),
        ("v_add_f32 $0, $1, $1 mul:2", "=v,v", "the modifier mul"),
        ("v_mov_b32 $0, -$1", "=v,v", "holds nothing"),
        ("v_mov_b32 $0, v3", "=v,v", "v3 holds nothing"),
        ("v_mov_b32 v3, $1", "=v,v", "not an output"),
        ("s_nop 0", "=v,v", "never written"),
        ("s_mov_b32 $0, m0", "=s,v", "no inline assembly has set"),
        ("v_mov_b32 $0, $1", "={v0},v", "the constraint"),
        ("s_cmp_eq_u32 $1, 0\ns_cbranch_scc0 1f\nv_mov_b32 $0, 1\n1:", "=v,s", "may skip only"),
        ("1:\ns_cmp_eq_u32 $1, 0\ns_cbranch_scc0 1b", "=v,s", "not further on"),
    ],
)
def test_other_forms_are_refused(text, constraints, reason):
    with pytest.raises(Unsupported, match=reason):
        compute(text, constraints, ("i32", LANE.astype(np.uint32)))
