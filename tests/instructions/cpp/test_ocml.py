import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from irguard.findings import Unsupported
from irguard.kernel.builder import INSTRUCTIONS
from tests.instructions.support import THREADS, call, evaluate

X = np.linspace(0.05, 0.95, THREADS, dtype=np.float32)
INF, NAN = math.inf, math.nan


def length(*xs):
    return sum(x * x for x in xs).sqrt()


TORCH = {
    "exp10": lambda x: 10**x,
    "cbrt": lambda x: x ** (1 / 3),
    "rcbrt": lambda x: x ** (-1 / 3),
    **dict.fromkeys(("rint", "nearbyint"), torch.round),
    "round": lambda x: (x + 0.5).floor(),
    "fabs": torch.abs,
    "erfcinv": lambda x: torch.erfinv(1 - x),
    "ncdf": torch.special.ndtr,
    "ncdfinv": torch.special.ndtri,
    "tgamma": lambda x: x.lgamma().exp(),
    "sinpi": lambda x: (x * math.pi).sin(),
    "cospi": lambda x: (x * math.pi).cos(),
    **dict.fromkeys(("len3", "len4"), length),
    **dict.fromkeys(("rhypot", "rlen3", "rlen4"), lambda *xs: 1 / length(*xs)),
    "fdim": lambda x, y: (x - y).relu(),
    "remainder": lambda x, y: x - (x / y).round() * y,
    "logb": lambda x: x.frexp().exponent - 1,
    "fma": lambda x, y, z: x * y + z,
}
OPERANDS = {
    **dict.fromkeys(("atan2", "pow", "hypot", "rhypot", "copysign", "fmax", "fmin", "fmod", "fdim", "remainder"), 2),
    **dict.fromkeys(("add", "sub", "mul", "div"), 2),
    **dict.fromkeys(("fma", "len3", "rlen3"), 3),
    **dict.fromkeys(("len4", "rlen4"), 4),
}
TESTED_BELOW = {"pown", "ldexp", "scalbn", "ilogb", "nextafter", "sincos", "sincospi", "modf", "frexp"}
CLASSES = ("isnan", "isinf", "isfinite", "signbit")
NAMES = [name[7:-3] for name in INSTRUCTIONS.handlers if name.startswith("__ocml_") and name.endswith("_f*")]


def floats(*values, dtype=np.float32):
    return {2: "half", 4: "float", 8: "double"}[np.dtype(dtype).itemsize], np.resize(np.array(values, dtype), THREADS)


def doubles(name, *columns):
    operands = [floats(*column, dtype=np.float64) for column in columns]
    return call(f"__ocml_{name}_f64", "double", *operands, dtype="f8")[: len(columns[0])]


@pytest.mark.parametrize("name", [name for name in NAMES if name not in {*TESTED_BELOW, *CLASSES}])
def test_it_agrees_with_torch(name):
    plain = name.removeprefix("native_").removesuffix("_rte")
    first = X * 3 + 1 if name in ("acosh", "ceil", "floor", "rint", "nearbyint", "round", "trunc") else X
    operands = [first, X[::-1] - np.float32(0.3), X + 1, X * X][: OPERANDS.get(plain, 1)]
    want = (TORCH.get(plain) or getattr(torch, plain))(*(torch.from_numpy(x).double() for x in operands))
    got = call(f"__ocml_{name}_f32", "float", *(("float", x) for x in operands), dtype="f4")
    assert_allclose(got, want, rtol=4e-7 if "native" in name else 1e-7)


@pytest.mark.parametrize(
    ("name", "operands", "want"),
    [
        ("erfinv", [[-1, 1, 2, 0]], [-INF, INF, NAN, 0]),
        ("erfcinv", [[0, 2, -1, NAN]], [INF, -INF, NAN, NAN]),
        ("ncdfinv", [[0, 1, 0.5]], [-INF, INF, 0]),
        ("tgamma", [[0, -0.0, -1, 200, 5]], [INF, -INF, NAN, INF, 24]),
        ("lgamma", [[0, -1, 1]], [INF, INF, 0]),
        ("i0", [[0, INF, -INF]], [1, INF, INF]),
        ("sinpi", [[1, -3, 0.5, 1.5, 2**60, INF]], [0, 0, 1, -1, 0, NAN]),
        ("cospi", [[0.5, -1.5, 1, 2**60]], [0, 0, -1, 1]),
        ("remainder", [[5, 7, 2**70, 3, 3, INF], [2, 2, 3, INF, 0, 1]], [1, -1, 1, 3, NAN, NAN]),
        ("logb", [[np.nextafter(2.0**40, 0), 0, -INF, NAN, 5e-324]], [39, -INF, INF, NAN, -1074]),
        ("fdim", [[INF, 1, NAN], [INF, 2, 0]], [0, 0, NAN]),
        ("round", [[0.5, -2.5, np.nextafter(0.5, 0)]], [1, -3, 0]),
        ("nextafter", [[0, 1], [1, 1]], [5e-324, 1]),
    ],
)
def test_poles_and_exact_cases(name, operands, want):
    assert_array_equal(doubles(name, *operands), want)


def test_the_inverse_error_function_keeps_the_digits_of_a_small_double():
    x = [1e-300, 1e-7, 2e-6, -1e-3, 0.3]
    assert_allclose(doubles("erfinv", x), torch.tensor(x, dtype=torch.float64).erfinv(), rtol=1e-14)


@pytest.mark.parametrize("name", CLASSES)
def test_classes(name):
    operand = floats(1, -0.0, INF, -INF, NAN)
    assert_array_equal(call(f"__ocml_{name}_f32", "i32", operand), getattr(torch, name)(torch.from_numpy(operand[1])))


def test_integer_operands_and_results():
    assert_allclose(call("__ocml_pown_f32", "float", ("float", X), "i32 -2", dtype="f4"), X**-2.0, rtol=2e-7)
    for name in ("ldexp", "scalbn"):
        assert_array_equal(call(f"__ocml_{name}_f32", "float", ("float", X), "i32 -3", dtype="f4"), X / 8)
    got = call("__ocml_ilogb_f32", "i32", floats(12, -0.3, 0, INF), dtype="i4")
    assert got[:4].tolist() == [3, -2, 1 - 2**31, 2**31 - 1]


@pytest.mark.parametrize(
    ("name", "type", "first", "second"),
    [
        ("sincos", "float", math.sin(-2.25), math.cos(-2.25)),
        ("sincospi", "float", -(0.5**0.5), 0.5**0.5),
        ("modf", "float", -0.25, -2),
        ("frexp", "i32", -0.5625, 2),
    ],
)
def test_a_second_result_goes_through_a_pointer(name, type, first, second):
    body = f"""%at = alloca {type}, align 4, addrspace(5)
        %first = call float @__ocml_{name}_f32(float %a, ptr addrspace(5) %at)
        %second = load {type}, ptr addrspace(5) %at, align 4
        %r = """
    assert_allclose(evaluate(body + "fadd float %first, 0.0", "float", floats(-2.25), dtype="f4"), first, rtol=1e-7)
    convert = "sitofp i32 %second to float" if type == "i32" else "fadd float %second, 0.0"
    assert_allclose(evaluate(body + convert, "float", floats(-2.25), dtype="f4"), second, rtol=1e-7)


@pytest.mark.parametrize(
    ("direction", "halves", "integers"),
    [
        ("z", [2048, -2048, 65504, -65504, 1, INF], [2**24, -(2**24)]),
        ("p", [2050, -2048, INF, -65504, 1, INF], [2**24 + 2, -(2**24)]),
        ("n", [2048, -2050, 65504, -INF, 1, INF], [2**24, -(2**24) - 2]),
    ],
)
def test_conversions_round_in_their_direction(direction, halves, integers):
    operand = floats(2049.5, -2048.5, 1e6, -1e6, 1, INF)
    assert call(f"__ocml_cvtrt{direction}_f16_f32", "half", operand, dtype="f2")[:6].tolist() == halves
    odd = "i32", np.resize(np.int32([2**24 + 1, -(2**24) - 1]), THREADS)
    assert call(f"__ocml_cvtrt{direction}_f32_s32", "float", odd, dtype="f4")[:2].tolist() == integers


def test_two_halves_at_once():
    pairs = "<2 x half>", np.tile(np.float16([4, 0.25]), (THREADS, 1))
    assert call("__ocml_rsqrt_2f16", "<2 x half>", pairs, dtype="f2", count=2)[0].tolist() == [0.5, 2]


@pytest.mark.parametrize("name", ["j0_f32", "add_rtz_f32"])
def test_an_unknown_function_is_named(name):
    with pytest.raises(Unsupported, match=f"__ocml_{name}"):
        call(f"__ocml_{name}", "float", ("float", X))
