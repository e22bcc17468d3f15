import torch
import triton
import triton.language as tl

SIZE = 256


@triton.jit
def _plus_one(source, target, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)
    tl.store(target + at, tl.load(source + at) + 1)


def plus_one(source, target=None):
    target = torch.empty_like(source) if target is None else target
    _plus_one[(1,)](source, target, source.numel())
    return target


def zeros():
    return torch.zeros(SIZE, device="cuda")


@triton.jit
def _add_one_at(x, start, step, COUNT: tl.constexpr):
    at = start + step * tl.arange(0, COUNT)
    tl.store(x + at, tl.load(x + at) + 1)


def add_one_at(x, start, step=1):
    """To half of the elements."""
    _add_one_at[(1,)](x, start, step, SIZE // 2)


def delay():
    """Holds up the current stream, so that on a real GPU whatever does not wait for it goes first."""
    torch.cuda._sleep(100_000_000)


def holds(tensor, value):
    torch.cuda.synchronize()
    return bool((tensor == value).all())
