"""Layouts are AMD's own, and go the other way from the emulator's: from an element to its lane and register."""

import re

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import LaunchError, Unsupported
from irguard.kernel.instructions.amdgcn.matrix.mfma import ARCHS
from tests.instructions import amd_tables as amd
from tests.instructions.formats import codes_of, packed, values_of
from tests.instructions.support import LANE, THREADS, call, evaluate, execute, from_lanes, lds, rng, unwritten

PLAIN = {"f16": "f2", "bf16": ml_dtypes.bfloat16, "f32": "f4", "xf32": "f4", "f64": "f8", "i8": "i1", "i32": "i4"}
ELEMENTS = {"f16": "half", "bf16": "bfloat", "f32": "float", "xf32": "float", "f64": "double", "i32": "i32"}
NARROW = ("fp8", "bf8", "fp6", "bf6", "fp4")
NO_MODIFIERS = ("i32 0",) * 3


def small(*shape):
    """Numbers that every format holds, and whose sums are exact."""
    return rng.integers(-4, 5, shape)


def spread(matrices, place, lanes=64):
    """Each wave's matrix in registers. `place` gives the lane and the item for a matrix's indices."""
    lane, item = place(*np.indices(matrices.shape[1:]))
    registers = np.zeros((len(matrices), lanes, np.max(item) + 1), matrices.dtype)
    registers[:, lane, item] = matrices
    return registers.reshape(THREADS, -1)


def operand(registers, name, arch="gfx950"):
    data = registers.astype(PLAIN[name]) if name in PLAIN else packed(codes_of(registers, name, arch), int(name[-1]))
    if name in ELEMENTS:
        return (f"<{data.shape[1]} x {ELEMENTS[name]}>" if data.shape[1] > 1 else ELEMENTS[name]), data
    return f"<{data.shape[1] // 4} x i32>", data


class Product:
    """Random matrices for one MFMA intrinsic, in two waves."""

    def __init__(self, name, arch):
        self.name, self.arch = name.removeprefix("llvm.amdgcn."), arch
        self.result, size, depth, rest = re.fullmatch(r"mfma\.(\w+)\.(\d+)x\d+x(\d+)(.*)", self.name).groups()
        size, depth, formats = int(size), int(depth), re.findall(r"[a-z]+\d+", rest)
        per_lane = {"f32": 1, "xf32": 2, "f64": 1, "bf16": 4 if "1k" in rest else 2}.get(formats[0], 4)
        blocks = max(64 * per_lane // (size * depth), 1)
        self.formats = formats[0], formats[-1]
        self.x, self.y = small(2, 2, blocks, size, depth)
        self.c = small(2, blocks, size, size)
        self.input = amd.placement(amd.MFMA_INPUTS[size, depth, blocks], "bik")
        self.output = amd.placement(amd.MFMA_OUTPUTS[size, blocks, int(self.result[1:])], "bij")

    def operands(self, move_y=None):
        x, y = spread(self.x, self.input), spread(self.y, self.input)
        y = y if move_y is None else from_lanes(y, move_y)
        factors = [operand(m, name, self.arch) for m, name in zip((x, y), self.formats, strict=True)]
        return [*factors, operand(spread(self.c, self.output), self.result)]

    def run(self, *modifiers, move_y=None, **options):
        x, y, c = self.operands(move_y)
        shape = {"dtype": c[1].dtype, "count": c[1].shape[1], "arch": self.arch}
        return call(self.name, c[0], x, y, c, *(modifiers or NO_MODIFIERS), **shape, **options)

    def expected(self):
        return spread(self.x @ self.y.swapaxes(2, 3) + self.c, self.output).squeeze()


@pytest.mark.parametrize(("name", "arch"), [(name, arch) for name, archs in ARCHS.items() for arch in archs])
def test_every_mfma(name, arch):
    product = Product(name, arch)
    assert_array_equal(product.run(), product.expected())


@pytest.mark.parametrize("name", ["mfma.f32.16x16x8.xf32", "mfma.f32.32x32x4.xf32"])
def test_xf32_truncates_the_factors_and_not_the_addend(name):
    product = Product(name, "gfx942")
    kept, dropped = 1 + 2.0**-10, 2.0**-10 - 2.0**-23
    product.x, product.y = np.zeros(product.x.shape), np.zeros(product.y.shape)
    product.x[..., 0], product.y[..., 0] = -(kept + dropped), 1 + dropped
    product.c = np.full(product.c.shape, 2.0**-23)
    assert (product.run() == 2.0**-23 - kept).all()
    with pytest.raises(LaunchError, match="only gfx942 has it"):
        Product(name, "gfx950").run()


def test_cbsz_broadcasts_one_block_of_a_to_its_group():
    product = Product("mfma.f32.16x16x4f16", "gfx942")
    got = product.run("i32 1", "i32 1", "i32 0")
    product.x = product.x[:, [1, 1, 3, 3]]
    assert_array_equal(got, product.expected())


@pytest.mark.parametrize(
    ("pattern", "rows"), list(enumerate(["0101", "2323", "1230", "0000", "1111", "2222", "3333"], start=1))
)
def test_blgp_moves_the_lanes_of_b(pattern, rows):
    product = Product("mfma.f32.32x32x1f32", "gfx942")
    moved = product.run(move_y=[16 * int(row) + i for row in rows for i in range(16)])
    assert_array_equal(product.run("i32 0", "i32 0", f"i32 {pattern}"), moved)


def test_integer_accumulators_are_exact_and_wrap():
    product = Product("mfma.i32.16x16x64.i8", "gfx950")
    product.x[:], product.y[:], product.c[:] = -128, -128, 2**31 - 1
    assert (product.run() == 2**20 - 2**31 - 1).all()


def test_mfma_is_refused_where_it_is_not_defined():
    with pytest.raises(LaunchError, match=r"error: gfx942.* cannot run"):
        Product("mfma.f32.16x16x32.bf16", "gfx942").run()
    with pytest.raises(Unsupported, match="cbsz"):
        Product("mfma.f32.16x16x16f16", "gfx942").run("i32 1", "i32 0", "i32 0")
    with pytest.raises(Unsupported, match="only some lanes"):
        Product("mfma.f32.16x16x16f16", "gfx942").run(active=LANE < 32)


@pytest.mark.parametrize(
    ("side", "element", "findings"), [("x", 1, ["uninitialized"]), ("x", 2, []), ("y", 2, ["uninitialized"])]
)
def test_an_undefined_input_spoils_its_row_or_column_only(side, element, findings):
    x, y = ("%spoilt", "%a") if side == "x" else ("%a", "%spoilt")
    body = f"""{unwritten("junk", "float")}
        %one = icmp eq i32 %thread, 21
        %spoilt = select i1 %one, float %junk, float %a
        %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float {x}, float {y}, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
        %r = extractelement <4 x float> %d, i32 {element}"""  # noqa: E501
    assert execute(body, "float", ("float", np.ones(THREADS, "f4")), prologue=lds(16))[1] == findings


def narrow_operand(matrix, name):
    size, depth = matrix.shape[1:]

    def place(i, k):
        if name in ("fp8", "bf8"):
            return i + size * (k % (depth // 2) // 16), k % 16 + 16 * (k // (depth // 2))
        return i + size * (k // 32), k % 32

    data = packed(codes_of(spread(matrix, place), name), int(name[-1]))
    return "<8 x i32>", np.pad(data, ((0, 0), (0, 32 - data.shape[1])), constant_values=0xFF)


class ScaledProduct:
    def __init__(self, size, names):
        depth = 2048 // size
        self.name = f"mfma.scale.f32.{size}x{size}x{depth}.f8f6f4.v8i32.v8i32"
        self.output = amd.placement(amd.MFMA_OUTPUTS[size, 1, 32], "ij")
        usable = [values[(abs(values) <= 7.5) & (values * 8 % 1 == 0)] for values in map(self.finite, names)]
        self.x, self.y = (rng.choice(values, (2, size, depth)) for values in usable)
        self.c = small(2, size, size)
        self.exponents = rng.integers(-1, 2, (2, 2, size, depth // 32))
        self.factors = [narrow_operand(m, name) for m, name in zip((self.x, self.y), names, strict=True)]
        self.addend = operand(spread(self.c, self.output), "f32")
        self.shape = {"dtype": "f4", "count": size * size // 64}
        self.formats = [f"i32 {NARROW.index(name)}" for name in names]

    @staticmethod
    def finite(name):
        return values_of(name)[np.isfinite(values_of(name))]

    def scale(self, side, byte, bias=127):
        size = self.c.shape[1]
        codes = spread(self.exponents[side] + bias, lambda i, block: (i + size * block, 0 * i))
        return "i32", codes.astype(np.uint32) << 8 * byte

    def run(self, *scales):
        return call(self.name, self.addend[0], *self.factors, self.addend, *self.formats, *scales, **self.shape)

    def expected(self):
        x, y = np.stack([self.x, self.y]) * 2.0 ** self.exponents.repeat(32, axis=3)
        return spread(x @ y.swapaxes(1, 2) + self.c, self.output)


@pytest.mark.parametrize("size", [16, 32])
@pytest.mark.parametrize("names", [(a, b) for a in NARROW for b in NARROW], ids="-".join)
def test_scaled_mfma(size, names):
    product = ScaledProduct(size, names)
    assert_array_equal(product.run("i32 1", product.scale(0, 1), "i32 2", product.scale(1, 2)), product.expected())


def test_extreme_scales_cancel():
    product = ScaledProduct(16, ("fp8", "fp4"))
    got = product.run("i32 0", product.scale(0, 0, bias=253), "i32 0", product.scale(1, 0, bias=1))
    assert_array_equal(got, product.expected())


@pytest.mark.parametrize("scale", [0, 0x7F7F7F7F])
def test_constant_scales_of_zero_mean_no_scaling(scale):
    product = ScaledProduct(16, ("fp8", "fp8"))
    product.exponents[:] = 0
    assert_array_equal(product.run("i32 0", f"i32 {scale}", "i32 0", f"i32 {scale}"), product.expected())


def test_scaled_mfma_in_inline_assembly():
    product = ScaledProduct(16, ("fp4", "fp8"))
    body = """%r = call <4 x float> asm "v_mfma_scale_f32_16x16x128_f8f6f4 $0, $1, $2, $0, $3, $4 \
op_sel:[1,0,0] op_sel_hi:[1,1,0] cbsz:4", "=a,v,v,v,v,0"(<8 x i32> %a, <8 x i32> %b, i32 %d, i32 %e, <4 x float> %c)"""
    operands = *product.factors, product.addend, product.scale(0, 3), product.scale(1, 2)
    assert_array_equal(evaluate(body, "<4 x float>", *operands, **product.shape), product.expected())

    product.exponents[:], product.c[:] = 0, 0
    body = """%r = call <4 x float> asm "v_mfma_f32_16x16x128_f8f6f4 $0, $1, $2, 0 cbsz:4", "=v,v,v"\
(<8 x i32> %a, <8 x i32> %b)"""
    assert_array_equal(evaluate(body, "<4 x float>", *product.factors, **product.shape), product.expected())


@pytest.mark.parametrize(
    ("mnemonic", "name"),
    [
        ("v_mfma_f32_16x16x16_bf16", "mfma.f32.16x16x16bf16.1k"),
        ("v_mfma_f32_32x32x8bf16_1k", "mfma.f32.32x32x8bf16.1k"),
        ("v_mfma_f32_16x16x32_fp8_bf8", "mfma.f32.16x16x32.fp8.bf8"),
        ("v_mfma_f32_16x16x8_xf32", "mfma.f32.16x16x8.xf32"),
        ("v_mfma_i32_32x32x16_i8", "mfma.i32.32x32x16.i8"),
        ("v_mfma_f64_16x16x4_f64", "mfma.f64.16x16x4f64"),
    ],
)
def test_a_mnemonic_is_its_intrinsic(mnemonic, name):
    product = Product(name, "gfx942")
    (x, _), (y, _), (c, addend) = operands = product.operands()
    body = f'%r = call {c} asm "{mnemonic} $0, $1, $2, $0", "=a,v,v,0"({x} %a, {y} %b, {c} %c)'
    got = evaluate(body, c, *operands, dtype=addend.dtype, count=addend.shape[1], arch="gfx942")
    assert_array_equal(got, product.expected())


def wmma_input(matrices, arch, bits):
    if arch == "gfx1100":
        return spread(np.repeat(matrices, 2, axis=0), amd.placement(amd.RDNA3_INPUT, "ik"), lanes=16)
    return spread(matrices, amd.placement(amd.RDNA4_INPUTS[matrices.shape[2], bits], "ik"), lanes=32)


def wmma_output(matrices, arch):
    return spread(matrices, amd.placement(amd.RDNA3_OUTPUT if arch == "gfx1100" else amd.RDNA4_OUTPUT, "ij"), lanes=32)


@pytest.mark.parametrize(
    ("arch", "names"),
    [(arch, [name]) for arch in ("gfx1100", "gfx1201") for name in ("f16", "bf16")]
    + [("gfx1201", [a, b]) for a in ("fp8", "bf8") for b in ("fp8", "bf8")],
)
def test_wmma_f32(arch, names):
    x, y, c = small(3, 4, 16, 16)
    bits = 16 if len(names) == 1 else 8
    factors = operand(wmma_input(x, arch, bits), names[0]), operand(wmma_input(y, arch, bits), names[-1])
    name, addend = f"wmma.f32.16x16x16.{'.'.join(names)}.v8f32", operand(wmma_output(c, arch), "f32")
    got = call(name, "<8 x float>", *factors, addend, dtype="f4", count=8, arch=arch)
    assert_array_equal(got, wmma_output(x @ y.swapaxes(1, 2) + c, arch))


@pytest.mark.parametrize(
    ("arch", "half", "tied"), [("gfx1100", 0, ""), ("gfx1100", 1, ""), ("gfx1100", 1, ".tied"), ("gfx1201", 0, "")]
)
@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_wmma_with_16_bit_results(name, arch, half, tied):
    x, y, c = small(3, 4, 16, 16)
    used = slice(half, None, 2) if arch == "gfx1100" else slice(None)
    addend = small(THREADS, 16 if arch == "gfx1100" else 8)
    addend[:, used] = wmma_output(c, arch)
    want = addend.copy()
    want[:, used] = wmma_output(x @ y.swapaxes(1, 2) + c, arch)
    operands = [operand(m, name) for m in (wmma_input(x, arch, 16), wmma_input(y, arch, 16), addend)]
    shape = {"dtype": PLAIN[name], "count": addend.shape[1], "arch": arch}
    got = call(f"wmma.{name}.16x16x16.{name}{tied}", operands[2][0], *operands, f"i1 {half}", **shape)
    assert_array_equal(got.astype(int), want)


@pytest.mark.parametrize(
    ("arch", "depth", "bits"),
    [("gfx1100", 16, 8), ("gfx1100", 16, 4), ("gfx1201", 16, 8), ("gfx1201", 16, 4), ("gfx1201", 32, 4)],
)
def test_wmma_signed_by_unsigned(arch, depth, bits):
    x, y = rng.integers(0, 2**bits, (2, 4, 16, depth))
    x -= 2 ** (bits - 1)
    c = small(4, 16, 16)
    a, b = (packed(wmma_input(m, arch, bits), bits) for m in (x, y))
    type = f"<{a.shape[1] // 4} x i32>"
    operands = "i1 true", (type, a), "i1 false", (type, b), operand(wmma_output(c, arch), "i32"), "i1 false"
    got = call(f"wmma.i32.16x16x{depth}.iu{bits}", "<8 x i32>", *operands, dtype="i4", count=8, arch=arch)
    assert_array_equal(got, wmma_output(x @ y.swapaxes(1, 2) + c, arch))


def test_rdna3_refuses_halves_of_a_wave_that_differ():
    factor, addend = operand(small(THREADS, 16), "f16"), operand(small(THREADS, 8), "f32")
    with pytest.raises(Unsupported, match="must repeat"):
        call("wmma.f32.16x16x16.f16", "<8 x float>", factor, factor, addend, count=8, arch="gfx1100")


@pytest.mark.parametrize(("arch", "count"), [("gfx1100", 8), ("gfx1201", 16)])
def test_the_other_generations_operands_are_the_kernels_error(arch, count):
    factor, addend = operand(small(THREADS, count), "f16"), operand(small(THREADS, 8), "f32")
    with pytest.raises(LaunchError, match=rf"error: .*\n.*holds {count}$"):
        call("wmma.f32.16x16x16.f16", "<8 x float>", factor, factor, addend, count=8, arch=arch)
