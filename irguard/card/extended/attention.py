"""Torch's fused attention operators for GPUs, computed by its one for the CPU."""

from typing import Any

import torch

from irguard.card.operators import laid_out_like, traits_of, without_computing
from irguard.model import Unsupported

aten = torch.ops.aten
NAMES = [f"_scaled_dot_product_{kind}_attention{way}" for kind in ("flash", "efficient") for way in ("", "_backward")]


def compute(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    defaults = traits_of(op).defaults
    given = {**defaults, **dict(zip(defaults, args, strict=False)), **kwargs}
    q, k, v, bias = given["query"], given["key"], given["value"], given.get("attn_bias")
    wants_bias_gradient = bool(given.get("grad_input_mask")) and given["grad_input_mask"][3]
    if given["dropout_p"] or wants_bias_gradient or q.shape[-1] != v.shape[-1]:
        raise Unsupported(f"torch's {op} with dropout, a gradient for its bias, or values of another width")
    options = {"is_causal": given["is_causal"], "dropout_p": 0.0, "attn_mask": bias, "scale": given["scale"]}
    if given["is_causal"] and "flash" in op.name() and q.shape[2] != k.shape[2]:
        # This operator puts the last query with the last key, and the others put the first with the first.
        hidden = torch.full((q.shape[2], k.shape[2]), -torch.inf, dtype=q.dtype).triu(k.shape[2] - q.shape[2] + 1)
        options |= {"is_causal": False, "attn_mask": hidden}
    if "logsumexp" in given:
        gradient, sums = args[0], given["logsumexp"][..., : q.shape[2]]
        backward = aten._scaled_dot_product_flash_attention_for_cpu_backward
        gradients = backward(gradient, q, k, v, given["out"], sums, **options)
        return (*gradients, None)[: len(op._schema.returns)]
    results = without_computing(op, args, dict(kwargs), lambda meta: laid_out_like(meta, "cpu").zero_())
    out, sums = aten._scaled_dot_product_flash_attention_for_cpu(q, k, v, **options)
    results[0].copy_(out)
    if results[1].numel():  # it may be padded, or not asked for
        results[1][..., : q.shape[2]] = sums
    return results
