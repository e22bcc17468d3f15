"""The kernel's denormal mode."""

import numpy as np
import pytest

from tests.emulator.harness import run
from tests.instructions.support import THREADS, kernel

TINY = 2.0**-126
SINGLE = "denormal_fpenv(float: preservesign)"


def result(attribute, body, value, type="float", dtype="f4"):
    x, out = np.full((THREADS, 1), value, dtype), np.zeros(THREADS, dtype)
    text = kernel(body, type, [(type, x)]).replace(") {", f") {attribute} {{", 1)
    assert run(text, out, out.itemsize, np.ones(THREADS, np.uint8), x, block=THREADS) == []
    return float(out[0])


@pytest.mark.parametrize(
    ("attribute", "flushes_inputs", "flushes_results"),
    [
        ("", False, False),
        (SINGLE, True, True),
        ("denormal_fpenv(preservesign)", True, True),
        ("denormal_fpenv(preservesign, float: ieee)", False, False),
        ("denormal_fpenv(float: preservesign|ieee)", False, True),
        ("denormal_fpenv(float: ieee|preservesign)", True, False),
        ("denormal_fpenv(positivezero)", False, False),
        ('"denormal-fp-math-f32"="preserve-sign,preserve-sign"', False, False),
    ],
)
def test_the_attribute_sets_the_mode(attribute, flushes_inputs, flushes_results):
    assert result(attribute, "%r = fmul float %a, 4.0", TINY / 2) == (0 if flushes_inputs else 2 * TINY)
    assert result(attribute, "%r = fmul float %a, 0.5", TINY) == (0 if flushes_results else TINY / 2)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = call float @llvm.fma.f32(float %a, float 4.0, float %a)", -0.0),
        ("%r = call float @llvm.floor.f32(float %a)", -0.0),
        ("%less = fcmp olt float %a, 0.0\n%r = uitofp i1 %less to float", 0.0),
        ('%r = call float asm "v_mul_f32 $0, 4.0, $1", "=v,v"(float %a)', -0.0),
        ("%r = fneg float %a", TINY / 2),
        ("%r = call float @llvm.copysign.f32(float %a, float 1.0)", TINY / 2),
    ],
)
def test_arithmetic_flushes_and_what_moves_bits_does_not(body, expected):
    assert result(SINGLE, body, -TINY / 2).hex() == expected.hex()


@pytest.mark.parametrize(("type", "dtype"), [("half", "f2"), ("double", "f8")])
def test_f16_and_f64_share_the_other_mode(type, dtype):
    tiny, body = float(np.finfo(dtype).tiny), f"%r = fmul {type} %a, 0.5"
    assert result(SINGLE, body, tiny, type, dtype) == tiny / 2
    assert result("denormal_fpenv(preservesign, float: ieee)", body, tiny, type, dtype) == 0
