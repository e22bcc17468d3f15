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
