"""Which of torch's operations make the host wait for the current stream."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from irguard.card import placement
from irguard.card.operators import COPIES, traits_of
from irguard.card.tape import tensors_in

aten = torch.ops.aten
_INDEXING = (aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_)
_CHECK_VALUES = (aten._linalg_check_errors, aten._linalg_eigh, aten._linalg_svd, aten.linalg_eig)
_READS_A_VALUE = "reads a value from the GPU, as `.item()` and `if tensor:` do"
_UPLOADS = "copies a tensor from the host, and waits for the copy"


@functools.cache
def may_wait(op: Any) -> bool:
    tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*op.tags}
    is_listed = op.overloadpacket in (*COPIES, *_INDEXING, *_CHECK_VALUES, aten.lift_fresh)
    return bool(tags) or is_listed or op in (aten.normal.Tensor_Tensor, aten.normal.float_Tensor)


def wait_in(
    op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], is_on_host: Callable[[torch.Tensor], bool], to_device: bool
) -> str | None:
    """For an operator that `may_wait`: why it does, as a verb phrase. `to_device` says where new tensors go."""
    packet = op.overloadpacket
    if packet is aten.lift_fresh:  # Python's data, as in `x[[0, 1]]`
        return _UPLOADS if to_device and args[0].dim() and args[0].numel() else None
    if packet in COPIES:
        is_upload = crossing(op, args, is_on_host, to_device)
        if is_upload is None or is_non_blocking(args, kwargs):
            return None
        return _UPLOADS if is_upload else "copies a tensor to the host"
    if all(map(is_on_host, tensors_in(args))):
        return None
    if packet in _INDEXING:
        return _wait_in_indexing(*args[:3], is_on_host=is_on_host)
    if torch.Tag.dynamic_output_shape not in op.tags:
        return _READS_A_VALUE
    if kwargs.get("output_size") is None:
        return f"calls {traits_of(op).title}, the size of whose result only the GPU knows"
    return None


def crossing(
    op: Any, args: tuple[Any, ...], is_on_host: Callable[[torch.Tensor], bool], to_device: bool
) -> bool | None:
    """For one of `COPIES`: True for an upload, False for a download, and None if no byte changes sides."""
    source = args[1] if op.overloadpacket is aten.copy_ else args[0]
    to_host = is_on_host(args[0]) if op.overloadpacket is aten.copy_ else not to_device
    if not isinstance(source, torch.Tensor) or not source.numel() or is_on_host(source) == to_host:
        return None
    return not to_host


def is_non_blocking(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return bool(kwargs.get("non_blocking") or any(args[2:3]))


def _wait_in_indexing(
    tensor: torch.Tensor,
    indices: Any,
    values: torch.Tensor | None = None,
    *,
    is_on_host: Callable[[torch.Tensor], bool],
) -> str | None:
    indices = tensors_in(indices)
    # In a block nothing counts as being on the host, but what torch makes of a Python number is not placed.
    is_number = values is not None and not values.dim() and not placement.is_placed(values)
    if any(index.dtype in (torch.bool, torch.uint8) and not is_on_host(index) for index in indices):
        is_fill = is_number and len(indices) == 1
        return None if is_fill else "indexes by a mask, whose count only the GPU knows"
    return _UPLOADS if is_number or any(map(is_on_host, indices)) else None
