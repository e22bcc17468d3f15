import numpy as np
import pytest

from tests.emulator.harness import run
from tests.emulator.sources import kernel, kinds

FENCED_BARRIER = 'fence syncscope("workgroup") release\nbarrier'
AGAIN = "call void @llvm.amdgcn.raw.ptr.buffer.load.async.lds(rsrc %d, lptr %base, i32 4, i32 %o, i32 {}, i32 0, i32 0)"
OWN, THEIRS = "%x = load i32, lptr %own\nuse %x", "%x = load i32, lptr %theirs\nuse %x"


@pytest.mark.parametrize(
    ("form", "steps", "expected"),
    [
        ("async.lds", f"vmcnt 0\nbarrier\n{THEIRS}", []),
        ("async.lds", f"vmcnt 0\n{OWN}", []),
        ("async.lds", OWN, ["missing-wait"]),
        ("async.lds", "%dropped = load i32, lptr %own", []),
        ("async.lds", f"barrier\nvmcnt 0\n{THEIRS}", ["missing-wait"]),
        ("async.lds", f"{FENCED_BARRIER}\n{THEIRS}", ["missing-wait"]),
        ("async.lds", "barrier\nstore i32 0, lptr %own", ["missing-wait"]),
        ("async.lds", f"vmcnt 0\nbarrier\n{AGAIN.format(0)}\n{THEIRS}", []),
        ("async.lds", f"{AGAIN.format(0)}\nvmcnt 1\nbarrier\n{THEIRS}", []),
        ("async.lds", f"vmcnt 0\nbarrier\n{AGAIN.format(4)}\n{THEIRS}", ["missing-wait"]),
        ("async.lds", f"vmcnt 0\nbarrier\n{AGAIN.format(0)}\nstore i32 0, lptr %own", ["missing-wait"]),
        # The compiler waits for the copies that it knows of: at a fence, and before their own wave reads.
        ("lds", f"{FENCED_BARRIER}\n{THEIRS}", []),
        ("lds", OWN, []),
        ("lds", f"barrier\n{THEIRS}", ["missing-wait"]),
        ("lds", f"vmcnt 1\n{FENCED_BARRIER}\n{THEIRS}", []),
    ],
)
def test_a_copy_needs_a_wait_and_then_a_barrier(form, steps, expected):
    body = f"""%d = descriptor %data, 512
        %o = mul i32 %tid, 4
        %first = mul i32 %wave, 64
        %base = at i32 @lds, %first
        %own = at i32 @lds, %tid
        %n = xor i32 %tid, 64
        %theirs = at i32 @lds, %n
        call void @llvm.amdgcn.raw.ptr.buffer.load.{form}(rsrc %d, lptr %base, i32 4, i32 %o, i32 0, i32 0, i32 0)
        {steps}"""
    assert kinds(run(kernel("gptr %data", body), np.arange(128, dtype=np.int32), block=128)) == expected


def test_a_store_over_a_copy_in_flight_is_reported_and_stays():
    body = f"""%d = descriptor %data, 256
        %o = mul i32 %tid, 4
        %base = at i32 @lds, 0
        %own = at i32 @lds, %tid
        {AGAIN.format(0)}
        store i32 -5, lptr %own
        vmcnt 0
        %x = load i32, lptr %own
        %to = at i32 %data, %tid
        store i32 %x, gptr %to"""
    data = np.arange(64, dtype=np.int32)
    assert kinds(run(kernel("gptr %data", body), data)) == ["missing-wait"]
    assert (data == -5).all()
