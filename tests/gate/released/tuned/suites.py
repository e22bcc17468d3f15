"""Frozen, with the goldens beside it: never edit it or bless it again."""

import torch
from ops import add_scaled, double

import irguard


@irguard.suite(archs=["gfx950"])
def both():
    args = {name: irguard.Input((100,), torch.float32) for name in "xy"}
    yield irguard.Case("ragged", args, lambda x, y: double(add_scaled(x, y)), lambda x, y: 2 * (x + 1.5 * y))
