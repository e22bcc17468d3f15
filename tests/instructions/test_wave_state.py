"""What a kernel gets from outside its operands: implicit arguments, the host, and the MODE register."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import Kind, LaunchError, Unsupported
from tests.emulator.harness import run
from tests.instructions.support import THREADS, evaluate, kernel

IMPLICIT = "%implicit = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()"
CLAMP = "call void @llvm.amdgcn.s.setreg(i32 1473, i32 %a)"
FIRST_WAVE = "i32", np.uint32(np.arange(THREADS) < 64)


def implicit(type, offset):
    body = f"""{IMPLICIT}
        %at = getelementptr i8, ptr addrspace(4) %implicit, i32 {offset}
        %r = load {type}, ptr addrspace(4) %at, align 2"""
    out = np.zeros((4, 4), np.uint32)
    text = kernel(body, type, [])
    assert run(text, out, 16, np.ones(4, np.uint8), grid=(3, 5, 7), block=(4, 2, 6), sanitize=False) == []
    return out


def test_implicit_arguments_give_the_grid_and_the_block():
    assert implicit("<3 x i32>", 0)[0].tolist() == [3, 5, 7, 0]
    assert implicit("<3 x i16>", 12)[0].view(np.uint16)[:3].tolist() == [4, 2, 6]
    assert implicit("i8", "%thread")[:, 0].tolist() == [3, 0, 0, 0]
    with pytest.raises(Unsupported, match="implicit argument at byte 96"):
        implicit("i64", 96)


def test_a_call_to_the_host_returns_and_the_kernel_goes_on():
    body = f"""{IMPLICIT}
        %field = getelementptr i8, ptr addrspace(4) %implicit, i64 80
        %number = load i64, ptr addrspace(4) %field, align 8
        %buffer = inttoptr i64 %number to ptr addrspace(1)
        %packet = load ptr addrspace(1), ptr addrspace(1) %buffer, align 8
        store i32 1, ptr addrspace(1) %packet, align 4
        %top = load atomic i64, ptr addrspace(1) %buffer acquire, align 8
        %swap = cmpxchg ptr addrspace(1) %buffer, i64 %top, i64 5 release monotonic, align 8
        call void @llvm.amdgcn.s.sendmsg(i32 1, i32 0)
        %served = extractvalue {{ i64, i1 }} %swap, 1
        %r = select i1 %served, i32 %thread, i32 0"""
    assert_array_equal(evaluate(body, "i32"), np.arange(THREADS))


def test_a_trap_in_assembly_is_an_error_only_where_it_is_reached():
    body = 'call void asm sideeffect "s_trap 2", ""()\n%r = add i32 0, 0'
    evaluate(body, "i32", active=np.zeros(THREADS))
    with pytest.raises(LaunchError, match=r"failed assertion.*\n.*wave 1, lane 6") as raised:
        evaluate(body, "i32", active=np.arange(THREADS) == 70)
    assert raised.value.finding.kind is Kind.ERROR


@pytest.mark.parametrize(
    ("arch", "name", "clamped", "plain"),
    [
        ("gfx950", "fp8", [0x7E, 0xFE, 0x7F, 0x7F], [0x7F, 0xFF, 0x7F, 0x7F]),
        ("gfx950", "bf8", [0x7B, 0xFB, 0x7C, 0x7E], [0x7C, 0xFC, 0x7C, 0x7E]),
        ("gfx942", "fp8", [0x7F, 0xFF, 0x80, 0x80], [0x80, 0x80, 0x80, 0x80]),
    ],
)
def test_fp16_ovfl_clamps_finite_values_in_the_waves_that_set_it(arch, name, clamped, plain):
    values = "float", np.resize(np.float32([1e6, -1e6, np.inf, np.nan]), THREADS)
    body = f"{CLAMP}\n%r = call i32 @llvm.amdgcn.cvt.pk.{name}.f32(float %b, float 0.0, i32 0, i1 false)"
    got = evaluate(body, "i32", FIRST_WAVE, values, arch=arch)
    assert (got[:4].tolist(), got[64:68].tolist()) == (clamped, plain)


@pytest.mark.parametrize("body", ["%r = fptrunc float %b to half", "%r = fmul half %c, %c"])
def test_fp16_ovfl_clamps_halves_too(body):
    wide, narrow = np.resize(np.float32([1e6, np.inf]), THREADS), np.resize(np.float16([1e3, np.inf]), THREADS)
    got = evaluate(f"{CLAMP}\n{body}", "half", FIRST_WAVE, ("float", wide), ("half", narrow), dtype="f2")
    assert (got[:2].tolist(), got[64:66].tolist()) == ([65504, np.inf], [np.inf, np.inf])


def test_other_registers_are_refused_unless_they_change_only_timing():
    evaluate("call void @llvm.amdgcn.s.setreg(i32 282, i32 1)\n%r = add i32 0, 0", "i32", arch="gfx1250")
    with pytest.raises(Unsupported, match="bits 0 to 1 of hardware register 1"):
        evaluate("call void @llvm.amdgcn.s.setreg(i32 2049, i32 3)\n%r = add i32 0, 0", "i32")
