import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.instructions.support import THREADS, evaluate, from_lanes, words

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
