"""Host and device tensors meet in one torch operation only where a card allows it."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import irguard
from tests.existing.cards import eager_card

REFUSED = """
d + h
h * d
2 - h / d.sum()
d.add_(h)
h.sum().add_(d.sum())
d == h
d + torch.tensor([1])
d + torch.from_numpy(np.ones(4, np.float32))
d + d.cpu().exp()
d + d.to(torch.device("cpu"))
d + torch.zeros(4, device=h.device)
d.new_ones(4)[1:].half() - torch.ones_like(h)[1:]
h.cuda() @ h
torch.add(d, d, out=h)
torch.cat([torch.tensor([0]), di.cumsum(0)])
torch.stack([d.sum(), h.sum()])
torch.where(h > 0, d, d)
torch.equal(d, h)
torch.allclose(d, h)
torch.ops.aten.mul.Tensor(d, h)
d.masked_fill(h > 0, 1)
h.masked_fill(h > 0, d.sum())
d.gather(0, hi)
d.index_select(0, hi)
F.embedding(hi, d.view(4, 1))
torch.nn.Linear(4, 4)(d)
torch.nn.Linear(4, 4).cuda().to(device="cpu")(d)
torch.nn.Linear(4, 4).cuda()(h)
d.__setitem__(di, h[:2])
h[di]
h[d > 0]
F.embedding(hi[:1], d.view(4, 1))
d.index_select(0, hi[:1])
d.gather(0, index=hi[:1])
torch.tensordot(d, h, dims=torch.tensor([[0], [0]]))
torch.arange(di.sum() + 3) + d
torch.zeros(di.sum() + 3) + d
torch.full((4,), d[0]) + d
torch.tensor([d[0], d[1]]) + d[:2]
torch.as_tensor((d[0], d[1])) + d[:2]
h[: di[1]] + d
h.repeat(di[1]) + d
d.index_put_((di,), h[:2])
d.index_put((hi,), values=h[:2])
torch._foreach_add([d], [h])
torch._foreach_mul_([d, h], [d, d])
torch._foreach_add_([h.sum()], [d.sum()])
torch._foreach_addcmul([d], [d], [h])
""".strip().splitlines()

ALLOWED = """
d + h.sum()
h.sum() * d
torch.where(d > 0, h.sum(), d)
d.copy_(h) + d
h.copy_(d) + h
d[hi] + d[:2]
d[h > 0] + d
d.__setitem__(slice(2), h[:2])
h.__setitem__(slice(2), d[:2])
d.__setitem__(hi, d[:2].clone())
d.__setitem__(di, h.sum())
h[di[0]] + h
h.fill_(d.sum()) + h
h.type_as(d) + d
d.type_as(h) + h
h.type(d.type()) + d
h.to(d) + d
h.to(d.device) + d
d.to(h.device) + h
d.new_tensor(h.tolist()) + d
torch.as_tensor(h, device="cuda") + d
torch.zeros_like(h, device=d.device) + d
torch.zeros_like(d, device="cpu") + h
d.view_as(h) + d
h.expand_as(d) + h
d.view(torch.tensor([4])) + d
torch.arange(di.sum() + 3) + h
torch.tensor([d[0], d[1]]) + h[:2]
torch.tensor_split(d, hi)[-1] + d[1:]
torch.from_dlpack(d) + d
torch.asarray(torch.to_dlpack(d)) + d
torch.ones(4, device=torch.from_dlpack(d).device) + d
copy.deepcopy([h, d])[0] + h
torch._foreach_mul([h, d], 2.0)[0] + h
torch._foreach_add([h, d], [h, d])
torch._foreach_mul_([d], [h.sum()])
torch._foreach_mul([d], h.sum())
torch._foreach_addcmul([d], [d], [d], h[:1])
torch._foreach_copy_([d], [h])
torch.tensordot(d, d, dims=torch.tensor([[0], [0]])) + d
torch.tensordot(d, d, torch.tensor([1])) + d
d.roll(hi[1:]) + d
d.narrow(0, 0, hi[1:]) + d
d.split(hi[1:])[0] + d
F.pad(d, (hi[:1], hi[:1])) + d
torch.arange(di.sum() + 3).cuda() + d
torch.arange(di.sum() + 3, device=d.device) + d
torch.tensor([d[0], d[1]], device="cuda") + d[:2]
torch.as_tensor(d) + d
h[: di[1]].cuda() + d
d.index_put_((hi,), d[:2].clone())
d.index_put_((di,), h.sum())
h.__setitem__(di, 1.0)
torch.nn.Linear(4, 4).cuda().cpu()(h)
torch.nn.Linear(4, 4).to(device="cuda", dtype=torch.float32)(d)
torch.nn.Linear(4, 4).to(0)(d)
torch.nn.Linear(4, 4).to(d)(d)
torch.nn.Linear(4, 4).to(torch.from_dlpack(d).device)(d)
h.type_as(other=torch.from_dlpack(d)) + d
F.ctc_loss(d.view(2, 1, 2), di[None, 1:], torch.tensor([2]), torch.tensor([1]))
torch.vmap(lambda x: x + d)(d)
torch.ops.irguard_mixing.with_lengths(d, hi) + d
""".strip().splitlines()


LIBRARY = torch.library.Library("irguard_mixing", "DEF")
LIBRARY.define("with_lengths(Tensor x, Tensor lengths) -> Tensor")
LIBRARY.impl("with_lengths", lambda x, lengths: x * int(lengths.sum()), "CUDA")


@pytest.fixture(scope="module")
def card():
    with eager_card() as card:
        yield card


def evaluate(expression):
    tensors = {"h": torch.ones(4), "hi": torch.arange(2)}
    tensors |= {"d": torch.ones(4, device="cuda"), "di": torch.arange(2, device="cuda")}
    return eval(expression, {"torch": torch, "np": np, "F": F, "copy": copy, **tensors})


def test_a_block_takes_every_tensor_to_be_on_the_card():
    with irguard.emulate("gfx950"):
        assert evaluate("d + h").tolist() == [2] * 4


@pytest.mark.parametrize("expression", REFUSED)
def test_refused(card, expression):
    with pytest.raises(RuntimeError, match="on the same device"):
        evaluate(expression)


@pytest.mark.parametrize("expression", ALLOWED)
def test_allowed(card, expression):
    evaluate(expression)


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(context, gradient):
        return 2 * context.saved_tensors[0] * (gradient + torch.zeros_like(gradient))


@pytest.mark.parametrize(("start", "end"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_gradients_cross_between_the_two(card, start, end):
    x = torch.ones(4, device=start, requires_grad=True)
    Scale.apply(Scale.apply(x).to(end)).sum().backward()
    assert (x - x.grad + torch.ones(4, device=start)).tolist() == [-2] * 4
