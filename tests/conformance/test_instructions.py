import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def product(a, b, c, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


def default_dot(a, b):
    c = torch.empty_like(a, device="cuda")
    product[(1,)](a.cuda(), b.cuda(), c, len(a))
    return c.cpu()


@pytest.mark.parametrize("size", [16, 64])
def test_a_default_dot_of_f32_is_exact_for_small_integers(size):
    a, b = torch.randint(-8, 9, (2, size, size)).float()
    assert torch.equal(default_dot(a, b), a @ b)


@pytest.mark.on("gfx942", "sm_")
def test_a_default_dot_of_f32_truncates_to_ten_bits():
    a = torch.full((32, 32), 1 + 2.0**-9 - 2.0**-23)
    assert (default_dot(a, torch.eye(32)) == 1 + 2.0**-10).all()


@triton.jit
def apply(x, out, NAME: tl.constexpr, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)
    tl.store(out + at, getattr(libdevice, NAME)(tl.load(x + at)))


FUNCTIONS = ["exp", "expm1", "log", "rsqrt", "sin", "erf"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_device_library_takes_any_number(name, dtype):
    limits = torch.finfo(dtype)
    ordinary = [1e-20, 1e-3, 0.3, 0.9, 1, 2.5, 20, 80, 1e4, 3e9, 1e30]
    x = torch.tensor([torch.nan, torch.inf, 0, 4 * limits.tiny, limits.max, *ordinary], dtype=dtype)
    x = torch.cat([x, -x])
    out = torch.empty_like(x, device="cuda")
    apply[(1,)](x.cuda(), out, name, len(x))
    want = getattr(torch, name)(x.double()).to(dtype)
    torch.testing.assert_close(out.cpu(), want, rtol=32 * limits.eps, atol=limits.tiny, equal_nan=True)


@triton.jit
def through_the_library(x, out, KEPT: tl.constexpr):
    """These three have a loop, a table and a switch, which their argument steers."""
    at = tl.arange(0, 64)
    value = tl.load(x + at)
    result = libdevice.fmod(value, value * 0 + 3) + libdevice.j0(value) + libdevice.lgamma(value)
    tl.store(out + at, tl.where(at < KEPT, result, 0))


def half_written():
    x = torch.empty(64, dtype=torch.float64, device="cuda")
    x[:32] = 1
    return x


def test_garbage_may_pass_through_the_device_library_if_the_result_is_dropped():
    out = torch.empty(64, dtype=torch.float64, device="cuda")
    through_the_library[(1,)](half_written(), out, KEPT=32)
    torch.testing.assert_close(out[:32].cpu(), torch.full((32,), 1.7651976865579666, dtype=torch.float64))


@pytest.mark.bug("uninitialized", shows=False)
def test_garbage_passes_through_the_device_library_into_a_result():
    through_the_library[(1,)](half_written(), torch.empty(64, dtype=torch.float64, device="cuda"), KEPT=33)


@triton.jit
def whole_exponential(x, out):
    tl.store(out, tl.exp(tl.load(x)).to(tl.int32) + 1)


@pytest.mark.parametrize("value", [2.0, pytest.param(torch.nan, marks=pytest.mark.bug("undefined-value", shows=False))])
def test_the_kernels_own_conversion_beside_a_library_call(value):
    out = torch.zeros(1, dtype=torch.int32, device="cuda")
    whole_exponential[(1,)](torch.tensor([value], dtype=torch.float64, device="cuda"), out)
    assert value != 2 or out.item() == 8


@triton.jit
def scale(x, factor):
    tl.store(x, tl.load(x) * factor)


def scaled(value, factor, dtype=torch.float32, **options):
    x = torch.tensor([value], dtype=dtype, device="cuda")
    scale[(1,)](x, factor, **options)
    return x.item()


def test_denormals_are_kept_by_default():
    assert scaled(2.0**-125, 0.25) == 2.0**-127
    assert scaled(2.0**-127, 4.0) == 2.0**-125


@pytest.mark.on("gfx")
def test_a_kernel_may_flush_the_denormals_of_f32():
    assert scaled(2.0**-125, 0.25, allow_flush_denorm=True) == 0
    assert scaled(2.0**-127, 4.0, allow_flush_denorm=True) == 0
    assert scaled(2.0**-1021, 0.25, torch.float64, allow_flush_denorm=True) == 2.0**-1023


@triton.jit
def scaled_product(a, b, scales, c):
    rows, depth = tl.arange(0, 32), tl.arange(0, 128)
    left, right = tl.load(a + rows[:, None] * 128 + depth), tl.load(b + depth[:, None] + rows * 128)
    scale = tl.load(scales + rows[:, None] * 4 + tl.arange(0, 4))
    tl.store(c + rows[:, None] * 32 + rows, tl.dot_scaled(left, None, "bf16", right, scale, "e4m3"))


@pytest.mark.on("gfx950", "gfx1250")
def test_a_scaled_dot_of_bf16_and_mxfp8():
    a, b = torch.randint(-4, 5, (2, 32, 128)).float()
    scales, c = torch.randint(124, 131, (32, 4), dtype=torch.uint8), torch.empty(32, 32, device="cuda")
    scaled_product[(1,)](a.bfloat16().cuda(), b.to(torch.float8_e4m3fn).cuda(), scales.cuda(), c)
    assert torch.equal(c.cpu(), a @ (b * 2 ** (scales - 127.0).repeat_interleave(32, dim=1)).T)
