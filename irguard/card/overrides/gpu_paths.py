"""Composites that call other operators on a GPU than on the CPU. They go the GPU's way if that meets an override."""

import math
from collections.abc import Callable
from typing import Any

import torch

from irguard.card.operators import HALVES
from irguard.card.overrides import registry

aten = torch.ops.aten
GpuPath = Callable[[], Any] | None

_DROPOUT, _ATTENTION = "aten::dropout", "aten::scaled_dot_product_attention"
_FLASH = (
    "aten::_scaled_dot_product_flash_attention",
    "aten::_scaled_dot_product_flash_attention_backward",
    "aten::_flash_attention_forward",
    "aten::_flash_attention_backward",
)
_EFFICIENT = tuple(name.replace("flash", "efficient") for name in _FLASH)
CALLERS = {"aten::native_dropout": _DROPOUT, **dict.fromkeys((*_FLASH, *_EFFICIENT), _ATTENTION)}
"""The composite that calls each of these operators only on a GPU."""
_LARGEST_FLASH_HEAD = 256


def path(name: str, args: Any, kwargs: dict[str, Any]) -> GpuPath:
    """What to call in this operator's place, if anything."""
    if name == _DROPOUT:
        return _dropout(*args)
    return _attention(*args, **kwargs) if name == _ATTENTION else None


def _dropout(tensor: torch.Tensor, p: float, train: bool) -> GpuPath:
    if train and 0 < p < 1 and tensor.numel() and registry.kernel_of("aten::native_dropout"):
        return lambda: aten.native_dropout(tensor, p, train)[0]
    return None


def _attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    mask: torch.Tensor | None = None,
    p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> GpuPath:
    """As on ROCm: flash attention if it can, and then the memory-efficient one."""
    if any(each.dim() != 4 or not each.numel() or each.stride(-1) != 1 or each.size(-1) % 8 for each in (q, k, v)):
        return None
    is_half, has_like_heads = q.dtype in HALVES, q.size(1) == k.size(1)
    fits_flash = q.size(3) == v.size(3) <= _LARGEST_FLASH_HEAD and (q.size(2) == k.size(2) or not is_causal)
    flash = is_half and mask is None and fits_flash and (has_like_heads or enable_gqa)
    if flash and torch.backends.cuda.flash_sdp_enabled():
        return (lambda: _flash(q, k, v, p, is_causal, scale)) if any(map(registry.kernel_of, _FLASH)) else None
    efficient = (is_half or q.dtype == torch.float32) and has_like_heads
    if efficient and torch.backends.cuda.mem_efficient_sdp_enabled() and any(map(registry.kernel_of, _EFFICIENT)):
        return lambda: _efficient(q, k, v, mask, p, is_causal, scale)
    return None


def _flash(q: Any, k: Any, v: Any, p: float, is_causal: bool, scale: float | None) -> Any:
    scale = q.size(3) ** -0.5 if scale is None else scale
    if registry.kernel_of(_FLASH[0]):
        return aten._scaled_dot_product_flash_attention(q, k, v, p, is_causal, scale=scale)[0]
    sizes, by_token = (q.size(2), k.size(2)), (each.transpose(1, 2) for each in (q, k, v))
    results = aten._flash_attention_forward(*by_token, None, None, *sizes, p, is_causal, False, scale=scale)
    return results[0].transpose(1, 2)


def _efficient(q: Any, k: Any, v: Any, mask: Any, p: float, is_causal: bool, scale: float | None) -> Any:
    if mask is not None:
        bias = torch.where(mask, 0.0, -math.inf).to(q.dtype) if mask.dtype == torch.bool else mask
        mask = bias.expand(*q.shape[:3], k.size(2))
    keeps_sums = torch.is_grad_enabled() and any(each.requires_grad for each in (q, k, v))
    if registry.kernel_of(_EFFICIENT[0]):
        return aten._scaled_dot_product_efficient_attention(q, k, v, mask, keeps_sums, p, is_causal, scale=scale)[0]
    by_token = (each.transpose(1, 2) for each in (q, k, v))
    results = aten._efficient_attention_forward(
        *by_token, mask, *[None] * 4, p, int(is_causal), keeps_sums, scale=scale
    )
    return results[0].transpose(1, 2)
