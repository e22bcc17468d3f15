import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import Unsupported
from tests.instructions import amd_tables as amd
from tests.instructions.formats import codes_of, values_of
from tests.instructions.support import THREADS, call, rng, words

OLD = words()
EVERY_BYTE = np.arange(256, dtype=np.uint8).reshape(THREADS, 2)
WIDE = {"f32": ("float", "f4"), "f16": ("half", "f2"), "bf16": ("bfloat", ml_dtypes.bfloat16)}


def floats(values):
    return "float", np.resize(np.float32(values), THREADS)


@pytest.mark.parametrize(("arch", "name"), amd.EXACT)
def test_amds_own_vectors(arch, name):
    """By CDNA4's pseudocode, the first operand takes the low field, and the rest of the word is kept."""
    exact, nans = amd.EXACT[arch, name], amd.NANS.get((arch, name), [])
    pairs = [*((value, code) for code, value in exact.items()), *amd.ROUNDED.get((arch, name), {}).items()]
    values, codes = map(np.array, zip(*pairs, strict=True))
    stored = "i32", np.resize(np.uint32([*exact, *nans]), THREADS)
    if name == "fp4":
        narrow = call("cvt.scalef32.pk.fp4.f32", "i32", "i32 -1", floats(values), "float 0.0", "float 1.0", "i32 0")
        wide = call("cvt.scalef32.pk.f32.fp4", "<2 x float>", stored, "float 1.0", "i32 0", dtype="f4", count=2)[:, 0]
    else:
        narrow = call(f"cvt.pk.{name}.f32", "i32", floats(values), "float 0.0", "i32 -1", "i1 false", arch=arch)
        wide = call(f"cvt.f32.{name}", "float", stored, "i32 0", dtype="f4", arch=arch)
    assert_array_equal(narrow[: len(codes)], codes | (0xFFFFFF00 if name == "fp4" else 0xFFFF0000))
    assert_array_equal(wide[: len(exact) + len(nans)], [*exact.values(), *[np.nan] * len(nans)])


@pytest.mark.parametrize("arch", ["gfx942", "gfx950", "gfx1201"])
@pytest.mark.parametrize("name", ["fp8", "bf8"])
def test_every_code_widens(name, arch):
    word = "i32", np.hstack([EVERY_BYTE[::-1], EVERY_BYTE])
    want = values_of(name, arch)[EVERY_BYTE]
    assert_array_equal(call(f"cvt.pk.f32.{name}", "<2 x float>", word, "i1 true", dtype="f4", count=2, arch=arch), want)
    assert_array_equal(call(f"cvt.f32.{name}", "float", word, "i32 3", dtype="f4", arch=arch), want[:, 1])


@pytest.mark.parametrize("arch", ["gfx942", "gfx950"])
@pytest.mark.parametrize("name", ["fp8", "bf8"])
def test_ties_round_to_even_and_the_other_half_is_kept(name, arch):
    low = np.arange(THREADS, dtype=np.uint32) % 123
    ties = (values_of(name, arch)[low] + values_of(name, arch)[low + 1]) / 2
    operands = floats(ties), floats(-ties * 1.001), ("i32", OLD)
    both = low + low % 2 | (low + 1 | 0x80) << 8
    assert_array_equal(call(f"cvt.pk.{name}.f32", "i32", *operands, "i1 false", arch=arch), OLD & 0xFFFF0000 | both)
    assert_array_equal(call(f"cvt.pk.{name}.f32", "i32", *operands, "i1 true", arch=arch), OLD & 0xFFFF | both << 16)


@pytest.mark.parametrize(
    ("name", "arch", "values", "codes"),
    [
        ("fp8", "gfx950", [464, 466], [0x7E, 0x7F]),
        ("bf8", "gfx950", [61439, 61440], [0x7B, 0x7C]),
        ("fp8", "gfx942", [247, 248], [0x7F, 0x80]),
    ],
)
def test_overflow_does_not_saturate(name, arch, values, codes):
    got = call(f"cvt.pk.{name}.f32", "i32", floats(values), floats([0]), "i32 0", "i1 false", arch=arch)
    assert_array_equal(got[:2], codes)


@pytest.mark.parametrize("wide", WIDE)
@pytest.mark.parametrize("name", ["fp8", "bf8", "fp4"])
def test_scaled_conversions_use_only_the_scales_exponent(name, wide):
    element, dtype = WIDE[wide]
    exponents = rng.integers(-3, 4, THREADS)
    scale = floats(1.5 * 2.0**exponents)
    x = rng.choice([-6, -1, 0.5, 1.5, 3, 4], (THREADS, 2))
    scaled = (x * 2.0 ** exponents[:, None]).astype(dtype)
    codes = codes_of(x, name).astype(np.uint32)
    if name == "fp4":
        type, place, want = "i32", "i32 2", OLD & 0xFF00FFFF | codes[:, 0] << 16 | codes[:, 1] << 20
    else:
        type, place, want = "<2 x i16>", "i1 true", OLD & 0xFFFF | codes[:, 0] << 16 | codes[:, 1] << 24
    pair = f"<2 x {element}>"
    sources = [floats(scaled[:, 0]), floats(scaled[:, 1])] if wide == "f32" else [(pair, scaled)]
    assert_array_equal(call(f"cvt.scalef32.pk.{name}.{wide}", type, (type, OLD), *sources, scale, place), want)
    back = call(f"cvt.scalef32.pk.{wide}.{name}", pair, ("i32", want), scale, place, dtype=dtype, count=2)
    assert_array_equal(back.astype(float), scaled.astype(float))
    if wide == "f32" and name != "fp4":
        assert_array_equal(
            call(f"cvt.scalef32.f32.{name}", "float", ("i32", want), scale, "i32 3", dtype="f4"), back[:, 1]
        )


def test_fp4_saturates_and_refuses_nan():
    def convert(value):
        return call("cvt.scalef32.pk.fp4.f32", "i32", "i32 0", floats([value]), floats([-1e9]), floats([1]), "i32 0")

    assert convert(7.5)[0] == 0xF7
    with pytest.raises(Unsupported, match="NaN"):
        convert(np.nan)


def test_pkrtz_rounds_toward_zero():
    got = call("cvt.pkrtz", "<2 x half>", floats([2049.9, 1e9, 1]), floats([-2051, -np.inf, 5e-8]), dtype="f2", count=2)
    assert_array_equal(got[:3], [[2048, -2050], [65504, -np.inf], [1, 0]])


def test_cvt_off():
    got = call("cvt.off.f32.i4", "float", ("i32", np.arange(THREADS, dtype=np.uint32)), dtype="f4")
    assert_array_equal(got * 16, np.resize([*range(8), *range(-8, 0)], THREADS))


@pytest.mark.parametrize("wide", WIDE)
@pytest.mark.parametrize("name", ["fp8", "bf8", "fp4"])
def test_gfx1250_converts_eight_at_a_time(name, wide):
    element, dtype = WIDE[wide]
    x = rng.choice([-6, -1, 0.5, 1.5, 3, 4], (THREADS, 8))
    codes = codes_of(x, name).astype(np.uint8)
    type, packed = ("i32", codes[:, ::2] | codes[:, 1::2] << 4) if name == "fp4" else ("<2 x i32>", codes)
    eight, options = f"<8 x {element}>", {"arch": "gfx1250"}
    operands = (eight, (4 * x).astype(dtype)), floats([4])
    got = call(f"cvt.scalef32.pk8.{name}.{wide}", type, *operands, dtype="u1", count=packed.shape[1], **options)
    assert_array_equal(got, packed)
    scales, thread = rng.integers(124, 131, (THREADS, 4), dtype=np.uint8), np.arange(THREADS)
    used = scales[thread & ~16, thread // 16 % 2 if name == "fp4" else 0]
    operands = (type, packed), ("i32", scales), "i32 0"
    back = call(f"cvt.scale.pk8.{wide}.{name}", eight, *operands, dtype=dtype, count=8, **options)
    assert_array_equal(back.astype(float), x * 2.0 ** (used[:, None] - 127.0))
    if name != "fp4":
        back = call(f"cvt.scale.pk8.{wide}.{name}", eight, *operands[:2], "i32 8", dtype=dtype, count=8, **options)
        assert_array_equal(back.astype(float), x * 2.0 ** (scales[thread & ~16, thread // 16 % 2, None] - 127.0))
