"""The step in plain torch, in the precision of its arguments."""

import torch


def rank_step_reference(x: torch.Tensor, weights: torch.Tensor, out: torch.Tensor) -> None:
    out[:] = torch.einsum("rnk,rk->n", weights, x)
