"""The virtual GPU takes short cuts for the commonest operations. Random programs show that nothing can tell."""

import random

import torch

from irguard.card import virtual
from irguard.card.extended import gpu, recorder, timing
from irguard.card.recording import unobserved
from irguard.card.sink import Sink
from irguard.frontends.session import Session, capturing
from irguard.model import target_for

OPERATIONS = [
    lambda x, y: x + y,
    lambda x, y: x * 2.5,
    lambda x, y: x.add_(y),
    lambda x, y: x.mul_(3),
    lambda x, y: x.copy_(y),
    lambda x, y: x.fill_(1),
    lambda x, y: x[1:].zero_(),
    lambda x, y: x[:, ::2].neg_(),
    lambda x, y: x.t(),
    lambda x, y: x.t().reshape(-1),
    lambda x, y: x[0],
    lambda x, y: x[y > 0],
    lambda x, y: x.sum(),
    lambda x, y: x.sum(0),
    lambda x, y: x.sum(dtype=torch.float64),
    lambda x, y: x.max(0).values,
    lambda x, y: x.softmax(-1),
    lambda x, y: x.repeat(2, 1),
    lambda x, y: x @ y,
    lambda x, y: x.bfloat16() @ y.bfloat16(),
    lambda x, y: x.where(x > 0, y),
    lambda x, y: x.contiguous(),
    lambda x, y: x.clone().normal_(),
    lambda x, y: torch.add(x, y, out=x),
    lambda x, y: torch.cat([x, y]),
    lambda x, y: torch.empty_like(x).fill_(2),
    lambda x, y: torch.zeros_like(x),
    lambda x, y: torch.as_tensor(x),
    lambda x, y: torch.vmap(torch.neg)(x),
    lambda x, y: torch.histc(x.int(), 4),
    lambda x, y: x.cpu(),
    lambda x, y: x.cuda(),
    lambda x, y: torch.tensor([x.is_cuda, x.is_contiguous(), x.numel()]),
]


class Diary(Sink):
    torch_device = "cpu"

    def __init__(self):
        self.lines = []

    def flush(self, stream=None):
        self.lines.append(("flush", stream is None, stream == 0))

    def mark(self, address, size, *, initialized):
        self.lines.append(("mark", size, initialized))

    def charge(self, *cost):
        self.lines.append(cost)


def all_that_can_be_seen(seed):
    chance, diary = random.Random(seed), Diary()
    torch.manual_seed(seed)
    with capturing(Session("gfx950")), gpu.extended_card(diary, target_for("gfx950")):
        first_tick, streams = timing._ticks, [torch.cuda.current_stream(), torch.cuda.Stream()]
        for _ in range(800):
            shapes = chance.choices([(4, 4), (4, 1), (0, 4), ()], [8, 1, 1, 1], k=2)
            x, y = (torch.randn(shape, device=chance.choice(["cuda", "cuda", "cpu"])) for shape in shapes)
            torch.cuda.synchronize()
            try:
                with chance.choice(streams):
                    result = chance.choice(OPERATIONS)(x, y)
            except (RuntimeError, IndexError, ValueError) as error:
                diary.lines.append(str(error))
                continue
            torch.cuda.synchronize()
            diary.lines.append((result.is_cuda, x.is_cuda, y.is_cuda, timing._ticks - first_tick))
            with unobserved():
                diary.lines.append([each.reshape(-1).clone().view(torch.uint8).tolist() for each in (result, x)])
    return diary.lines


def test_the_short_cuts_give_the_same_bits_places_costs_and_waits(monkeypatch):
    quick = all_that_can_be_seen(seed=0)
    monkeypatch.setattr(virtual, "_SAME_ANYWHERE", ())
    monkeypatch.setattr(virtual, "_is_ordinary", lambda func, args: False)
    monkeypatch.setattr(recorder.ExtendedRecorder, "routinely", lambda *args: None)
    assert quick == all_that_can_be_seen(seed=0)
