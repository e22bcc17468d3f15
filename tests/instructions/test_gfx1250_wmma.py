"""Layouts are stated from an element to its lane and register, as in test_matrix.py."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import LaunchError, Unsupported
from tests.instructions.formats import values_of
from tests.instructions.support import THREADS, call, execute, lds, rng, unwritten
from tests.instructions.test_matrix import ELEMENTS, NARROW, PLAIN, operand, small, spread, wmma_output

ARCH = "gfx1250"
WAVES = THREADS // 32
HINTS = ("i1 true", "i1 false")
FLOAT_FORMS = [
    "f32.16x16x4.f32",
    *("f32.16x16x32.f16", "f16.16x16x32.f16", "f32.16x16x32.bf16", "bf16.16x16x32.bf16", "bf16f32.16x16x32.bf16"),
    *(f"{d}.16x16x{k}.{a}.{b}" for d in ("f32", "f16") for k in (64, 128) for a in NARROW[:2] for b in NARROW[:2]),
]


def factor(matrices, name, run):
    """The halves of the wave take turns to hold `run` elements of a row."""
    registers = spread(matrices, lambda i, k: (i + 16 * (k // run % 2), k % run + run * (k // (2 * run))), lanes=32)
    return operand(registers, name)


def wmma(name, result, *operands, arch=ARCH):
    return call(f"wmma.{name}", f"<8 x {ELEMENTS[result]}>", *operands, dtype=PLAIN[result], count=8, arch=arch)


def float_product(name, modifiers=("i16 0",), **options):
    """What the instruction gives, and what it should. `modifiers` are those of C, or of A, B and C."""
    result, shape, *formats = name.split(".")
    result, addend = ("bf16", "f32") if result == "bf16f32" else (result, result)
    depth = int(shape.rpartition("x")[2])
    (x, y), c = small(2, WAVES, 16, depth), small(WAVES, 16, 16)
    a, b = factor(x, formats[0], min(depth // 2, 8)), factor(y, formats[-1], min(depth // 2, 8))
    factors = (a, b) if len(modifiers) == 1 else (modifiers[0], a, modifiers[1], b)
    got = wmma(name, result, *factors, modifiers[-1], operand(wmma_output(c, ARCH), addend), *HINTS, **options)
    return got.astype("f4"), wmma_output(x @ y.swapaxes(1, 2) + c, ARCH).astype(PLAIN[result]).astype("f4")


@pytest.mark.parametrize("name", FLOAT_FORMS)
def test_floats(name):
    assert_array_equal(*float_product(name))


def test_older_llvms_have_a_flag_before_each_factor():
    assert_array_equal(*float_product("f32.16x16x32.bf16", ("i1 false", "i1 false", "i16 0")))


@pytest.mark.parametrize(
    "modifiers",
    [["i16 1"], ["i1 true", "i1 false", "i16 0"], ["i1 false", "i1 true", "i16 0"], ["i1 false", "i1 false", "i16 2"]],
)
def test_modifiers_are_refused(modifiers):
    with pytest.raises(Unsupported, match="neg or abs"):
        float_product("f32.16x16x32.f16", modifiers)


def test_rdna4_lacks_these_shapes():
    with pytest.raises(LaunchError, match=r"error: gfx1201.* cannot run"):
        float_product("f32.16x16x32.f16", arch="gfx1201")


def test_signed_by_unsigned():
    x, y = rng.integers(0, 256, (2, WAVES, 16, 64))
    x -= 128
    c = small(WAVES, 16, 16)
    operands = "i1 true", factor(x, "i8", 8), "i1 false", factor(y, "i8", 8), operand(wmma_output(c, ARCH), "i32")
    got = wmma("i32.16x16x64.iu8", "i32", *operands, *HINTS, "i1 false")
    assert_array_equal(got, wmma_output(x @ y.swapaxes(1, 2) + c, ARCH))
    with pytest.raises(Unsupported, match="clamp"):
        wmma("i32.16x16x64.iu8", "i32", *operands, *HINTS, "i1 true")


class ScaledProduct:
    def __init__(self, *names):
        self.names = names
        usable = [
            values[(abs(values) <= 7.5) & (np.rint(values * 8) == values * 8)] for values in map(values_of, names)
        ]
        self.matrices = np.array([rng.choice(values, (WAVES, 16, 128)) for values in usable])
        self.c = small(WAVES, 16, 16)
        self.exponents = rng.integers(-1, 2, (2, WAVES, 16, 4))

    def scale(self, side, half):
        """Lane i of that half of the wave has row i's four scales. The other half has NaNs."""
        octets = np.full((WAVES, 2, 16, 4), 0xFF, np.uint8)
        octets[:, half] = self.exponents[side] + 127
        return f"i32 {half}", "i32 0", ("i32", octets.reshape(THREADS, 4))

    def run(self, *scales, modifier="i16 0", form="scale."):
        factors = []
        for matrix, name in zip(self.matrices, self.names, strict=True):
            factors += [f"i32 {NARROW.index(name)}", factor(matrix, name, 16 if name.endswith("8") else 32)]
        addend = operand(wmma_output(self.c, ARCH), "f32")
        return wmma(f"{form}f32.16x16x128.f8f6f4", "f32", *factors, modifier, addend, *scales, *(HINTS if form else []))

    def expected(self):
        x, y = self.matrices * 2.0 ** self.exponents.repeat(32, axis=3)
        return wmma_output(x @ y.swapaxes(1, 2) + self.c, ARCH)


@pytest.mark.parametrize("names", [(a, b) for a in NARROW for b in NARROW], ids="-".join)
def test_scaled(names):
    product = ScaledProduct(*names)
    halves = (NARROW.index(name) % 2 for name in names)
    scales = [part for side, half in enumerate(halves) for part in product.scale(side, half)]
    assert_array_equal(product.run(*scales), product.expected())


def test_scale16_has_a_scale_for_each_16_elements():
    product = ScaledProduct("fp8", "fp4")
    exponents = rng.integers(-1, 2, (2, WAVES, 16, 8))
    scales = [("i64", np.uint8(np.stack([side + 127] * 2, axis=1)).reshape(THREADS, 8)) for side in exponents]
    got = product.run("i32 0", "i32 0", scales[0], "i32 1", "i32 0", scales[1], form="scale16.")
    product.matrices, product.exponents = product.matrices * 2.0 ** exponents.repeat(16, axis=3), 0 * product.exponents
    assert_array_equal(got, product.expected())


def test_narrow_formats_without_scales():
    product = ScaledProduct("fp6", "bf8")
    product.exponents[:] = 0
    assert_array_equal(product.run(form=""), product.expected())


def test_32_rows_of_fp4():
    """As in rocjitsu: rows 16 to 31 are in the second half of the registers, and row i has its scales in lane i."""
    top, bottom = ScaledProduct("fp4", "fp4"), ScaledProduct("fp4", "fp4")
    bottom.matrices[1], bottom.exponents[1] = top.matrices[1], top.exponents[1]
    x = "<16 x i32>", np.hstack([factor(half.matrices[0], "fp4", 32)[1] for half in (top, bottom)])
    c = operand(np.hstack([wmma_output(half.c, ARCH) for half in (top, bottom)]), "f32")
    scales = "i32", np.uint8(np.hstack([top.exponents[0], bottom.exponents[0]]) + 127).reshape(THREADS, 4)
    operands = x, factor(top.matrices[1], "fp4", 32), "i16 0", c, "i32 0", "i32 0", scales, *top.scale(1, 1), *HINTS
    got = call("wmma.scale.f32.32x16x128.f4", c[0], *operands, dtype="f4", count=16, arch=ARCH)
    assert_array_equal(got, np.hstack([top.expected(), bottom.expected()]))


def test_a_constant_scale_of_zero_is_one():
    product = ScaledProduct("fp8", "fp4")
    product.exponents[0] = 0
    assert_array_equal(product.run("i32 0", "i32 0", "i32 0", *product.scale(1, 0)), product.expected())


def test_lanes_may_happen_to_load_the_same_scales():
    product = ScaledProduct("fp8", "fp4")
    product.exponents[0] = [1, 0, -1, 0]
    same = "i32", np.tile(np.uint8([128, 127, 126, 127]), (THREADS, 1))
    assert_array_equal(product.run("i32 0", "i32 0", same, *product.scale(1, 0)), product.expected())


def test_a_constant_scale_of_equal_bytes_scales_every_block():
    product = ScaledProduct("fp8", "fp4")
    product.exponents[0] = -2
    assert_array_equal(product.run("i32 0", "i32 0", f"i32 {0x7D7D7D7D}", *product.scale(1, 0)), product.expected())


@pytest.mark.parametrize(
    ("scale", "modifier", "reason"),
    [
        (("i32 0", "i32 0", "i32 127"), "i16 0", "equal bytes"),
        (("i32 0", "i32 2", f"i32 {0x38383838}"), "i16 0", "only E8M0"),
        (("i32 0", "i32 0", f"i32 {0x7F7F7F7F}"), "i16 1", "neg or abs"),
    ],
)
def test_unsettled_scaled_forms_are_refused(scale, modifier, reason):
    product = ScaledProduct("fp8", "fp8")
    with pytest.raises(Unsupported, match=reason):
        product.run(*product.scale(0, 0), *scale, modifier=modifier)


@pytest.mark.parametrize(("half", "findings"), [(0, []), (1, ["uninitialized"])])
def test_an_undefined_scale_matters_only_in_the_half_that_is_read(half, findings):
    factors = "i32 4, <8 x i32> zeroinitializer, i32 4, <8 x i32> zeroinitializer, i16 0, <8 x float> zeroinitializer"
    scales = f"i32 {half}, i32 0, i32 %spoilt, i32 0, i32 0, i32 %a"
    body = f"""{unwritten("junk", "i32")}
        %one = icmp eq i32 %thread, 21
        %spoilt = select i1 %one, i32 %junk, i32 %a
        %r = call <8 x float> @llvm.amdgcn.wmma.scale.f32.16x16x128.f8f6f4({factors}, {scales}, i1 false, i1 false)"""
    ones = ("i32", np.full(THREADS, 0x7F7F7F7F, np.uint32))
    assert execute(body, "<8 x float>", ones, count=8, arch=ARCH, prologue=lds(16))[1] == findings
