"""The engines agree to the bit. The harness compares them, here and in every test that uses it."""

import itertools

import numpy as np
import pytest

from irguard.kernel import summation
from irguard.kernel.arrays import BFLOAT16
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


@pytest.mark.parametrize("attributes", ["", "denormal_fpenv(float: preservesign)"])
def test_arithmetic_on_edge_values_and_random_bits(attributes):
    for body, inputs, result in cases():
        lines = ["%first = mul i32 %bid, 256", "%id = add i32 %first, %tid"]
        for place, type in enumerate(inputs):
            lines += [f"%p{place} = at {type} %in{place}, %id", f"%x{place} = load {type}, gptr %p{place}"]
        lines += [body, f"%to = at {result} %out, %id", f"store {result} %r, gptr %to"]
        parameters = ", ".join([*(f"gptr %in{place}" for place in range(len(inputs))), "gptr %out"])
        text, bench = kernel(parameters, "\n".join(lines)).replace(") {\n", f") {attributes} {{\n"), Bench()
        arrays = [*(operand(type, place) for place, type in enumerate(inputs)), np.zeros(COUNT, DTYPES[result])]
        assert verdicts(bench, bench.launch(text, *arrays, grid=COUNT // 256, block=256)) == ("", []), body


def test_random_divergent_loops_and_branches():
    for seed in range(60):
        bench, out = Bench(), np.zeros(2 * THREADS, np.uint32)
        assert verdicts(bench, bench.launch(random_program(seed), out, grid=2, block=THREADS)) == ("", []), seed


def test_a_matrix_product_has_the_same_bits_with_no_compiler(monkeypatch):
    generator = np.random.default_rng(0)
    a, b = (generator.standard_normal(shape, np.float32) for shape in ((3, 1, 1, 32, 16), (1, 2, 1, 32, 16)))
    compiled = summation.times_transposed(a, b)
    monkeypatch.setenv("CC", "no-such-compiler")
    assert summation.library() is None and summation.times_transposed(a, b).tobytes() == compiled.tobytes()
    assert np.allclose(compiled, a @ b.swapaxes(-1, -2), atol=1e-5)
