"""Each architecture's range check, as AMD's rocjitsu has it in addr_calc_buffer.h and cdna5/addr_calc.cpp."""

import numpy as np
import pytest

from irguard.findings import Unsupported
from tests.emulator.harness import run
from tests.emulator.sources import kernel

CDNA = 0x27000
CHECKS_BYTES, UNCHECKED = 0x31027000, 0x21027000
NOTHING = [0, 0, 0, 0]
VECTOR = "call <4 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v4i32(rsrc %d, i32 {}, i32 {}, i32 0)"
SCALAR = "call <4 x i32> @llvm.amdgcn.ptr.s.buffer.load.v4i32(rsrc %d, i32 {}, i32 {})"


def loaded(arch, descriptor, load):
    body = f"{descriptor}\n%v = {load}\nstore <4 x i32> %v, gptr %out"
    x, out = np.arange(100, 116, dtype=np.int32), np.full(4, -1, np.int32)
    run(kernel("gptr %x, gptr %out", body), x, out, block=1, arch=arch, sanitize=False)
    return out.tolist()


def made(records, flags, stride=0):
    return (
        f"%d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(gptr %x, i16 {stride}, i64 {records}, i32 {flags})"
    )


@pytest.mark.parametrize(
    ("arch", "flags", "records", "offset", "scalar_offset", "expected"),
    [
        ("gfx942", CDNA, 64, 8, 0, [102, 103, 104, 105]),
        ("gfx942", CDNA, 16, 8, 0, [102, 103, 0, 0]),
        ("gfx942", CDNA, 18, 8, 0, [102, 103, 0, 0]),
        ("gfx942", CDNA, 16, 0, 8, [102, 103, 0, 0]),
        ("gfx942", CDNA, 64, -16, 0, NOTHING),
        ("gfx942", 0, 64, 0, 0, NOTHING),
        ("gfx942", 0x7000, 64, 0, 0, NOTHING),
        *[(arch, CHECKS_BYTES, 16, 0, 32, NOTHING) for arch in ("gfx1100", "gfx1201", "gfx1250")],
        *[(arch, CHECKS_BYTES, 48, 0, 32, [108, 109, 110, 111]) for arch in ("gfx1100", "gfx1201", "gfx1250")],
        ("gfx1201", CHECKS_BYTES, 16, 8, 0, [102, 103, 0, 0]),
        ("gfx1201", UNCHECKED, 4, 8, 24, [108, 109, 110, 111]),
        ("gfx1201", 0x11027000, 4, 8, 0, [102, 103, 104, 105]),
        ("gfx1201", UNCHECKED, 0, 0, 0, NOTHING),
        ("gfx1201", 3 << 28, 64, 0, 0, NOTHING),
        ("gfx1201", CDNA, 64, 0, 0, NOTHING),
        ("gfx1250", UNCHECKED, 16, 0, 32, NOTHING),
        ("gfx1250", 0, 16, 0, 0, [100, 101, 102, 103]),
        ("gfx1250", 0, 16, 8, 0, [102, 0, 0, 0]),
        ("gfx1250", 0, 16, 12, 0, NOTHING),
        ("gfx1250", 0, 2**40, 8, 0, [102, 103, 104, 105]),
    ],
)
def test_the_range_check(arch, flags, records, offset, scalar_offset, expected):
    assert loaded(arch, made(records, flags), VECTOR.format(offset, scalar_offset)) == expected


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201", "gfx1250"])
def test_a_scalar_load_checks_only_the_size(arch):
    assert loaded(arch, made(16, 0), SCALAR.format(8, 0)) == [102, 103, 0, 0]


def test_a_stride_bounds_an_access_on_rdna_and_is_ignored_on_cdna():
    assert loaded("gfx1201", made(1, CDNA, stride=8), VECTOR.format(0, 16)) == [104, 105, 0, 0]
    assert loaded("gfx942", made(64, CDNA, stride=0x4008), VECTOR.format(0, 16)) == [104, 105, 106, 107]


@pytest.mark.parametrize(("arch", "flags"), [("gfx942", CDNA | 1 << 23), ("gfx1250", 1)])
def test_other_kinds_of_descriptor_are_refused(arch, flags):
    with pytest.raises(Unsupported, match="swizzles"):
        loaded(arch, made(64, flags), VECTOR.format(0, 0))


def test_gfx1250_keeps_the_size_next_to_a_57_bit_address():
    by_hand = f"""%address = ptrtoint gptr %x to i64
        %bits = or i64 %address, {24 << 57}
        %d = inttoptr i64 %bits to ptr addrspace(8)"""
    assert loaded("gfx1250", by_hand, VECTOR.format(16, 0)) == [104, 0, 0, 0]
