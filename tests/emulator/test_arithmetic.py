"""Each operation against Python's integers, exact fractions or NumPy."""

import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.emulator.harness import run
from tests.emulator.sources import kernel

LANES = 32
FLOATS = {"half": np.float16, "bfloat": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}
seeded = settings(derandomize=True, deadline=None, max_examples=6, database=None)


def evaluate(lines, type, result, dtype, *inputs):
    """`lines` make %r, a `result`, from %a, %b and %c, which are each a `type`."""
    names = "abc"[: len(inputs)]
    loads = "".join(f"%p{x} = at {type} %in.{x}, %tid\n%{x} = load {type}, gptr %p{x}\n" for x in names)
    body = f"{loads}{lines}\n%to = at {result} %out, %tid\nstore {result} %r, gptr %to"
    out = np.zeros(len(inputs[0]), dtype)
    text = kernel(", ".join(["gptr %out", *[f"gptr %in.{x}" for x in names]]), body)
    assert run(text, out, *inputs, block=len(out), sanitize=False) == []
    return out


def integers(bits):
    edges = [0, 1, 2, bits - 1, 2 ** (bits - 1) - 1, 2 ** (bits - 1), 2**bits - 1]
    return st.lists(st.sampled_from(edges) | st.integers(0, 2**bits - 1), min_size=LANES, max_size=LANES)


def floats(name):
    dtype = np.dtype(FLOATS[name])
    ordinary = arrays(np.float64, LANES, elements=st.floats(-300, 300) | st.floats(), fill=st.nothing())
    bits = arrays(f"u{dtype.itemsize}", LANES, fill=st.nothing())
    return ordinary.map(lambda x: narrowed(x, dtype)) | bits.map(lambda x: x.view(dtype))


def narrowed(x, dtype):
    with np.errstate(all="ignore"):
        return x.astype(dtype)


def assert_same(actual, expected):
    actual, expected = narrowed(actual, np.float64), narrowed(expected, np.float64)
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(*[np.signbit(x[~np.isnan(x)]) for x in (actual, expected)])


def integer_models(bits):
    def s(x):
        return x - (x >> (bits - 1) << bits)

    def clamp(x):
        return max(-(2 ** (bits - 1)), min(x, 2 ** (bits - 1) - 1))

    def quotient(a, b):
        return math.trunc(Fraction(s(a), s(b)))

    plain = {
        **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor")},
        "and": operator.and_,
        "or": operator.or_,
        "udiv": operator.floordiv,
        "urem": operator.mod,
        "sdiv": quotient,
        "srem": lambda a, b: s(a) - quotient(a, b) * s(b),
        "shl": operator.lshift,
        "lshr": operator.rshift,
        "ashr": lambda a, b: s(a) >> b,
    }
    calls = {
        "smin": lambda a, b: min(s(a), s(b)),
        "smax": lambda a, b: max(s(a), s(b)),
        "scmp": lambda a, b: (s(a) > s(b)) - (s(a) < s(b)),
        "ucmp": lambda a, b: (a > b) - (a < b),
        "umin": min,
        "umax": max,
        "abs": lambda a, _: abs(s(a)),
        "ctlz": lambda a, _: bits - a.bit_length(),
        "cttz": lambda a, _: (a & -a).bit_length() - 1 if a else bits,
        "ctpop": lambda a, _: a.bit_count(),
        "uadd.sat": lambda a, b: min(a + b, 2**bits - 1),
        "usub.sat": lambda a, b: max(a - b, 0),
        "sadd.sat": lambda a, b: clamp(s(a) + s(b)),
        "ssub.sat": lambda a, b: clamp(s(a) - s(b)),
    }
    t = f"i{bits}"
    models = {f"%z = {name} {t} %x, %y": model for name, model in plain.items()}
    models |= {f"%z = call {t} @llvm.{name}.{t}({t} %x, {t} %y)": model for name, model in calls.items()}
    for name in ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"):
        read, compare = s if name[0] == "s" else int, getattr(operator, name[-2:])
        lines = f"%i = icmp {name} {t} %x, %y\n%z = sext i1 %i to {t}"
        models[lines] = lambda a, b, read=read, compare=compare: -compare(read(a), read(b))
    for name, overflows in {
        "smul": lambda a, b: clamp(s(a) * s(b)) != s(a) * s(b),
        "umul": lambda a, b: a * b >= 2**bits,
        "usub": lambda a, b: a < b,
    }.items():
        call = f"%o = call {{ {t}, i1 }} @llvm.{name}.with.overflow.{t}({t} %x, {t} %y)"
        models[f"{call}\n%i = extractvalue {{ {t}, i1 }} %o, 1\n%z = zext i1 %i to {t}"] = overflows
    for name, model in {
        f"bitreverse.{t}({t} %x)": lambda a, _: int(f"{a:0{bits}b}"[::-1], 2),
        f"fshl.{t}({t} %x, {t} %y, {t} %y)": lambda a, b: (a << bits | b) << b % bits >> bits,
        f"fshr.{t}({t} %x, {t} %y, {t} %y)": lambda a, b: (a << bits | b) >> b % bits,
    }.items():
        models[f"%z = call {t} @llvm.{name}"] = model
    if bits % 16 == 0:
        swap = f"%z = call {t} @llvm.bswap.{t}({t} %x)"
        models[swap] = lambda a, _: int.from_bytes(a.to_bytes(bits // 8, "big"), "little")
    return models


@pytest.mark.parametrize("bits", [4, 8, 16, 24, 32, 64])
@seeded
@given(data=st.data())
def test_integers_wrap_exactly(bits, data):
    first, second = data.draw(integers(bits)), data.draw(integers(bits))
    for lines, model in integer_models(bits).items():
        opcode = lines.split()[2]
        others = [b % bits if "sh" in opcode else (b or 1) if opcode[1:] in ("div", "rem") else b for b in second]
        text = f"%x = trunc i64 %a to i{bits}\n%y = trunc i64 %b to i{bits}\n{lines}\n%r = zext i{bits} %z to i64"
        actual = evaluate(text, "i64", "i64", np.uint64, np.array(first, np.uint64), np.array(others, np.uint64))
        assert actual.tolist() == [model(a, b) % 2**bits for a, b in zip(first, others, strict=True)], lines


@pytest.mark.parametrize("type", FLOATS)
@seeded
@given(data=st.data())
def test_float_arithmetic_and_comparisons(type, data):
    a, b = data.draw(floats(type)), data.draw(floats(type))
    x, y = narrowed(a, np.float64), narrowed(b, np.float64)
    with np.errstate(all="ignore"):
        exact = {"fadd": x + y, "fsub": x - y, "fmul": x * y, "fdiv": x / y, "frem": np.fmod(x, y)}
    for name, expected in exact.items():
        assert_same(evaluate(f"%r = {name} {type} %a, %b", type, type, a.dtype, a, b), narrowed(expected, a.dtype))
    unordered = np.isnan(x) | np.isnan(y)
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = getattr(operator, name)(x, y) & ~unordered
        for predicate, expected in ((f"o{name}", holds), (f"u{name}", holds | unordered)):
            lines = f"%i = fcmp {predicate} {type} %a, %b\n%r = zext i1 %i to i8"
            assert evaluate(lines, type, "i8", bool, a, b).tolist() == expected.tolist(), predicate


@seeded
@given(floats("float"))
def test_narrowing_agrees_with_torch(a):
    for type, dtype in (("half", torch.float16), ("bfloat", torch.bfloat16)):
        actual = evaluate(f"%r = fptrunc float %a to {type}", "float", type, FLOATS[type], a)
        assert_same(actual, torch.from_numpy(a.copy()).to(dtype).float().numpy())


def test_a_double_is_rounded_once_to_bf16():
    a = np.array([1 + 2**-8 + 2**-40, 1 + 2**-8, 1 + 3 * 2**-8 - 2**-40, 1e300])
    actual = evaluate("%r = fptrunc double %a to bfloat", "double", "bfloat", ml_dtypes.bfloat16, a)
    assert actual.tolist() == [1 + 2**-7, 1, 1 + 2**-7, math.inf]


@pytest.mark.parametrize(("opcode", "dtype"), [("fptosi", "i4"), ("fptoui", "u4"), ("fptosi", "i8"), ("fptoui", "u8")])
@seeded
@given(floats("float"))
def test_floats_truncate_and_saturate(opcode, dtype, a):
    limits = np.iinfo(dtype)
    actual = evaluate(f"%r = {opcode} float %a to i{limits.bits}", "float", f"i{limits.bits}", dtype, a)
    assert actual.tolist() == [0 if math.isnan(x) else int(max(limits.min, min(x, limits.max))) for x in a.tolist()]


@seeded
@given(arrays(np.int32, LANES, fill=st.nothing()))
def test_integers_to_floats(a):
    assert_same(evaluate("%r = sitofp i32 %a to float", "i32", "float", "f4", a), a.astype("f4"))
    assert_same(evaluate("%r = uitofp i32 %a to float", "i32", "float", "f4", a), a.view("u4").astype("f4"))


def call(name, *inputs):
    operands = ", ".join(f"float %{x}" for x in "abc"[: len(inputs)])
    columns = [np.array(column, np.float32) for column in inputs]
    return evaluate(f"%r = call float @llvm.{name}.f32({operands})", "float", "float", "f4", *columns)


def test_extremes_of_nan_and_signed_zero():
    a, b = [np.nan, 1.0, 0.0, -0.0], [2.0, np.nan, -0.0, 0.0]
    assert_same(call("maxnum", a, b), np.array([2.0, 1.0, 0.0, 0.0]))
    assert_same(call("minnum", a, b), np.array([2.0, 1.0, -0.0, -0.0]))
    assert_same(call("maximum", a, b), np.array([np.nan, np.nan, 0.0, 0.0]))


def test_fma_does_not_round_its_product():
    assert call("fma", [1 + 2**-12], [1 + 2**-12], [-(1 + 2**-11)]).tolist() == [2**-24]


def test_rounding_modes():
    halves = [0.5, 1.5, -2.5, 0.49999997]
    assert call("round", halves).tolist() == [1, 2, -3, 0]
    assert call("roundeven", halves).tolist() == [0, 2, -2, 0]


@pytest.mark.parametrize("name", ["sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tanh", "atan", "floor", "ceil"])
def test_math_is_near_the_c_library(name):
    inputs = np.linspace(0.01, 20, LANES, dtype=np.float32).tolist()
    np.testing.assert_allclose(call(name, inputs), [getattr(math, name)(x) for x in inputs], rtol=1e-6, atol=1e-7)


@seeded
@given(arrays(np.uint64, LANES, fill=st.nothing()), st.lists(st.integers(0, 31), min_size=16, max_size=16))
def test_shuffles_of_nibbles(a, places):
    mask = ", ".join(f"i32 {place}" for place in places)
    lines = f"""%v = bitcast i64 %a to <16 x i4>
        %w = insertelement <16 x i4> %v, i4 5, i32 3
        %s = shufflevector <16 x i4> %v, <16 x i4> %w, <16 x i32> <{mask}>
        %r = bitcast <16 x i4> %s to i64"""
    expected = [
        sum((5 if p == 19 else x >> 4 * (p % 16) & 15) << 4 * i for i, p in enumerate(places)) for x in a.tolist()
    ]
    assert evaluate(lines, "i64", "i64", np.uint64, a).tolist() == expected


@seeded
@given(arrays(np.uint64, LANES, fill=st.nothing()))
def test_dynamic_elements_and_reductions(a):
    lines = """%v = bitcast i64 %a to <8 x i8>
        %i = and i32 %tid, 7
        %e = extractelement <8 x i8> %v, i32 %i
        %w = insertelement <8 x i8> %v, i8 -128, i32 %i
        %m = call i8 @llvm.vector.reduce.smax.v8i8(<8 x i8> %w)
        %r = xor i8 %e, %m"""
    rows = a.view(np.int8).reshape(-1, 8).tolist()
    expected = [row[i % 8] ^ max(row[: i % 8] + row[i % 8 + 1 :]) for i, row in enumerate(rows)]
    assert evaluate(lines, "i64", "i8", np.int8, a).tolist() == expected
