"""Torch's scaled and grouped products."""

import pytest
import torch

E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2
OTHER_CARDS = torch.float8_e4m3fnuz
if torch.version.hip and "gfx942" in torch.cuda.get_device_properties(0).gcnArchName:
    E4M3, E5M2, OTHER_CARDS = torch.float8_e4m3fnuz, torch.float8_e5m2fnuz, torch.float8_e4m3fn


def full(shape, value, dtype=torch.float32):
    return torch.full(shape, float(value), device="cuda").to(dtype)


def product(m=32, k=64, n=16, dtypes=(E4M3, E4M3), **changes):
    arguments = {"input": full((m, k), 1, dtypes[0]), "mat2": full((n, k), 2, dtypes[1]).t()}
    arguments |= {"scale_a": full((), 0.5), "scale_b": full((), 0.25), "out_dtype": torch.bfloat16}
    return torch._scaled_mm(**arguments | {name: make() for name, make in changes.items()})


ACCEPTED = {
    "one scale each": ({}, 16),
    "any number of rows": ({"m": 3}, 16),
    "two formats": ({"dtypes": (E5M2, E4M3)}, 16),
    "a bias": ({"bias": lambda: full((16,), 1, torch.bfloat16)}, 17),
    "a scale for each row": ({"scale_a": lambda: full((32, 1), 1), "scale_b": lambda: full((1, 16), 1)}, 128),
    "into a tensor": ({"out": lambda: full((32, 16), 0, torch.bfloat16)}, 16),
    "an fp8 result": ({"out_dtype": lambda: E4M3}, 16),
    "a scale for a wide result is ignored": ({"scale_result": lambda: full((), 4)}, 16),
}
REFUSED = {
    "the other card's format": {"dtypes": (OTHER_CARDS, OTHER_CARDS)},
    "halves": {"dtypes": (torch.bfloat16, torch.bfloat16)},
    "a row-major right operand": {"mat2": lambda: full((64, 16), 1, E4M3)},
    "a column-major left operand": {"input": lambda: full((64, 32), 1, E4M3).t()},
    "a depth that 16 does not divide": {"k": 24},
    "a width that 16 does not divide": {"n": 24},
    "scales in halves": {"scale_a": lambda: full((), 1, torch.bfloat16)},
    "flat scales for each row": {"scale_a": lambda: full((32,), 1), "scale_b": lambda: full((16,), 1)},
    "rows on one side only": {"scale_a": lambda: full((32, 1), 1)},
    "a bias in f32": {"bias": lambda: full((16,), 1)},
    "a bias of another length": {"bias": lambda: full((32,), 1, torch.bfloat16)},
}


@pytest.mark.parametrize("case", ACCEPTED)
def test_scaled_mm_accepts(case):
    arguments, expected = ACCEPTED[case]
    assert product(**arguments).float().eq(expected).all()


@pytest.mark.parametrize("case", REFUSED)
def test_scaled_mm_refuses(case):
    with pytest.raises((RuntimeError, ValueError)):
        product(**REFUSED[case])


def test_an_fp8_result_saturates():
    result = product(scale_a=lambda: full((), 1000), out_dtype=lambda: E4M3)
    assert result.float().eq(torch.finfo(E4M3).max).all()


def test_the_functional_scaled_mm():
    F, a, b = torch.nn.functional, full((32, 64), 1, E4M3), full((16, 64), 1, E4M3).t()
    one, whole = full((), 0.5), F.ScalingType.TensorWise
    assert F.scaled_mm(a, b, one, whole, one, whole, output_dtype=torch.bfloat16).eq(16).all()


def test_grouped_mm():
    a, b = full((32, 16), 1, torch.bfloat16), torch.stack([full((16, 16), n, torch.bfloat16) for n in (1, 2)])
    result = torch._grouped_mm(a, b.mT, torch.tensor([16, 32], dtype=torch.int32, device="cuda"))
    assert result[:, 0].tolist() == [16] * 16 + [32] * 16


@pytest.mark.parametrize("code", ["x + x", "x * 2", "x.sum()", "x @ x"])
def test_fp8_has_no_arithmetic(code):
    with pytest.raises(RuntimeError):
        eval(code, {"x": full((16, 16), 1, E4M3)})


@pytest.mark.parametrize(
    "code", ["torch.cat([x, x])", "x[index]", "x.t().contiguous()", "x.flip(0)", "x.fill_(1)", "x.where(index > 0, x)"]
)
def test_fp8_is_moved_about(code):
    x, index = full((16, 16), 1, E4M3), torch.ones(16, dtype=torch.int64, device="cuda")
    assert eval(code, {"torch": torch, "x": x, "index": index}).float().eq(1).all()
