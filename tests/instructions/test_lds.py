import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import LaunchError, Unsupported
from tests.instructions.support import LANE, THREADS, evaluate, execute, lds, rng, words

DATA = words(4)
LDS = {"prologue": lds(4096)}
WAIT = "call void @llvm.amdgcn.s.waitcnt(i32 0)"


@pytest.mark.parametrize("assembly", [False, True])
@pytest.mark.parametrize("bits", [16, 8])
def test_a_transposed_read_gives_each_lane_a_column(bits, assembly):
    rows = 64 // bits
    matrices = rng.integers(0, 2**bits, (THREADS // 16, rows, 16)).astype(f"u{bits // 8}")
    read = f"call <2 x i32> @llvm.amdgcn.ds.read.tr{bits}.b64.v2i32(ptr addrspace(3) %p)"
    if assembly:
        read = f'call <2 x i32> asm sideeffect "ds_read_b64_tr_b{bits} $0, $1 offset:64", "=v,v"(i32 %n)'
    body = f"""%base = getelementptr i64, ptr addrspace(3) @lds, i32 %thread
        %n = ptrtoint ptr addrspace(3) %base to i32
        %p = getelementptr i8, ptr addrspace(3) %base, i32 64
        store i64 %a, ptr addrspace(3) %p, align 8
        %r = {read}"""
    operand, shape = ("i64", matrices.reshape(THREADS, -1)), {"dtype": matrices.dtype, "count": rows}
    got = evaluate(body, "<2 x i32>", operand, **shape, **LDS)
    assert_array_equal(got, [matrices[t // 16, :, t % 16] for t in range(THREADS)])
    with pytest.raises(Unsupported, match="only some lanes"):
        evaluate(body, "<2 x i32>", operand, active=LANE > 0, **shape, **LDS)


@pytest.mark.parametrize(("name", "dtype", "columns"), [("tr16.b128.v8i16", "u2", 8), ("tr8.b64.v2i32", "u1", 16)])
def test_gfx1250s_transposed_loads_give_each_lane_a_column(name, dtype, columns):
    def piece(lane):
        """The row, and the first of the eight columns, that a lane reads."""
        return (lane, 0) if columns == 8 else (lane % 4 + lane // 8 * 4, lane // 4 % 2 * 8)

    matrices = rng.integers(0, np.iinfo(dtype).max, (THREADS // columns, 8, columns), dtype)
    pieces = [matrix[row, start : start + 8] for matrix in matrices for row, start in map(piece, range(columns))]
    type = "<8 x i16>" if columns == 8 else "<2 x i32>"
    body = f"""%p = getelementptr {type}, ptr addrspace(3) @lds, i32 %thread
        store {type} %a, ptr addrspace(3) %p, align 8
        %r = call {type} @llvm.amdgcn.ds.load.{name}(ptr addrspace(3) %p)"""
    got = evaluate(body, type, (type, np.array(pieces)), dtype=dtype, count=8, arch="gfx1250", **LDS)
    assert_array_equal(got, [matrices[t // columns, :, t % columns] for t in range(THREADS)])


def copy(instruction, size, *, wait=WAIT, records=2048, **options):
    """Thread t copies row 127 - t of DATA, 16 bytes on at both ends, and reads back where it should land."""
    type = f"<{size // 4} x i32>"
    body = f"""%rsrc = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(\
ptr addrspace(1) %a.all, i16 0, i64 {records}, i32 159744)
        %row = sub i32 126, %thread
        %offset = mul i32 %row, 16
        %source = getelementptr i8, ptr addrspace(1) %a.all, i32 %offset
        %own = getelementptr [{size} x i8], ptr addrspace(3) @lds, i32 %thread
        %m0 = ptrtoint ptr addrspace(3) %own to i32
        %landing = getelementptr i8, ptr addrspace(3) %own, i32 16
        {instruction}
        {wait}
        %r = load {type}, ptr addrspace(3) %landing, align 4"""
    active = np.arange(THREADS) < 127
    got, findings = execute(body, type, ("<4 x i32>", DATA), count=size // 4, active=active, **LDS, **options)
    return got.reshape(THREADS, -1)[:127], findings


def from_buffer(name, size):
    operands = f"ptr addrspace(8) %rsrc, ptr addrspace(3) %own, i32 {size}, i32 %offset, i32 0, i32 16, i32 0"
    return f"call void @llvm.amdgcn.raw.ptr.buffer.{name}({operands})"


def from_words(name, size):
    words = "%bits = ptrtoint ptr addrspace(8) %rsrc to i128\n%words = bitcast i128 %bits to <4 x i32>\n"
    return words + from_buffer(name, size).replace("raw.ptr", "raw").replace(
        "ptr addrspace(8) %rsrc", "<4 x i32> %words"
    )


def from_pointer(name, size):
    return f"call void @llvm.amdgcn.{name}(ptr addrspace(1) %source, ptr addrspace(3) %own, i32 {size}, i32 16, i32 0)"


def in_assembly(name, size):
    load = f"buffer_load_dword{'' if size == 4 else f'x{size // 4}'} $0, $1, 0 offen offset:16 lds"
    return f"""%early = sub i32 %m0, 32
        call void asm sideeffect "s_mov_b32 m0, $0", "s"(i32 %early)
        call void asm sideeffect "s_add_u32 m0, 32, m0\\0A{load}", "v,s"(i32 %offset, ptr addrspace(8) %rsrc)"""


def from_pointer_in_assembly(name, size):
    unit = {1: "ubyte", 2: "ushort", 4: "dword"}.get(size, f"dwordx{size // 4}")
    load = f"global_load_lds_{unit} $1, off offset:16"
    return f'call void asm sideeffect "s_mov_b32 m0, $0\\0A{load}", "s,v"(i32 %m0, ptr addrspace(1) %source)'


COPIES = [
    (from_buffer, "load.lds"),
    (from_buffer, "load.async.lds"),
    (from_words, "load.lds"),
    (from_words, "load.async.lds"),
    (from_pointer, "global.load.lds"),
    (from_pointer, "global.load.async.lds"),
    (from_pointer, "load.to.lds.p1"),
    (from_pointer, "load.async.to.lds.p1"),
    (from_pointer_in_assembly, "asm"),
    (in_assembly, "asm"),
]


@pytest.mark.parametrize("size", [4, 16])
@pytest.mark.parametrize(("form", "name"), COPIES)
def test_lanes_land_side_by_side(form, name, size):
    got, findings = copy(form(name, size), size)
    assert findings == []
    assert_array_equal(got, DATA[:0:-1, : size // 4])


def over_ones(instruction, size):
    ones = ", ".join(["i32 -1"] * (size // 4))
    return f"store <{size // 4} x i32> <{ones}>, ptr addrspace(3) %landing, align 4\n{instruction}"


@pytest.mark.parametrize(("size", "arch"), [(1, "gfx90a"), (2, "gfx942")])
@pytest.mark.parametrize(("form", "name"), COPIES[:-1])
def test_a_short_copy_is_zero_extended_to_a_word(form, name, size, arch):
    arch = "gfx942" if name == "asm" else arch  # gfx90a spells it another way
    got, findings = copy(over_ones(form(name, size), 4), 4, arch=arch)
    assert findings == []
    assert_array_equal(got, DATA[:0:-1, :1] % 256**size)


@pytest.mark.parametrize(("form", "name"), COPIES)
def test_a_copy_of_three_words_skips_the_fourth(form, name):
    got, findings = copy(over_ones(form(name, 12), 16), 16)
    assert findings == []
    assert_array_equal(got[:, :3], DATA[:0:-1, :3])
    assert_array_equal(got[:, 3], 0xFFFFFFFF)


def test_a_short_copy_must_be_waited_for():
    assert "missing-wait" in copy(from_buffer("load.async.lds", 1), 4, wait="")[1]


def test_only_the_first_lanes_lds_address_counts():
    instruction = from_buffer("load.lds", 4).replace("%own", "%wave")
    first = "%first = icmp eq i32 %lane, 0\n%wave = select i1 %first, ptr addrspace(3) %own, ptr addrspace(3) @lds"
    assert_array_equal(copy(f"%lane = and i32 %thread, 63\n{first}\n{instruction}", 4)[0], DATA[:0:-1, :1])


def test_a_clipped_copy_writes_zeros():
    got, findings = copy(from_buffer("load.lds", 16), 16, records=1024)
    assert findings == []
    assert_array_equal(got, np.vstack([0 * DATA[:64], DATA[63:0:-1]]))


@pytest.mark.parametrize(("form", "name"), [(from_buffer, "load.async.lds"), (in_assembly, "asm")])
def test_a_copy_lands_only_when_it_is_waited_for(form, name):
    def wait(count):
        return f'call void asm sideeffect "s_waitcnt vmcnt({count}) & lgkmcnt(0)", ""()'

    early, _ = copy(form(name, 16), 16, wait=wait(1), sanitize=False)
    assert not (early == DATA[:0:-1]).any()
    assert "missing-wait" in copy(form(name, 16), 16, wait=wait(1))[1]
    assert_array_equal(copy(form(name, 16), 16, wait=wait(0))[0], DATA[:0:-1])


@pytest.mark.parametrize(
    "wait",
    [
        "call void @llvm.amdgcn.s.wait.asynccnt(i16 0)",
        'call void asm sideeffect "s_wait_asynccnt 0x0", ""()',
        'call void asm sideeffect "s_wait_idle", ""()',
    ],
)
@pytest.mark.parametrize("size", [4, 8, 16])
def test_gfx1250_copies_to_each_lanes_own_address(wait, size):
    operands = "ptr addrspace(1) %source, ptr addrspace(3) %own, i32 16, i32 0"
    instruction = f"call void @llvm.amdgcn.global.load.async.to.lds.b{8 * size}({operands})"
    got, findings = copy(instruction, size, wait=wait, arch="gfx1250")
    assert findings == []
    assert_array_equal(got, DATA[:0:-1, : size // 4])


@pytest.mark.parametrize(("address", "findings"), [(0x7FFFFFFF, []), (0x7FFF, ["out-of-bounds"])])
def test_a_lane_that_its_lds_address_masks_reads_nothing(address, findings):
    source = "null" if not findings else "%out"
    operands = f"ptr addrspace(1) {source}, ptr addrspace(3) inttoptr (i32 {address} to ptr addrspace(3)), i32 0, i32 0"
    body = f"call void @llvm.amdgcn.global.load.async.to.lds.b8({operands})\n%r = add i32 0, 0"
    assert execute(body, "i32", arch="gfx1250", active=np.arange(THREADS) == 0, **LDS)[1] == findings


def test_an_lds_address_can_be_in_a_constant_vector():
    address = "ptrtoint (ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @lds, i32 64) to i32)"
    got = evaluate(f"%r = add <2 x i32> <i32 7, i32 {address}>, splat (i32 1)", "<2 x i32>", count=2, **LDS)
    assert got[0].tolist() == [8, 65]


def test_gfx1250_copies_a_byte_without_padding():
    instruction = over_ones(from_pointer("global.load.async.to.lds.b8", 1).replace("i32 1, ", ""), 4)
    got, findings = copy(instruction, 4, wait="call void @llvm.amdgcn.s.wait.asynccnt(i16 0)", arch="gfx1250")
    assert findings == []
    assert_array_equal(got, DATA[:0:-1, :1] | 0xFFFFFF00)


@pytest.mark.parametrize(
    ("size", "arch", "reason"),
    [(16, "gfx942", "error: gfx942"), (12, "gfx942", "error: gfx942"), (8, "gfx950", "8 bytes")],
)
def test_other_widths_are_refused(size, arch, reason):
    with pytest.raises(LaunchError, match=reason):
        copy(from_buffer("load.lds", size), size, arch=arch)
