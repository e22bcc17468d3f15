import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def product(a, b, c, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


def default_dot(a, b):
    c = torch.empty_like(a, device="cuda")
    product[(1,)](a.cuda(), b.cuda(), c, len(a))
    return c.cpu()


@pytest.mark.parametrize("size", [16, 32, 64])
def test_a_default_dot_of_f32_is_exact_for_small_integers(size):
    a, b = torch.randint(-8, 9, (2, size, size)).float()
    assert torch.equal(default_dot(a, b), a @ b)


@pytest.mark.on("gfx942", "sm_")
def test_a_default_dot_of_f32_truncates_to_ten_bits():
    a = torch.full((32, 32), 1 + 2.0**-9 - 2.0**-23)
    assert (default_dot(a, torch.eye(32)) == 1 + 2.0**-10).all()
