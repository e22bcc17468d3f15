"""Residual add and RMSNorm in plain torch, in the precision of its arguments."""

import torch


def add_rmsnorm_reference(
    x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, out: torch.Tensor, eps: float = 1e-6
) -> None:
    residual += x
    out.copy_(residual * torch.rsqrt(residual.square().mean(-1, keepdim=True) + eps) * weight)
