import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def _remainders(divisors, target, n):
    at = tl.arange(0, 256)
    tl.store(target + at, 100 % tl.load(divisors + at, mask=at < n), mask=at < n)


def remainders(*divisors):
    divisors = torch.tensor(divisors, device="cuda", dtype=torch.int32)
    target = torch.empty_like(divisors)
    _remainders[(1,)](divisors, target, len(divisors))
    return target.tolist()


def test_a_masked_lane_may_divide_by_zero():
    assert remainders(3, 7, 8) == [1, 2, 4]


@pytest.mark.bug("error", shows=False)
def test_a_division_by_zero_that_is_stored():
    remainders(3, 0, 8)
