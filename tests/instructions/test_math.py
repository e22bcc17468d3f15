import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.instructions.support import THREADS, call, evaluate, rng

X = np.linspace(0.05, 0.95, THREADS, dtype=np.float32)
INF, NAN = math.inf, math.nan


def floats(*values):
    return "float", np.resize(np.float32(values), THREADS)


def on(name, *columns):
    return call(f"{name}.f32", "float", *(floats(*column) for column in columns), dtype="f4")[: len(columns[0])]


@pytest.mark.parametrize(("type", "dtype", "rtol"), [("float", "f4", 3e-7), ("half", "f2", 1e-3)])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("rcp", lambda x: 1 / x),
        ("rsq", lambda x: x**-0.5),
        ("sqrt", math.sqrt),
        ("exp2", lambda x: 2**x),
        ("log", math.log2),
        ("sin", lambda x: math.sin(math.tau * x)),
        ("cos", lambda x: math.cos(math.tau * x)),
    ],
)
def test_transcendentals(name, function, type, dtype, rtol):
    x = X.astype(dtype)
    got = call(f"{name}.f{8 * x.itemsize}", type, (type, x), dtype=dtype)
    assert_allclose(got, [function(float(value)) for value in x], rtol=rtol, atol=1e-12)


def test_denormals_are_flushed_on_the_way_in_and_out():
    assert_array_equal(on("exp2", [-126, -127, -INF]), [2.0**-126, 0, 0])
    assert_array_equal(on("rcp", [1e-38, -1e-38, 2.0**127]), [INF, -INF, 0])
    assert_array_equal(on("log", [1e-40]), [-INF])


def test_64_bit_estimates_are_only_as_good_as_the_hardwares():
    x = X.astype("f8") * 1e-200
    error = abs(call("rcp.f64", "double", ("double", x), dtype="f8") * x - 1)
    assert 2.0**-30 < error.max() < 2.0**-23


def test_a_64_bit_fma_is_rounded_once():
    x, y = rng.normal(size=(2, THREADS)) * 2.0 ** rng.integers(-520, 450, THREADS)
    z = -x * y * rng.choice([1, 1 + 2.0**-40, 2.0**-54, 2.0**53], THREADS)
    x[0], y[0], z[0] = 1 + 2.0**-52, 2.0**-53 - 2.0**-106, 1  # just above a tie
    body = "%r = call double @llvm.fma.f64(double %a, double %b, double %c)"
    got = evaluate(body, "double", *(("double", each) for each in (x, y, z)), dtype="f8")
    assert got.tolist() == [float(Fraction(a) * Fraction(b) + Fraction(c)) for a, b, c in zip(x, y, z, strict=True)]


def test_sincos():
    body = """%both = call { float, float } @llvm.sincos.f32(float %a)
        %sine = extractvalue { float, float } %both, 0
        %cosine = extractvalue { float, float } %both, 1
        %r = fdiv float %sine, %cosine"""
    assert_allclose(evaluate(body, "float", ("float", X), dtype="f4"), np.tan(X), rtol=1e-6)


def test_fract_stays_below_one():
    assert_array_equal(on("fract", [2.25, -0.25, -1e-20]), [0.25, 0.75, 1 - 2.0**-24])


def test_frexp():
    assert_array_equal(on("frexp.mant", [12, -0.25, 0, INF]), [0.75, -0.5, 0, INF])
    assert_array_equal(call("frexp.exp.i32.f32", "i32", floats(12, -0.25, 0, INF), dtype="i4")[:4], [4, -1, 0, 0])


def test_median_is_the_minimum_when_one_is_nan():
    assert_array_equal(on("fmed3", [1, 9, 5, NAN], [5, 1, 9, 448], [9, 5, 1, -448]), [5, 5, 5, -448])


def test_class():
    ten = [0x7F800001, 0x7FC00000, 0xFF800000, 0xBF800000, 0x80000001, 0x80000000, 0, 1, 0x3F800000, 0x7F800000]
    value, bit = np.arange(THREADS) % 10, np.arange(THREADS) // 10
    got = call("class.f32", "i1", ("float", np.uint32(ten)[value]), ("i32", np.uint32(1 << bit)), dtype="u1")
    assert_array_equal(got, value == bit)


def test_generic_frexp():
    x = np.resize(np.float32([12, -0.3, 0, 1e-40]), THREADS)
    body = "%both = call { float, i32 } @llvm.frexp.f32.i32(float %a)\n%r = extractvalue { float, i32 } %both, "
    assert evaluate(body + "0", "float", ("float", x), dtype="f4")[:3].tolist() == [0.75, np.float32(-0.6), 0]
    assert evaluate(body + "1", "i32", ("float", x), dtype="i4")[:4].tolist() == [4, -1, 0, -132]


@pytest.mark.parametrize(("type", "dtype"), [("float", "f4"), ("bfloat", ml_dtypes.bfloat16)])
def test_a_comment_among_operands_is_skipped(type, dtype):
    x = np.resize(np.float32([1, np.nan]), THREADS).astype(dtype)
    body = f"%is = call i1 @llvm.is.fpclass.f32({type} %a, /* (nan) */ i32 3)\n%r = zext i1 %is to i32"
    assert evaluate(body, "i32", (type, x))[:2].tolist() == [0, 1]
