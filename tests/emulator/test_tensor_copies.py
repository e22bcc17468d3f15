"""gfx1250's tensor copies. Descriptors are packed here from the bit positions in AMD's guide."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import Unsupported
from tests.emulator.harness import run
from tests.emulator.sources import kernel, kinds

FIELDS = {  # the first bit, counting through groups 1, 2 and 3
    "element": 16, "iterates": 19, "pads": 20, "interval": 22, "amount": 25,
    "dim0": 48, "dim1": 80, "dim2": 256, "dim3": 288, "dim4": 432,
    "tile0": 112, "tile1": 128, "tile2": 144, "tile3": 368, "tile4": 464,
    "stride1": 160, "stride2": 208, "stride3": 320, "stride4": 384, "indices": 256,
}  # fmt: skip
ON, GATHER, WIDE_INDICES = 1, 1 << 31, 1 << 30
DATA = (np.arange(2048) % 251 + 1).astype(np.uint8)
ROWS = {"element": 2, "dim0": 64, "tile0": 64, "dim1": 4, "tile1": 4, "stride1": 64}
"""Four rows of 256 bytes, which fill `@lds`."""
WAIT = "call void @llvm.amdgcn.s.wait.tensorcnt(i16 {})"
BARRIER = 'fence syncscope("workgroup") release\nbarrier\nfence syncscope("workgroup") acquire'
FILL = "%slot = at i128 @lds, %tid\nstore <4 x i32> splat (i32 -1), lptr %slot"
READ = """%from = at i128 @lds, %tid
    %v = load <4 x i32>, lptr %from
    %to = at i128 %out, %tid
    store <4 x i32> %v, gptr %to"""


def copy(way="load.to", tensor="%x", control=ON, name="a", **fields):
    """Lane 0 of wave 1 alone issues it."""
    bits = sum(value << FIELDS[field] for field, value in fields.items())
    words = [f"i32 {bits >> 32 * n & 0xFFFFFFFF}" for n in range(16)]
    groups = ", ".join(f"<{len(part)} x i32> <{', '.join(part)}>" for part in (words[:8], words[8:12], words[12:]))
    start = f"<4 x i32> <i32 {control}, i32 ptrtoint (lptr @lds to i32), i32 0, i32 0>"
    return f"""%{name}.mine = icmp eq i32 %tid, 32
        br i1 %{name}.mine, label %{name}.copy, label %{name}.after
        {name}.copy:
        %{name}.address = ptrtoint gptr {tensor} to i64
        %{name}.typed = or i64 %{name}.address, {1 << 63}
        %{name}.halves = bitcast i64 %{name}.typed to <2 x i32>
        %{name}.wide = shufflevector <2 x i32> %{name}.halves, <2 x i32> poison, <4 x i32> <i32 0, i32 1, i32 0, i32 1>
        %{name} = shufflevector {start}, <4 x i32> %{name}.wide, <4 x i32> <i32 0, i32 1, i32 4, i32 5>
        call void @llvm.amdgcn.tensor.{way}.lds(<4 x i32> %{name}, {groups}, <8 x i32> zeroinitializer, i32 0)
        br label %{name}.after
        {name}.after:"""


def launch(*steps, x=DATA):
    out = np.zeros(1024, np.uint8)
    findings = run(kernel("gptr %x, gptr %out", "\n".join(steps)), x.copy(), out, block=64, arch="gfx1250")
    return out, kinds(findings)


def load(**descriptor):
    """What LDS holds afterwards; 255 where nothing landed."""
    out, findings = launch(FILL, BARRIER, copy(**descriptor), WAIT.format(0), BARRIER, READ)
    assert findings == []
    return out


def assert_lands(got, tile):
    assert_array_equal(got, np.pad(tile.ravel(), (0, 1024 - tile.size), constant_values=255))


@pytest.mark.parametrize(("element", "width"), [(0, 48), (0, 37), (1, 19), (2, 9), (3, 8)])
def test_what_is_outside_the_tensor_is_zero(element, width):
    size = 1 << element
    tile = np.zeros((5, 64), np.uint8)
    tile[:3, : width * size] = DATA.reshape(-1, 128)[:3, : width * size]
    assert_lands(load(element=element, dim0=width, tile0=64 // size, dim1=3, tile1=5, stride1=128 // size), tile)


def test_padding_is_skipped():
    tile = np.pad(DATA[:128].reshape(4, 32), ((0, 0), (0, 12)), constant_values=255)
    assert_lands(load(dim0=32, tile0=32, dim1=4, tile1=4, stride1=32, pads=1, interval=2, amount=2), tile)


def test_five_dimensions():
    tile = DATA.reshape(2, 4, 4, 4, 16)[:, :3, :2, :2, :8].copy()
    tile[:, 2] = 0
    dims = {"dim0": 16, "dim1": 4, "dim2": 4, "dim3": 2, "dim4": 2}
    tiles = {"tile0": 8, "tile1": 2, "tile2": 2, "tile3": 3, "tile4": 2}
    assert_lands(load(**dims, **tiles, stride1=16, stride2=64, stride3=256, stride4=1024), tile)


@pytest.mark.parametrize(("control", "dtype", "count"), [(GATHER, "u2", 11), (GATHER | WIDE_INDICES, "u4", 7)])
def test_a_gather_takes_the_rows_that_it_names(control, dtype, count):
    rows = np.array([5, 0, 63, 900, 7, 7, 2, 9, 1, 40, 3], dtype)[:count]
    indices = int.from_bytes(rows.tobytes(), "little")
    got = load(control=ON | control, dim0=32, tile0=32, dim1=64, tile1=count, stride1=32, indices=indices)
    assert_lands(got, DATA.reshape(64, 32)[rows % 64] * (rows < 64)[:, None])


def test_a_descriptor_that_is_off_copies_nothing():
    assert_lands(load(control=0, **ROWS), DATA[:0])


def test_iteration_is_refused():
    with pytest.raises(Unsupported, match="iterates"):
        load(iterates=1, **ROWS)


def test_a_store_drops_what_is_outside_the_tensor():
    store = copy("store.from", "%out", name="b", **ROWS | {"dim0": 5, "dim1": 3, "stride1": 8})
    out, findings = launch(copy(**ROWS), WAIT.format(0), store, WAIT.format(0))
    expected = np.zeros((32, 32), np.uint8)
    expected[:3, :20] = DATA.reshape(-1, 256)[:3, :20]
    assert (out.tolist(), findings) == (expected.ravel().tolist(), [])


@pytest.mark.parametrize(
    ("steps", "findings"),
    [
        ([WAIT.format(0), BARRIER], []),
        ([BARRIER], ["missing-wait"]),
        ([WAIT.format(1), BARRIER], ["missing-wait"]),
        ([BARRIER, WAIT.format(0)], ["missing-wait"]),
        (["call void @llvm.amdgcn.s.wait.asynccnt(i16 0)", BARRIER], ["missing-wait"]),
        ([copy(control=0, name="b"), WAIT.format(1), BARRIER], []),
        (['call void asm sideeffect "s_wait_idle", ""()', BARRIER], []),
    ],
    ids=["waited", "no-wait", "one-too-many", "wait-after-barrier", "wrong-counter", "counted", "idle"],
)
def test_a_load_needs_its_wait_and_then_a_barrier(steps, findings):
    assert launch(FILL, BARRIER, copy(**ROWS), *steps, READ)[1] == findings


@pytest.mark.parametrize(("wait", "findings"), [(0, []), (1, ["missing-wait"])])
def test_lds_is_busy_until_a_store_has_been_waited_for(wait, findings):
    reuse = "store <4 x i32> zeroinitializer, lptr %slot"
    assert launch(FILL, BARRIER, copy("store.from", "%out", **ROWS), WAIT.format(wait), BARRIER, reuse)[1] == findings


@pytest.mark.parametrize(("rows", "findings"), [(3, []), (4, ["out-of-bounds"])])
def test_a_descriptor_that_overstates_its_tensor_is_out_of_bounds(rows, findings):
    assert launch(copy(**ROWS | {"dim1": rows}), WAIT.format(0), x=DATA[:768])[1] == findings


def test_a_finding_names_the_wave_and_no_lane():
    text = kernel("gptr %x", copy(**ROWS) + "\n" + WAIT.format(0))
    (finding,) = run(text, DATA[:768].copy(), block=64, arch="gfx1250")
    assert "wave 1: reads 16 bytes at offset 768; the tensor has 768 bytes" in finding.message


DONE = WAIT.format(0)
OVERWRITE = "%cell = at i128 %x, %tid\nstore <4 x i32> zeroinitializer, gptr %cell"
READ_BACK = "%cell = at i32 %out, %tid\n%back = load i32, gptr %cell\nuse %back"
AROUND_A_WAIT = [([DONE, BARRIER], []), ([DONE, "barrier"], []), ([BARRIER], ["missing-wait"])]
AROUND_A_WAIT.append(([BARRIER, DONE], ["missing-wait"]))


@pytest.mark.parametrize(("steps", "findings"), AROUND_A_WAIT)
def test_the_source_of_a_load_is_busy_until_its_wait(steps, findings):
    assert launch(copy(**ROWS), *steps, OVERWRITE)[1] == findings


@pytest.mark.parametrize(("steps", "findings"), AROUND_A_WAIT)
def test_the_destination_of_a_store_is_unwritten_until_its_wait(steps, findings):
    assert launch(FILL, BARRIER, copy("store.from", "%out", **ROWS), *steps, READ_BACK)[1] == findings


def test_a_waves_own_tensor_copies_are_in_order():
    store, again = copy("store.from", "%out", **ROWS), copy("store.from", "%out", name="b", **ROWS | {"stride1": 8})
    assert launch(copy(name="c", **ROWS), DONE, store, again, DONE)[1] == []


@pytest.mark.parametrize(("before", "findings"), [(DONE, []), ("barrier", ["missing-wait"])])
def test_a_release_does_not_wait_for_a_tensor_store(before, findings):
    body = f"""%first = icmp eq i32 %bid, 0
        br i1 %first, label %give, label %poll
        give:
        {FILL}
        {BARRIER}
        {copy("store.from", "%out", **ROWS)}
        {before}
        {BARRIER}
        store atomic i32 1, gptr %flag syncscope("agent") release, align 4
        br label %end
        poll:
        %seen = load atomic i32, gptr %flag syncscope("agent") acquire, align 4
        %unset = icmp eq i32 %seen, 0
        br i1 %unset, label %poll, label %take
        take:
        {READ_BACK}
        br label %end
        end:"""
    arrays = np.zeros(1, np.int32), np.zeros(1024, np.uint8)
    assert kinds(run(kernel("gptr %flag, gptr %out", body), *arrays, grid=2, block=64, arch="gfx1250")) == findings


@pytest.mark.parametrize(("allowed", "findings"), [(0, []), (1, ["missing-wait"])])
def test_the_source_of_an_async_load_is_busy_until_its_wait(allowed, findings):
    issue = """%source = at i128 %x, %tid
        %slot = at i128 @lds, %tid
        call void @llvm.amdgcn.global.load.async.to.lds.b128(gptr %source, lptr %slot, i32 0, i32 0)"""
    assert launch(issue, f"call void @llvm.amdgcn.s.wait.asynccnt(i16 {allowed})", OVERWRITE)[1] == findings
