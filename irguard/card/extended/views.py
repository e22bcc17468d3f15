"""Tells each launch which views its pointers came from. Every front end asks a tensor for its address just before."""

import threading
from collections import Counter, deque
from dataclasses import replace
from typing import Any

import torch

from irguard.card.tape import words
from irguard.model import Call
from irguard.model.views import View

_SELECTING = (torch.ops.aten.select.int, torch.ops.aten.unbind.int)
_SELECTED = "irguard_selected_strides"


class _Addresses(threading.local):
    def __init__(self) -> None:
        self.taken: deque[tuple[int, View | None]] = deque(maxlen=1024)
        """Since this thread's last call. A tensor that is all of its storage has no view."""


_thread = _Addresses()


def note_selection(op: Any, args: tuple[Any, ...]) -> None:
    """For each operator that makes a view. Torch remembers only the first tensor of a chain of views."""
    if op in _SELECTING and type(tensor := args[0]) in (torch.Tensor, torch.nn.Parameter):
        dimension = args[1] if len(args) > 1 else 0
        if tensor.layout is torch.strided and not tensor.is_nested and -tensor.dim() <= dimension < tensor.dim():
            selected = vars(tensor.untyped_storage()).setdefault(_SELECTED, set())
            selected.add(tensor.stride(dimension) * tensor.itemsize)


def note_address(tensor: torch.Tensor) -> None:
    if tensor.layout is torch.strided and not tensor.is_nested and tensor.numel():
        _thread.taken.append((tensor.data_ptr(), _view_of(tensor)))


def attached(call: Call) -> Call:
    """The call with views in its launches. Of two arguments at one address, either may use the view of the other."""
    uses = Counter(word for arg in call.args for word in words(arg))
    passed = []
    while _thread.taken:
        address, view = _thread.taken.pop()
        if uses[address]:
            uses[address] -= 1
            passed.append((address, view))
    whole = {address for address, view in passed if view is None}
    views = tuple(dict.fromkeys(view for address, view in passed if view and address not in whole))
    return replace(call, launches=tuple(replace(launch, views=views) for launch in call.launches)) if views else call


def _view_of(tensor: torch.Tensor) -> View | None:
    storage, size = tensor.untyped_storage(), tensor.itemsize
    if tensor.is_contiguous() and tensor.nbytes == storage.nbytes():
        return None
    selected = set(vars(storage).get(_SELECTED, ()))
    if (base := tensor._base) is not None and base.dim() > tensor.dim():  # as if it was indexed before a block began
        selected.update(stride * base.itemsize for stride in base.stride())
    parents = frozenset(selected - {0, *(stride * size for stride in tensor.stride())})
    dtype = str(tensor.dtype).removeprefix("torch.")
    view = View(tensor.data_ptr(), dtype, size, tuple(tensor.shape), tensor.stride(), parents)
    return None if view.layout == ((), storage.nbytes()) else view
