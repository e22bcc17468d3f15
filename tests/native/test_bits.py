"""The engines agree to the bit. The harness compares them, here and in every test that uses it."""

import itertools

import numpy as np
import pytest

from irguard.kernel import summation
from irguard.kernel.arrays import BFLOAT16
from irguard.kernel.minifloats import minifloat
from irguard.model import target_for
from tests.emulator.harness import Bench
from tests.emulator.sources import kernel
from tests.native.random_programs import THREADS, random_program
from tests.native.support import needs_compiler, verdicts

pytestmark = needs_compiler
DTYPES = {"float": np.float32, "half": np.float16, "bfloat": BFLOAT16, "i32": np.uint32, "i16": np.uint16}
DTYPES |= {"i64": np.uint64, "i8": np.uint8}
EDGES = [
    0,
    1,
    0.5,
    1.5,
    2.5,
    3,
    127.5,
    255.9,
    65504,
    65520,
    2**31,
    2**32,
    3e38,
    1e-39,
    6e-8,
    3e-8,
    6.1e-5,
    np.inf,
    np.nan,
]
COUNT = 2048


def operand(type, place):
    """Every pair of edge values, and then random bits."""
    dtype = np.dtype(DTYPES[type])
    values = np.frombuffer(np.random.default_rng(place).bytes(COUNT * dtype.itemsize), dtype).copy()
    with np.errstate(all="ignore"):
        top = 1 << 8 * dtype.itemsize - 1
        edges = [0, 1, 2, 7, 31, 32, 63, 64, top - 1, top, top + 1] if type[0] == "i" else EDGES
        signed = np.concatenate([np.array(edges, dtype), -np.array(edges, dtype)])
    pairs = np.array(list(itertools.product(signed, repeat=2)), dtype)
    values[: len(pairs)] = pairs[:, place % 2]
    return values


def intrinsic(name, type, count, result=None):
    arguments = ", ".join(f"{type} %x{place}" for place in range(count))
    return f"%r = call {result or type} @{name}({arguments})", [type] * count, result or type


def cases():
    for type, suffix in (("float", "f32"), ("half", "f16"), ("bfloat", "bf16")):
        yield from ((f"%r = {name} {type} %x0, %x1", [type] * 2, type) for name in ("fadd", "fsub", "fmul", "fdiv"))
        for name in ("oeq", "ogt", "ole", "one", "uno", "ord", "ueq", "ult", "une", "uge"):
            yield f"%c = fcmp {name} {type} %x0, %x1\n%r = zext i1 %c to i8", [type] * 2, "i8"
        for name in ("minnum", "maxnum", "minimum", "maximum", "copysign"):
            yield intrinsic(f"llvm.{name}.{suffix}", type, 2)
        for name in ("fabs", "sqrt", "exp", "exp2", "log", "sin", "tanh", "floor", "rint"):
            yield intrinsic(f"llvm.{name}.{suffix}", type, 1)
        for sign, whole in itertools.product("su", ("i8", "i16", "i32")):
            yield intrinsic(f"llvm.fpto{sign}i.sat.{whole}.{suffix}", type, 1, whole)
            if (type, whole) != ("bfloat", "i32"):
                yield f"%r = {sign}itofp {whole} %x0 to {type}", [whole], type
        yield f"%r = fneg {type} %x0", [type], type
    for type in ("half", "bfloat"):
        yield f"%r = fptrunc float %x0 to {type}", ["float"], type
        yield f"%r = fpext {type} %x0 to float", [type], "float"
    yield from (intrinsic(f"llvm.amdgcn.{name}.f32", "float", 1) for name in ("rcp", "rsq", "sqrt", "exp2", "log"))
    yield from (intrinsic(f"__ocml_{name}_f32", "float", 1) for name in ("exp2", "rsqrt", "log1p", "tanh"))
    yield from (intrinsic(name, type, 3) for name, type in (("llvm.fma.f32", "float"), ("llvm.fma.bf16", "bfloat")))
    yield intrinsic("__ocml_atan2_f32", "float", 2)
    yield "%r = sitofp i64 %x0 to float", ["i64"], "float"
    yield "%r = call float @llvm.ldexp.f32.i32(float %x0, i32 %x1)", ["float", "i32"], "float"
    yield "%c = call i1 @llvm.amdgcn.class.f32(float %x0, i32 %x1)\n%r = sext i1 %c to i16", ["float", "i32"], "i16"
    for type in ("i8", "i16", "i32"):
        yield from (intrinsic(f"llvm.{name}.{type}", type, 2) for name in ("usub.sat", "uadd.sat"))
        yield intrinsic(f"llvm.bitreverse.{type}", type, 1)
    for type, name in itertools.product(("i32", "i64"), ("sdiv", "udiv", "srem", "urem")):
        yield f"%y = or {type} %x1, 1\n%r = {name} {type} %x0, %y", [type] * 2, type
    vector = "%v = bitcast i64 %x0 to <2 x float>\n%r = call float @llvm.vector.reduce."
    yield f"{vector}fadd.v2f32(float %x1, <2 x float> %v)", ["i64", "float"], "float"
    yield f"{vector}fmax.v2f32(<2 x float> %v)", ["i64"], "float"


def verdicts_on(body, inputs, result, arrays, attributes="", arch="gfx950"):
    """Each thread loads its element of each array as `%xN`, and stores `%r`."""
    lines = ["%first = mul i32 %bid, 256", "%id = add i32 %first, %tid"]
    for place, type in enumerate(inputs):
        lines += [f"%p{place} = getelementptr {type}, gptr %in{place}, i32 %id"]
        lines += [f"%x{place} = load {type}, gptr %p{place}"]
    lines += [body, f"%to = getelementptr {result}, gptr %out, i32 %id", f"store {result} %r, gptr %to"]
    parameters = ", ".join([*(f"gptr %in{place}" for place in range(len(inputs))), "gptr %out"])
    text, bench = kernel(parameters, "\n".join(lines)).replace(") {\n", f") {attributes} {{\n"), Bench(arch)
    out = np.zeros((len(arrays[0]), 16), np.uint32)
    return verdicts(bench, bench.launch(text, *arrays, out, grid=len(out) // 256, block=256))


@pytest.mark.parametrize("attributes", ["", "denormal_fpenv(float: preservesign)"])
def test_arithmetic_on_edge_values_and_random_bits(attributes):
    for body, inputs, result in cases():
        arrays = [operand(type, place) for place, type in enumerate(inputs)]
        assert verdicts_on(body, inputs, result, arrays, attributes) == ("", []), body


def near_each_code(format):
    """Every number of the format, every tie between two, and the f32 on either side of those."""
    values = np.unique(format.values[np.isfinite(format.values)])
    exact = np.concatenate([values, (values[1:] + values[:-1]) / 2, np.array([-0.0, -1e-30, 1e-42], np.float32)])
    return np.resize([exact, np.nextafter(exact, np.inf), np.nextafter(exact, -np.inf)], COUNT)


@pytest.mark.parametrize("arch", ["gfx942", "gfx950"])
@pytest.mark.parametrize("name", ["fp8", "bf8"])
def test_conversions_of_bytes(arch, name):
    x, words = near_each_code(minifloat(name, target_for(arch))), operand("i32", 0)
    body = f"%r = call i32 @llvm.amdgcn.cvt.pk.{name}.f32(float %x0, float %x1, i32 %x2, i1 true)"
    narrowing = body, ["float", "float", "i32"], "i32"
    assert verdicts_on(*narrowing, [x, x[::-1].copy(), words], arch=arch) == ("", [])
    for wild in (1e6, np.inf, np.nan):
        assert verdicts_on(*narrowing, [x, np.full_like(x, wild), words], arch=arch)[0]
    body = f"%r = call <2 x float> @llvm.amdgcn.cvt.pk.f32.{name}(i32 %x0, i1 true)"
    assert verdicts_on(body, ["i32"], "<2 x float>", [words], arch=arch) == ("", [])


def test_conversions_of_fp4_with_scales():
    x, words = near_each_code(minifloat("fp4", target_for("gfx950"))), operand("i32", 0)
    scales = np.resize(np.array([1, 1, 1, 0.5, 5, 1e-39, 2e38], np.float32), COUNT)
    body = "%r = call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f32(i32 %x0, float %x1, float %x2, float %x3, i32 2)"
    arrays = [words, x, np.nan_to_num(operand("float", 0), posinf=np.inf, neginf=-np.inf), scales]
    assert verdicts_on(body, ["i32", *["float"] * 3], "i32", arrays) == ("", [])
    for type, suffix in (("float", "f32"), ("half", "f16"), ("bfloat", "bf16")):
        body = f"%r = call <2 x {type}> @llvm.amdgcn.cvt.scalef32.pk.{suffix}.fp4(i32 %x0, float %x1, i32 1)"
        assert verdicts_on(body, ["i32", "float"], f"<2 x {type}>", [words[::-1].copy(), operand("float", 1)]) == (
            "",
            [],
        )


@pytest.mark.parametrize(("shape", "sums"), [("16x16x128", "<4 x float>"), ("32x32x64", "<16 x float>")])
@pytest.mark.parametrize("formats", [(0, 0), (4, 4), (1, 4)])
@pytest.mark.parametrize("scales", ["i32 1, i32 %x3, i32 2, i32 %x4", "i32 0, i32 127, i32 3, i32 %x4"])
def test_scaled_matrix_products(shape, sums, formats, scales):
    generator = np.random.default_rng(0)
    codes = generator.integers(0, 256, (2, 256, 32), np.uint8) & 0xF7  # no NaN
    arrays = [
        *codes,
        generator.standard_normal((256, 16), np.float32),
        *generator.integers(100, 140, (2, 256, 4), np.uint8),
    ]
    operands = f"<8 x i32> %x0, <8 x i32> %x1, {sums} %x2, i32 {formats[0]}, i32 {formats[1]}, {scales}"
    body = f"%r = call {sums} @llvm.amdgcn.mfma.scale.f32.{shape}.f8f6f4.v8i32.v8i32({operands})"
    assert verdicts_on(body, ["<8 x i32>", "<8 x i32>", sums, "i32", "i32"], sums, arrays) == ("", [])


def test_an_integer_matrix_product():
    body = "%r = call <4 x i32> @llvm.amdgcn.mfma.i32.16x16x32.i8(i64 %x0, i64 %x1, <4 x i32> %x2, i32 0, i32 0, i32 0)"
    arrays = np.random.default_rng(0).integers(0, 2**32, (3, 256, 4), np.uint32)
    assert verdicts_on(body, ["i64", "i64", "<4 x i32>"], "<4 x i32>", list(arrays)) == ("", [])


def test_random_divergent_loops_and_branches():
    for seed in range(60):
        bench, out = Bench(), np.zeros(2 * THREADS, np.uint32)
        assert verdicts(bench, bench.launch(random_program(seed), out, grid=2, block=THREADS)) == ("", []), seed


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_matrix_product_has_the_same_bits_with_no_compiler(monkeypatch, dtype):
    generator = np.random.default_rng(0)
    a, b = (generator.standard_normal(shape, dtype) for shape in ((3, 1, 1, 32, 16), (1, 2, 1, 32, 16)))
    compiled = summation.times_transposed(a, b)
    monkeypatch.setenv("CC", "no-such-compiler")
    assert summation.library() is None and summation.times_transposed(a, b).tobytes() == compiled.tobytes()
    assert np.allclose(compiled, a @ b.swapaxes(-1, -2), atol=1e-5)
