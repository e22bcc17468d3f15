"""Frozen, with the goldens beside it: never edit it or bless it again."""

import torch
from ops import add_scaled, double


def test_both():
    for _ in range(2):
        x = torch.randn(torch.randint(100, 110, ()).item(), device="cuda")
        torch.testing.assert_close(double(add_scaled(x, x)), 5 * x)
