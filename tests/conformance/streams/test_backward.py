"""Which streams a backward pass waits for."""

import pytest
import torch

from kernels import SIZE, delay, holds, plus_one

race = pytest.mark.bug("race")


def test_backward_waits_for_the_streams_of_the_forward_pass():
    x, side = torch.ones(SIZE, device="cuda", requires_grad=True), torch.cuda.Stream()
    seed = torch.ones((), device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        delay()
        loss = (x * 3).square().sum()
    loss.backward(seed)
    assert bool((x.grad == 18).all())


class Saving(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.saved = plus_one(x)
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        return plus_one(context.saved) * gradient


@pytest.mark.parametrize("forward_is_on_the_side", [True, False])
def test_backward_waits_for_the_kernels_of_the_forward_pass(xyz, forward_is_on_the_side):
    x, gradient, streams = xyz[0].requires_grad_(), xyz[1].fill_(1), [torch.cuda.current_stream(), torch.cuda.Stream()]
    torch.cuda.synchronize()
    with torch.cuda.stream(streams[forward_is_on_the_side]):
        y = Saving.apply(x)
    with torch.cuda.stream(streams[not forward_is_on_the_side]):
        y.backward(gradient)
    assert holds(x.grad, 2)


@race
def test_backward_does_not_wait_for_the_gradient_that_it_is_given(xyz):
    x, gradient, _ = xyz
    (x.requires_grad_() * 2).backward(gradient)
    y = x * 2
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        delay()
        gradient.fill_(3)
    y.backward(gradient)
    assert holds(x.grad, 6)
