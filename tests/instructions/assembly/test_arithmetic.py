import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import Unsupported
from tests.instructions.support import LANE, THREADS, evaluate, from_lanes, words

X, Y = (np.resize(np.float32(values), THREADS) for values in ([2.5, -1.5, 3, -4], [1, 2, np.nan, -6]))


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("v_rndne_f32 $0, $1", [2, -2, 3, -4]),
        ("v_sub_f32 $0, $1, $2", [1.5, -3.5, np.nan, 2]),
        ("v_max_num_f32 $0, $1, $2", [2.5, 2, 3, -4]),
    ],
)
def test_floats(statement, expected):
    body = f'%r = call float asm "{statement}", "=v,v,v"(float %a, float %b)'
    assert_array_equal(evaluate(body, "float", ("float", X), ("float", Y), dtype="f4", arch="gfx1201")[:4], expected)


def test_both_halves_of_a_dual_instruction_read_before_either_writes():
    text = "v_dual_max_num_f32 $0, 0, $1 :: v_dual_mov_b32 $1, $0"
    body = f"""%pair = call {{ float, float }} asm "{text}", "=v,=v,0,1"(float %a, float %b)
        %r = extractvalue {{ float, float }} %pair, """
    got = [evaluate(body + n, "float", ("float", X), ("float", Y), dtype="f4", arch="gfx1250")[:4] for n in "01"]
    assert_array_equal(got, [[1, 2, 0, 0], X[:4]])


@pytest.mark.parametrize(("name", "expected"), [("and_b32", 5), ("sub_co_i32", -8), ("max_i32", 5), ("max_u32", -3)])
def test_scalars(name, expected):
    body = f'%r = call i32 asm "s_{name} $0, $1, 5", "=s,s,~{{scc}}"(i32 -3)'
    assert evaluate(body, "i32", dtype="i4", arch="gfx1250")[0] == expected


@pytest.mark.parametrize(("tie", "old", "expected"), [("", "", 0xB4), (",0", ", i32 -1", 0xFFFFFFB4)])
def test_a_pair_of_fp4_keeps_what_is_tied_to_its_destination(tie, old, expected):
    operands = f"float 4.0, float -3.0, float 2.0{old}"
    body = f'%r = call i32 asm "v_cvt_scalef32_pk_fp4_f32 $0, $1, $2, $3", "=v,v,v,v{tie}"({operands})'
    assert evaluate(body, "i32")[0] == expected


def test_eight_at_a_time():
    values = "<8 x bfloat>", np.tile([0, 1, 2, 3, 4, 6, 8, 12], (THREADS, 1)).astype(ml_dtypes.bfloat16)
    body = '%r = call i32 asm "v_cvt_scalef32_pk8_fp4_bf16 $0, $1, $2", "=v,v,v"(<8 x bfloat> %a, float 2.0)'
    assert evaluate(body, "i32", values, arch="gfx1250")[0] == 0x76543210


def test_across_rows():
    x = words()
    got = evaluate(
        '%r = call i32 asm "v_permlanex16_b32 $0, $1, 0, 0", "=v,0"(i32 %a)', "i32", ("i32", x), arch="gfx1250"
    )
    assert_array_equal(got, from_lanes(x, [16] * 16 + [0] * 16, 32))


def statement(text, result, *operands, tied=False, **options):
    """`$0` is the result, and `$1` on are the operands. If `tied`, the result starts as the last of them."""
    constraints = ",".join(["=v", *["v"] * (len(operands) - tied), *["0"] * tied])
    arguments = ", ".join(f"{type} %{name}" for (type, _), name in zip(operands, "abcd", strict=False))
    return evaluate(f'%r = call {result} asm "{text}", "{constraints}"({arguments})', result, *operands, **options)


A, B, C = words(), words(), words()
SIGNED = A.view("i4")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("and_b32", A & B),
        ("or_b32", A | B),
        ("xor_b32", A ^ B),
        ("add_u32", A + B),
        ("sub_nc_u32", A - B),
        ("mul_lo_u32", A * B),
        ("min_i32", np.minimum(SIGNED, B.view("i4"))),
        ("max_u32", np.maximum(A, B)),
        ("lshlrev_b32_e32", B << A % 32),
        ("lshrrev_b32", B >> A % 32),
        ("ashrrev_i32", B.view("i4") >> (SIGNED & 31)),
        ("pk_add_i16", A.view("u2") + B.view("u2")),
        ("pk_sub_u16", A.view("u2") - B.view("u2")),
    ],
)
def test_two_integers(name, expected):
    got = statement(f"v_{name} $0, $1, $2", "i32", ("i32", A), ("i32", B), arch="gfx1201")
    assert_array_equal(got, expected.view("u4"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("add3_u32 $0, $1, $2, $3", A + B + C),
        ("or3_b32 $0, $1, $2, $3", A | B | C),
        ("and_or_b32 $0, $1, $2, $3", A & B | C),
        ("lshl_or_b32 $0, $1, $2, $3", A << B % 32 | C),
        ("lshl_add_u32 $0, $1, $2, $3", (A << B % 32) + C),
        ("add_lshl_u32 $0, $1, $2, $3", A + B << C % 32),
        ("bfe_u32 $0, $1, 16, 3", A >> 16 & 7),
        ("bfe_i32 $0, $1, 16, 3", SIGNED << 13 >> 29),
        ("perm_b32 $0, $1, $2, 0x07060302", A & 0xFFFF0000 | B >> 16),
        ("alignbyte_b32 $0, $1, $2, 1", A << 24 | B >> 8),
    ],
)
def test_three_integers(text, expected):
    assert_array_equal(statement(f"v_{text}", "i32", ("i32", A), ("i32", B), ("i32", C)), expected.view("u4"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v_fma_f32 $0, $1, $2, 0.5", [3, -2.5, np.nan, 24.5]),
        ("v_max3_f32 $0, $1, $2, 0.5", [2.5, 2, 3, 0.5]),
        ("v_min3_f32 $0, $1, $2, 0.5", [0.5, -1.5, 0.5, -6]),
        ("v_med3_f32 $0, $1, $2, 0.5", [1, 0.5, 0.5, -4]),
        ("v_fmac_f32 $0, $1, $2", [3.5, -1, np.nan, 18]),
        ("v_cmp_u_f32 vcc, $1, $2\\0Av_cndmask_b32 $0, $1, 0, vcc", [2.5, -1.5, 0, -4]),
        ("v_cmp_o_f32 vcc, $1, $2\\0Av_cndmask_b32 $0, $1, 0, vcc", [0, 0, 3, 0]),
        ("v_readfirstlane_b32 $0, $1", [2.5] * 4),
    ],
)
def test_more_floats(text, expected):
    assert_array_equal(statement(text, "float", ("float", X), ("float", Y), tied=True, dtype="f4")[:4], expected)


def pairs(element, *values):
    dtype = {"float": np.float32, "half": np.float16, "bfloat": ml_dtypes.bfloat16}[element]
    return f"<2 x {element}>", np.tile(np.array(values, dtype), (THREADS, 1))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((f"add_f{bits}", [5, 1]) for bits in (16, 32)),
        *((f"mul_f{bits}", [6, -20]) for bits in (16, 32)),
        *((f"fma_f{bits}", [8, -24]) for bits in (16, 32)),
        ("min_f16", [2, -4]),
        ("max_f16", [3, 5]),
    ],
)
def test_packed_floats(name, expected):
    x, y = (pairs("half" if "16" in name else "float", *values) for values in ((2, -4), (3, 5)))
    text = f"v_pk_{name} $0, $1, $2{', $1' if 'fma' in name else ''}"
    assert statement(text, x[0], x, y, dtype=x[1].dtype, count=2)[0].tolist() == expected


@pytest.mark.parametrize("text", ["v_pk_mul_f16 $0, $1, $1 op_sel:[1,0]", "v_pk_add_i16 $0, $1, 1"])
def test_a_packed_statement_whose_halves_differ_is_refused(text):
    with pytest.raises(Unsupported, match="v_pk_"):
        statement(text, "i32", ("i32", A))


@pytest.mark.parametrize(("name", "element"), [("f16", "half"), ("bf16", "bfloat")])
def test_a_dot_product_adds_to_its_destination(name, element):
    operands = pairs(element, 2, -4), pairs(element, 3, 5), ("float", X)
    assert_array_equal(statement(f"v_dot2c_f32_{name} $0, $1, $2", "float", *operands, tied=True, dtype="f4"), X - 14)


@pytest.mark.parametrize(("arch", "high"), [("gfx942", 0), ("gfx1201", 5)])
@pytest.mark.parametrize(("name", "low"), [("add", 5), ("sub", -1), ("mul", 6)])
def test_a_half_is_in_the_low_bits_of_a_register(name, low, arch, high):
    operands = pairs("half", 2, -4), pairs("half", 3, 5)
    got = statement(f"v_{name}_f16 $0, $1, $2", "<2 x half>", *operands, tied=True, dtype="f2", count=2, arch=arch)
    assert got[0].tolist() == [low, high]


def test_conversions_of_halves():
    odd = "float", np.full(THREADS, 2051, np.float32)
    assert statement("v_cvt_f16_f32 $0, $1", "half", odd, dtype="f2")[0] == 2052
    assert statement("v_cvt_pkrtz_f16_f32 $0, $1, 0.5", "i32", odd, dtype="f2", count=2)[0].tolist() == [2050, 0.5]
    assert_array_equal(statement("v_cvt_f32_f16 $0, $1", "float", ("half", X.astype("f2")), dtype="f4"), X)


@pytest.mark.parametrize(
    ("name", "arch", "dtype"),
    [
        ("fp8", "gfx942", ml_dtypes.float8_e4m3fnuz),
        ("fp8", "gfx950", ml_dtypes.float8_e4m3fn),
        ("bf8", "gfx950", ml_dtypes.float8_e5m2),
    ],
)
@pytest.mark.parametrize(("selector", "start"), [("", 0), (" op_sel:[0,0,1]", 2)])
def test_conversions_of_bytes(name, arch, dtype, selector, start):
    want = A.view("u1").reshape(-1, 4).copy()
    want[:, start : start + 2] = np.stack([X, np.full(THREADS, 0.5)], axis=1).astype(dtype).view("u1")
    text = f"v_cvt_pk_{name}_f32 $0, $1, 0.5{selector}"
    assert_array_equal(
        statement(text, "i32", ("float", X), ("i32", A), tied=True, dtype="u1", count=4, arch=arch), want
    )
    back = statement(f"v_cvt_f32_{name} $0, $1 src0_sel:BYTE_{start}", "float", ("i32", want), dtype="f4", arch=arch)
    assert_array_equal(back, X)


COLUMN = LANE % 16


@pytest.mark.parametrize(
    ("modifiers", "expected"),
    [
        ("quad_perm:[1,0,3,2]", from_lanes(A, LANE ^ 1) - B),
        ("row_mirror", from_lanes(A, LANE ^ 15) - B),
        ("row_shl:4", np.where(COLUMN < 12, np.roll(A, -4) - B, C)),
        ("row_shl:4 bound_ctrl:0", np.where(COLUMN < 12, np.roll(A, -4), 0) - B),
        (
            "row_shr:1 row_mask:0xe bank_mask:0x1 bound_ctrl:1",
            np.where((LANE > 15) & (COLUMN < 4), np.roll(A, 1) * (COLUMN > 0) - B, C),
        ),
        ("row_bcast:31 row_mask:0xc", np.where(LANE > 31, from_lanes(A, 31) - B, C)),
    ],
)
def test_dpp_fetches_the_first_source(modifiers, expected):
    got = statement(f"v_sub_u32_dpp $0, $1, $2 {modifiers}", "i32", ("i32", A), ("i32", B), ("i32", C), tied=True)
    assert_array_equal(got, expected)


def test_dpp_leaves_a_lane_whose_source_is_inactive():
    text = "v_sub_f32 $0, $1, $1 quad_perm:[1,0,3,2]"
    got = statement(text, "float", ("float", X), ("float", Y), tied=True, dtype="f4", active=LANE != 1)
    assert got[:4].tolist() == [1, 0, -7, 7]


@pytest.mark.parametrize("text", ["v_mov_b32 $0, $1 row_mask:0xf", "v_fma_f32 $0, $1, $1, $1 row_shl:1"])
def test_other_uses_of_dpp_are_refused(text):
    with pytest.raises(Unsupported, match="this use of DPP"):
        statement(text, "i32", ("i32", A))


@pytest.mark.parametrize(("name", "step"), [("bpermute", 1), ("permute", -1)])
def test_permutes(name, step):
    got = statement(f"ds_{name}_b32 $0, $1, $2 offset:4", "i32", ("i32", np.uint32(LANE * 4)), ("i32", A))
    assert_array_equal(got, from_lanes(A, (LANE + step) % 64))


@pytest.mark.parametrize("hint", ["s_icache_inv", "s_clause 1", "s_delay_alu instid0(VALU_DEP_1)", "s_wait_xcnt 0"])
def test_hints_change_nothing(hint):
    assert_array_equal(statement(f"{hint}\\0Av_mov_b32 $0, $1", "i32", ("i32", A), arch="gfx1250"), A)


@pytest.mark.parametrize(("mode", "expected"), [(0, np.inf), (1, 65504)])
def test_a_wave_can_clamp_overflow(mode, expected):
    text = f"s_setreg_imm32_b32 0x5c1, {mode}\\0Av_cvt_f16_f32 $0, $1"
    assert statement(text, "half", ("float", np.full(THREADS, 1e6, np.float32)), dtype="f2")[0] == expected
