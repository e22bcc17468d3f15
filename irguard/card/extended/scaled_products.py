"""Torch's products of fp8 matrices, with what a card refuses."""

from typing import Any

import torch

from irguard.card.operators import HALVES, without_computing
from irguard.frontends import session
from irguard.model import Unsupported

aten = torch.ops.aten
_FNUZ, _OCP = (torch.float8_e4m3fnuz, torch.float8_e5m2fnuz), (torch.float8_e4m3fn, torch.float8_e5m2)
_FORMATS = {"gfx942": _FNUZ, "gfx950": _OCP, "gfx12": _OCP, "sm_90": _OCP}
"""By the start of an architecture's name."""


def compute(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> torch.Tensor:
    """For each overload of `_scaled_mm` and `_scaled_mm_v2`."""
    given = dict(zip((each.name for each in op._schema.arguments), args, strict=False)) | kwargs
    scales = [given["scale_a"], given["scale_b"]]
    if op.overloadpacket is not aten._scaled_mm:
        scales = [*scales[0], *scales[1]]
    a, b, out = given["self"], given["mat2"], given.get("out")
    is_blocked = any(scale.dtype.itemsize == 1 or (scale.dim() == 2 and min(scale.shape) > 1) for scale in scales)
    if is_blocked or len(scales) != 2:
        raise Unsupported("torch._scaled_mm with a scale for each block")
    dtype = out.dtype if out is not None else given.get("out_dtype") or a.dtype
    bias, scale_a, scale_b = given.get("bias"), *scales
    without_computing(aten._scaled_mm.default, (a, b, scale_a, scale_b), {"out_dtype": dtype}, lambda meta: meta)
    _check(a, b, bias)
    product = a.float() @ b.float() * scale_a.reshape(-1, 1) * scale_b.reshape(1, -1)
    product = product if bias is None else product + bias
    if dtype.itemsize == 1:
        product = product if given.get("scale_result") is None else product * given["scale_result"]
        product = product.clamp(torch.finfo(dtype).min, torch.finfo(dtype).max)
    result: torch.Tensor = product.to(dtype) if out is None else out.resize_(product.shape).copy_(product)
    return result


def _check(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor | None) -> None:
    """What torch's own rules for meta tensors leave out."""
    arch = session.current().arch
    formats = next((formats for start, formats in _FORMATS.items() if arch.startswith(start)), ())
    for matrix in (a, b):
        if matrix.dtype not in formats:
            has = f"it has {' and '.join(map(str, formats))}" if formats else "it has no fp8"
            raise RuntimeError(f"torch._scaled_mm does not support {matrix.dtype} on {arch}; {has}")
    if bias is not None and (bias.numel() != b.shape[1] or bias.dtype not in HALVES):
        raise RuntimeError(f"Bias must be BFloat16 or Half, and of size {b.shape[1]}")
