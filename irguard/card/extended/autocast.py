"""Autocast as on a GPU: the CPU's autocast, since the card's tensors are the CPU's, and the casts that it lacks."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from irguard.card.patching import patched

# From the lists in ATen/autocast_mode.h.
_IN_F32 = """
    acos asin cosh sinh tan erfinv exp expm1 log log10 log1p log2 logsumexp reciprocal rsqrt softplus
    pow.Scalar pow.Tensor_Scalar pow.Tensor_Tensor softmax.int log_softmax.int sum sum.dim_IntList cumsum cumprod
    layer_norm native_layer_norm group_norm rms_norm norm.Scalar norm.ScalarOpt_dim renorm cosine_similarity dist pdist
    linalg_vector_norm linalg_matrix_norm linalg_matrix_norm.str_ord frobenius_norm.dim nuclear_norm nuclear_norm.dim
    upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d upsample_bilinear2d upsample_bicubic2d
    upsample_trilinear3d
"""
_IN_HALF = "addmv addr mv einsum convolution linalg_multi_dot lstm_cell gru_cell rnn_relu_cell rnn_tanh_cell"
_CPU_AUTOCAST = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)


@contextlib.contextmanager
def answering() -> Iterator[None]:
    enter, leave = vars(torch.autocast)["__enter__"], vars(torch.autocast)["__exit__"]
    casts = contextlib.ExitStack()
    add_casts_once = functools.cache(lambda: _add_casts(casts))

    def enter_both(context: Any) -> Any:
        if context.device == "cuda":
            add_casts_once()
            context.on_host = enter(torch.autocast("cpu", context.fast_dtype, context._enabled))
        return enter(context)

    def leave_both(context: Any, *error: Any) -> None:
        leave(context, *error)
        if context.device == "cuda":
            leave(context.on_host, *error)

    with casts, patched(torch.autocast, __enter__=enter_both, __exit__=leave_both):
        yield


def _add_casts(undo: contextlib.ExitStack) -> None:
    library = torch.library.Library("aten", "IMPL")
    undo.callback(library._destroy)
    for names, in_f32 in ((_IN_F32, True), (_IN_HALF, False)):
        for name in names.split():
            # The lists differ a little between releases of torch, so the installed one has the last word.
            has = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, f"aten::{name}")
            if has("AutocastCUDA") and not has("AutocastCPU"):
                packet, _, overload = name.partition(".")
                op = getattr(getattr(torch.ops.aten, packet), overload or "default")
                library.impl(name, functools.partial(_with_casts, op, in_f32), "AutocastCPU")


def _with_casts(op: Any, in_f32: bool, /, *args: Any, **kwargs: Any) -> Any:
    def cast(tensor: torch.Tensor) -> torch.Tensor:
        is_cast = torch.is_autocast_enabled("cuda") and tensor.is_floating_point() and tensor.dtype != torch.float64
        return tensor.to(torch.float32 if in_f32 else torch.get_autocast_dtype("cuda")) if is_cast else tensor

    with torch._C._ExcludeDispatchKeyGuard(_CPU_AUTOCAST):
        return op(*tree_map_only(torch.Tensor, cast, args), **kwargs)
