"""Tells each launch which views its pointers came from. Every front end asks a tensor for its address just before."""

import threading
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import torch

from irguard.card import placement
from irguard.card.tape import TensorRef, is_plain, tensors_in, words
from irguard.model import Call
from irguard.model.reach import SMALLEST_REACH, Extent
from irguard.model.views import RemovedDimension, View

_SELECT, _UNBIND = torch.ops.aten.select.int, torch.ops.aten.unbind.int
_REMOVED = "irguard_removed_dimensions"
"""A storage's table from the geometry of each view to its removed dimensions. Autograd keeps no tensor's identity."""


class _Addresses(threading.local):
    def __init__(self) -> None:
        self.taken: deque[tuple[int, View | None, Extent | None]] = deque(maxlen=1024)
        """Since this thread's last call. A tensor that is all of its storage has no view."""


_thread = _Addresses()


def make(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run an operator that makes views. Torch itself remembers only the first tensor of a chain of views."""
    if not (args and is_plain(args[0])):
        return op(*args, **kwargs)
    return make_of_plain(op, args, kwargs, args[0].untyped_storage())


def make_of_plain(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], storage: torch.UntypedStorage) -> Any:
    """`storage` is that of its first argument."""
    source, noted = args[0], vars(storage)
    has_seen_all = placement.has_host_tensors() and (_REMOVED in noted or source._base is None)
    if has_seen_all and not noted.setdefault(_REMOVED, {}) and op is not _SELECT and op is not _UNBIND:
        return op(*args, **kwargs)
    inherited = _removed_from(source)  # first, as the operator may work in place
    result = op(*args, **kwargs)
    for place, view in enumerate(filter(is_plain, tensors_in(result))):
        removed = inherited
        if op is _SELECT or op is _UNBIND:
            dimension = args[1] if len(args) > 1 else 0
            if (size := source.size(dimension)) > 1:
                index = args[2] % size if op is _SELECT else place
                removed |= {RemovedDimension(source.stride(dimension) * source.itemsize, size, index)}
        table, key = vars(view.untyped_storage()).setdefault(_REMOVED, {}), _geometry(view)
        table[key] = removed | table[key] if key in table else removed
    return result


def note_address(tensor: torch.Tensor) -> None:
    if tensor.layout is torch.strided and not tensor.is_nested and tensor.numel():
        _thread.taken.append((tensor.data_ptr(), _view_of(tensor), _extent_if_in_large_storage(tensor)))


def attached(call: Call) -> Call:
    """The call with views in its launches. Of two arguments at one address, either may use the view of the other."""
    uses = Counter(word for arg in call.args for word in words(arg))
    passed, extents = [], []
    while _thread.taken:
        address, view, extent = _thread.taken.pop()
        if uses[address]:
            uses[address] -= 1
            passed.append((address, view))
            if extent:
                extents.append(extent)
    whole = {address for address, view in passed if view is None}
    views = tuple(dict.fromkeys(view for address, view in passed if view and address not in whole))
    if not views and not extents:
        return call
    launches = (replace(launch, views=views, in_large_storages=tuple(extents)) for launch in call.launches)
    return replace(call, launches=tuple(launches))


def _extent_if_in_large_storage(tensor: torch.Tensor) -> Extent | None:
    """It has no name yet."""
    return TensorRef.of(tensor).extent("") if tensor.untyped_storage().nbytes() > SMALLEST_REACH else None


def _view_of(tensor: torch.Tensor) -> View | None:
    storage, size = tensor.untyped_storage(), tensor.itemsize
    if tensor.is_contiguous() and tensor.nbytes == storage.nbytes():
        return None
    kept = {0, *(stride * size for stride in tensor.stride())}
    removed = frozenset(each for each in _removed_from(tensor) if each.stride not in kept)
    dtype = str(tensor.dtype).removeprefix("torch.")
    padded_shape = tuple(_padded_size(tensor, dimension, removed) for dimension in range(tensor.dim()))
    view = View(tensor.data_ptr(), dtype, size, tuple(tensor.shape), tensor.stride(), removed, padded_shape)
    return None if view.layout == ((), storage.nbytes()) else view


def _padded_size(tensor: torch.Tensor, dimension: int, removed: frozenset[RemovedDimension]) -> int:
    """The size that the dimension was cut from, if it has the start of that and the rest looks like padding."""
    size, stride = tensor.size(dimension), tensor.stride(dimension) * tensor.itemsize
    strides = [*(each * tensor.itemsize for each in tensor.stride()), *(each.stride for each in removed)]
    pitch = min((each for each in strides if each > stride), default=tensor.untyped_storage().nbytes())
    if not stride or pitch % stride or tensor.storage_offset() * tensor.itemsize % pitch >= stride:
        return size
    whole = pitch // stride
    # To a multiple of a power of two. One spare element would hide a mask that is off by one.
    is_rounded_up = 1 < whole - size < whole & -whole
    return whole if is_rounded_up and whole % size else size  # what follows a half or a quarter is its neighbour


def _geometry(tensor: torch.Tensor) -> object:
    return tensor.itemsize, tensor.storage_offset(), tensor.shape, tensor.stride()


def _removed_from(tensor: torch.Tensor) -> frozenset[RemovedDimension]:
    table = vars(tensor.untyped_storage()).get(_REMOVED)
    if table and (known := table.get(_geometry(tensor))) is not None:
        return cast(frozenset[RemovedDimension], known)
    return frozenset(() if table is not None and placement.has_host_tensors() else _fixed_dimensions(tensor))


def _fixed_dimensions(tensor: torch.Tensor) -> Iterator[RemovedDimension]:
    """For a view that was made unseen, as before a block began: its base's dimensions in which it has one index."""
    if (base := tensor._base) is None or not is_plain(base) or base.dim() <= tensor.dim():
        return
    start = tensor.storage_offset() * tensor.itemsize - base.storage_offset() * base.itemsize
    own = [(size, step * tensor.itemsize) for size, step in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]
    for size, elements in zip(base.shape, base.stride(), strict=True):
        if size > 1 and (stride := elements * base.itemsize):
            span = sum((count - 1) * step for count, step in own if step % (size * stride))
            if start % stride + span < stride:
                yield RemovedDimension(stride, size, int(start // stride % size))
