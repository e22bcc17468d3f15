"""Reach, read from handwritten IR."""

import pytest

from irguard.analysis.reach import overflows_by_data, reach_of
from irguard.model import Launch
from irguard.model.reach import Extent, Reach, by_urgency, narrowed
from tests.emulator.harness import program
from tests.emulator.sources import kernel

X, TABLE, GIB = 1 << 45, 1 << 44, 1 << 30
STORE = "%p = at i32 %x, %i\nstore i32 1, gptr %p"
WIDE_STORE = "%p = getelementptr i32, gptr %x, i64 %i\nstore i32 1, gptr %p"
WIDE = """%b = sext i32 %bid to i64
    %s = sext i32 %n to i64
    %row = mul i64 %b, %s
    %r = getelementptr i32, gptr %x, i64 %row"""
Y = "%y = call i32 @llvm.amdgcn.workgroup.id.y()"
BUFFER = "call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 1, rsrc %d, i32 %o, i32 0, i32 0)"
NVIDIA_STORE = """%i = mul i32 %bid, %n
    %p = at i32 %x, %i
    %v = insertelement <2 x half> poison, half 1.0, i64 0
    %w = bitcast <2 x half> %v to i32
    call void asm sideeffect "st.global.b32 [ $1 + 0 ], { $0 };", "r,l"(i32 %w, gptr %p)"""
REMAINDER = "%q = udiv i32 %l, %n\n%m = mul i32 %q, %n\n%e = sub i32 %l, %m"
LOOP = """br label %loop
    loop:
    %k = phi i32 [ 0, %entry ], [ %next, %loop ]
    %p = at i32 %x, %k
    store i32 1, gptr %p
    %next = add i32 %k, 64
    %more = icmp slt i32 %next, {}
    br i1 %more, label %loop, label %end
    end:"""


def launch_of(body, extra="", arch="gfx950"):
    args = (X.to_bytes(8, "little"), TABLE.to_bytes(8, "little"), (96).to_bytes(4, "little"))
    text = kernel("gptr %x, gptr %table, i32 %n", body, extra)
    return Launch(program(text, arch), "k", (1, 1, 1), (64, 1, 1), 0, args, 0)


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (f"%i = mul i32 %bid, %n\n{STORE}", "8 GiB"),
        (f"%m = shl i32 %bid, 8\n%i = or i32 %m, %tid\n{STORE}", "8 GiB"),
        (f"%m = mul i32 %bid, %n\n%i = zext i32 %m to i64\n{WIDE_STORE}", "16 GiB"),
        (f"%m = mul i32 %tid, %n\n%i = sext i32 %m to i64\n{WIDE_STORE}", "8 GiB"),
        (f"{WIDE}\n%i = trunc i64 %row to i32\n{STORE}", "8 GiB"),
        (f"%m = mul i32 %bid, %n\n%i = sdiv i32 %m, 4\n{STORE}", "2 GiB"),
        (f"%d = descriptor %x, 4294967295\n%o = mul i32 %bid, %n\n{BUFFER}", "4 GiB"),
        (f"%d = descriptor %x, 2147483646\n%o = mul i32 %bid, %n\n{BUFFER}", "2 GiB"),
        (LOOP.format("%n"), "8 GiB"),
        (f"{WIDE}\n{Y}\n%o = mul i32 %y, %n\n%p = at i32 %r, %o\nstore i32 1, gptr %p", "8 GiB per slice"),
        (f"{WIDE}\n{Y}\n%o = mul i32 %y, 1024\n%p = at i32 %r, %o\nstore i32 1, gptr %p", "no limit"),
        (f"{WIDE}\n%d = descriptor %r, 4096\n%o = mul i32 %tid, 4\n{BUFFER}", "no limit"),
        (f"%i = mul i32 %tid, 4\n{STORE}", "no limit"),
        (f"%h = mul i32 %bid, -1640531535\n%i = lshr i32 %h, 22\n{STORE}", "no limit"),
        (f"%h = mul i32 %bid, 1664525\n%i = urem i32 %h, 1000\n{STORE}", "no limit"),
        (f"%q = sdiv i32 %bid, 8\n%m = mul i32 %q, 8\n%e = sub i32 %bid, %m\n%i = mul i32 %e, 64\n{STORE}", "no limit"),
        (LOOP.format(4096), "no limit"),
        (NVIDIA_STORE, "8 GiB"),
        ('call void asm sideeffect "global_store_dword $0, $1, off", "v,v"(gptr %x, i32 %n)', "not known"),
    ],
)
def test_the_limit(body, limit):
    reach = reach_of(launch_of(body), [Extent("x", X, 64)])["x"]
    assert reach.limit == limit and Reach.parse(limit) == reach


ROW = "%i = mul i32 %bid, %n"
ADDRESS = f"store i32 0, gptr %x\n{ROW}\n%p = at i32 %x, %i"
UNKNOWN = "%u = va_arg ptr null, i32"
HELPER = "define void @helper(ptr addrspace(1) %p) {\n  store i32 1, ptr addrspace(1) %p\n  ret void\n}"
DESCRIPTOR = "%d = descriptor %x, 4294967295"
UNDECODABLE = {
    "intrinsic": (f"%u = call i32 @llvm.amdgcn.new(i32 %tid)\n%i = mul i32 %u, %n\n{STORE}", "8 GiB"),
    "opcode": (f"%u = frobnicate i32 %tid\n%w = sext i32 %u to i64\n{ROW}\n{STORE}", "8 GiB"),
    "function-address": (f"%f = ptrtoint ptr @helper to i64\n{ROW}\n{STORE}", "8 GiB"),
    "atomic": (f"{ROW}\n%p = at i32 %x, %i\n%old = atomicrmw new gptr %p, i32 1 monotonic", "8 GiB"),
    "i128": (
        f"{ROW}\n%w = sext i32 %i to i128\n%v = add i128 %w, 1\n%p = getelementptr i32, gptr %x, i128 %v\n"
        "store i32 1, gptr %p",
        "8 GiB",
    ),
    "fat-pointer": (
        f"{DESCRIPTOR}\n%f = addrspacecast rsrc %d to ptr addrspace(7)\n{ROW}\n"
        "%p = getelementptr i16, ptr addrspace(7) %f, i32 %i\nstore i32 1, ptr addrspace(7) %p",
        "4 GiB",
    ),
    "swizzled": (f"{DESCRIPTOR}\n%o = mul i32 %bid, %n\n{BUFFER.replace('i32 0)', 'i32 8)')}", "4 GiB"),
    "structured": (
        f"{DESCRIPTOR}\n%v = call i32 @llvm.amdgcn.struct.ptr.buffer.load.i32(rsrc %d, i32 %tid, i32 0, i32 0, i32 0)",
        "not known",
    ),
    "prefetch": ("call void @llvm.amdgcn.global.prefetch(gptr %x, i32 0)", "no limit"),
    "call": ("call void @helper(gptr %x)", "not known"),
    "syntax": (f"%i = add i32 one, 2\n{STORE}", "not known"),
    "store-of-unknown": (f"{ADDRESS}\n{UNKNOWN}\nstore i32 %u, gptr %p", "8 GiB"),
    "cmpxchg-of-unknown": (f"{ADDRESS}\n{UNKNOWN}\n%c = cmpxchg gptr %p, i32 %u, i32 1 monotonic monotonic", "8 GiB"),
    "store-of-unknown-struct": (f"{ADDRESS}\n{UNKNOWN}\nstore {{ i32, i32 }} %u, gptr %p", "8 GiB"),
    "unknown-index": (f"{ADDRESS}\n{UNKNOWN}\n%q = at i32 %p, %u\nstore i32 1, gptr %q", "8 GiB"),
    "fp128": (f"{ADDRESS}\nstore fp128 0xL00000000000000000000000000000000, gptr %p", "8 GiB"),
    "fp128-index": (f"%f = sitofp i32 %n to fp128\n%c = fptosi fp128 %f to i32\n%i = mul i32 %c, %n\n{STORE}", "8 GiB"),
    "target-type": (f'{ADDRESS}\n%t = load target("amdgcn.named.barrier", 0), gptr %p', "8 GiB"),
    "vector-of-fields": (
        f"{ADDRESS}\n%g = getelementptr {{ i32, i32 }}, gptr %p, <2 x i32> zeroinitializer, <2 x i32> splat (i32 1)\n"
        "%q = extractelement <2 x ptr addrspace(1)> %g, i32 1\nstore i32 1, gptr %q",
        "8 GiB",
    ),
    "wide-switch": (
        f"%w = zext i32 %n to i128\nswitch i128 %w, label %a [ i128 1, label %a ]\na:\n{ROW}\n{STORE}",
        "8 GiB",
    ),
    "struct-phi": (f"{UNKNOWN}\nbr label %a\na:\n%s = phi {{ i32, i32 }} [ %u, %entry ]\n{ROW}\n{STORE}", "8 GiB"),
    "missing-block": (f"br label %nowhere\na:\n{ROW}\n{STORE}", "not known"),
    "fp128-stride": (f"{ROW}\n%p = getelementptr fp128, gptr %x, i32 %i\nstore i32 1, gptr %p", "not known"),
}


@pytest.mark.parametrize("arch", ["gfx950", "sm_90"])
@pytest.mark.parametrize("name", UNDECODABLE)
def test_what_the_emulator_cannot_decode_still_has_a_reach(name, arch):
    body, limit = UNDECODABLE[name]
    assert reach_of(launch_of(body, HELPER, arch), [Extent("x", X, 64)])["x"].limit == limit


def test_a_bug_in_irguard_is_not_taken_for_a_reach_that_is_not_known(monkeypatch):
    monkeypatch.setattr("irguard.kernel.builder.Builder.store", None)
    with pytest.raises(TypeError):
        reach_of(launch_of("store i32 12345, gptr %x"), [Extent("x", X, 64)])


def test_of_equal_limits_the_last_that_is_printed_is_named():
    first, second = (f"%{i} = mul i32 %bid, %n\n%p{i} = at i32 %x, %{i}\nstore i32 1, gptr %p{i}" for i in "ij")
    launch = launch_of(f"br label %b\na:\n{first}\nret void\nb:\n{second}\nbr label %a\nend:")
    assert reach_of(launch, [Extent("x", X, 64)])["x"].stack[0].line == 8


def test_the_multiply_is_blamed_and_not_the_store():
    launch = launch_of(f"%m = mul i32 %bid, %n\n%e = add i32 %m, %tid\n%i = mul i32 %e, 2\n{STORE}")
    reach = reach_of(launch, [Extent("x", X, 64)])["x"]
    assert (reach.cause, reach.stack[0].line) == ("32-bit multiply", 1)


@pytest.mark.parametrize(
    ("index", "axes", "wraps"),
    [
        ("%e = load i32, gptr %table", ((2049, 4 << 20),), True),
        ("%e = load i32, gptr %table", ((2048, 4 << 20),), False),
        ("%e = load i32, gptr %table", ((2, 6 * GIB), (1536, 4 << 20)), False),
        ("%l = load i32, gptr %table\n%e = and i32 %l, 255", ((4096, 4 << 20),), False),
        ("%l = load i32, gptr %table\n%e = urem i32 %l, %n", ((4096, 4 << 20),), False),
        ("%l = load i32, gptr %table\n%d = mul i32 %n, 32\n%e = urem i32 %l, %d", ((4096, 4 << 20),), True),
        (f"%l = load i32, gptr %table\n{REMAINDER}", ((4096, 4 << 20),), False),
        ("%e = add i32 %bid, 0", ((4096, 4 << 20),), False),
    ],
)
def test_a_tensor_that_data_indexes_must_be_within_reach(index, axes, wraps):
    launch = launch_of(f"{index}\n%i = mul i32 %e, 1048576\n{STORE}")
    tensors = [Extent("x", X, axes[0][0] * axes[0][1], axes), Extent("table", TABLE, 4)]
    messages = [finding.message for finding in overflows_by_data(launch, tensors)]
    assert ["index of 2,048 or more" in message for message in messages] == [True] * wraps


@pytest.mark.parametrize(("divisor", "count"), [("3", 1), ("%e", 0)])
def test_a_quotient_of_two_unknowns_is_no_index(divisor, count):
    quotient = f"%e = load i32, gptr %table\n%s = add i32 %e, %tid\n%q = sdiv i32 %s, {divisor}"
    tensors = [Extent("x", X, 16 * GIB, ((4096, 4 << 20), (1 << 20, 4))), Extent("table", TABLE, 4)]
    assert len([*overflows_by_data(launch_of(f"{quotient}\n%i = mul i32 %q, 1048576\n{STORE}"), tensors)]) == count


@pytest.mark.parametrize(("rows", "within_row", "first"), [(3, "0", None), (4, "0", 3), (3, "%tid", 2)])
def test_the_end_of_the_last_row_counts_only_if_it_is_reached_in_32_bits(rows, within_row, first):
    launch = launch_of(
        f"%e = load i32, gptr %table\n%m = mul i32 %e, {3 << 28}\n%i = add i32 %m, {within_row}\n{STORE}"
    )
    tensors = [Extent("x", X, rows * 3 * GIB, ((rows, 3 * GIB), (3 << 28, 4))), Extent("table", TABLE, 4)]
    ends = [finding.message.partition("an index of ")[2] for finding in overflows_by_data(launch, tensors)]
    assert ends == ([f"{first} or more"] if first else [])


def test_narrowing():
    old = {"a": Reach(), "b": Reach(8 * GIB), "c": Reach(4 * GIB), "d": Reach(4 * GIB, per_slice=True)}
    new = {"a": Reach(8 * GIB), "b": Reach(4 * GIB), "c": Reach(), "d": Reach(4 * GIB), "e": Reach(GIB)}
    assert narrowed(old, new) == ["a", "b", "d"]


ROW_AND_COLUMN = f"""{Y}
    %row = mul i32 %y, %n
    %column = shl i32 %bid, 6
    %i = add i32 %row, %column
    {STORE}"""


@pytest.mark.parametrize(
    ("index", "access", "listed"),
    [
        ("%column", "%v = load i32, gptr %t", ["x"]),
        ("%column", "store i32 1, gptr %t", ["x", "table"]),
        ("%row", "%v = load i32, gptr %t", ["table", "x"]),
    ],
)
def test_a_list_leaves_out_a_weight_and_leads_with_what_grows_fastest(index, access, listed):
    launch = launch_of(f"{ROW_AND_COLUMN}\n%t = at i32 %table, {index}\n{access}")
    reaches = reach_of(launch, [Extent("x", X, 64), Extent("table", TABLE, 64)])
    assert by_urgency(reaches) == listed and reaches["table"].limit == "8 GiB"
