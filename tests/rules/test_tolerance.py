"""Large values must not hide errors among small ones, and must not make false alarms of rounding either."""

import pytest
import torch

from irguard import Output
from irguard.cases.tolerance import Tolerance

DTYPES = [torch.float32, torch.float16, torch.bfloat16]


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def rejected(got, want, dtype, **given):
    tolerance = Tolerance(Output(want.shape, dtype, **given), dtype, want, torch.ones_like(want, dtype=torch.bool))
    return ~tolerance.accepts(got.to(dtype).double().reshape(-1), want.reshape(-1), 0).view(want.shape)


def large_where(mask, value=-6e4):
    return torch.where(mask, value + normal(*mask.shape, seed=1), normal(*mask.shape))


ROWS, COLUMNS = torch.arange(64)[:, None].expand(64, 64), torch.arange(64).expand(64, 64)
WITH_LARGE_VALUES = {
    "one mask": large_where((ROWS == 3) & (COLUMNS == 5)),
    "causal mask": large_where(COLUMNS > ROWS),
    "nearly all masked": large_where(COLUMNS > 0),
    "one large row": normal(64, 64) * torch.where(ROWS == 0, 3000, 1),
    "one large column": normal(64, 64) * torch.where(COLUMNS == 0, 3000, 1),
    "a large stretch": normal(4096) * torch.where(torch.arange(4096) < 512, 3000, 1),
    "tiny but for one": torch.where((ROWS == 3) & (COLUMNS == 5), 1.0, normal(64, 64) * 1e-3),
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", WITH_LARGE_VALUES)
def test_a_single_wrong_element_among_the_small_ones_is_seen(name, dtype):
    want = WITH_LARGE_VALUES[name]
    place = tuple(size - 1 if name != "nearly all masked" or axis == 0 else 0 for axis, size in enumerate(want.shape))
    got = want.clone()
    got[place] += 0.5 * want.abs().flatten().kthvalue(40).values.clamp(min=1e-3 if "tiny" in name else 1)
    assert not rejected(want, want, dtype).any()
    assert rejected(got, want, dtype).nonzero().tolist() == [list(place)]


def product(a, b, dtype):
    """A matrix product whose two halves are each rounded, as split-K's are."""
    a, b = a.to(dtype), b.to(dtype)
    halves = [(a[:, part].float() @ b[part].float()).to(dtype).float() for part in (slice(128), slice(128, None))]
    return sum(halves), a.double() @ b.double()


def gelu(dtype):
    x = torch.linspace(-10, 10, 4096).to(dtype)
    return tuple(0.5 * v * (1 + torch.tanh(0.79788456 * (v + 0.044715 * v**3))) for v in (x.float(), x.double()))


def softmax(dtype):
    x = (normal(32, 512) * 30).to(dtype)
    flushed = x.float().softmax(-1)
    return flushed * (flushed > 1e-37), x.double().softmax(-1)


ROUNDED = {
    "product": lambda dtype: product(normal(64, 256), normal(256, 64, seed=1), dtype),
    "scaled rows": lambda dtype: product(normal(64, 256) * 2 ** normal(64, 1, seed=2), normal(256, 64, seed=1), dtype),
    "one large column": lambda dtype: product(
        normal(64, 256), normal(256, 64, seed=1) * (1 + 3 * (COLUMNS[0] == 7)), dtype
    ),
    "sorted gelu": gelu,
    "peaked softmax": softmax,
    "identity": lambda dtype: tuple(
        q @ q.T for q in (torch.linalg.qr(normal(32, 32))[0].to(t) for t in (torch.float32, torch.float64))
    ),
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ROUNDED)
def test_honest_rounding_passes(name, dtype):
    assert not rejected(*ROUNDED[name](dtype), dtype).any()


def test_a_given_atol_holds_everywhere():
    want = WITH_LARGE_VALUES["one mask"]
    assert not rejected(want + 0.4, want, torch.float32, atol=0.5).any()
