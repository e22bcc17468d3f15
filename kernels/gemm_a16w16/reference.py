"""The GEMM in plain torch, in the precision of its arguments."""

import torch


def gemm_reference(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, bias: torch.Tensor | None = None) -> None:
    out.copy_(a @ b.T if bias is None else a @ b.T + bias)
