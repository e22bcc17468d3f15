"""Keeps a suite or a wrapper from really computing with tensors that fill a card."""

import contextlib
import importlib
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from irguard.authoring.case import Case, TensorSpec
from irguard.card import virtual
from irguard.card.extended.arithmetic import elements_made
from irguard.card.operators import mutated_by
from irguard.card.recording import UNINITIALIZED
from irguard.card.tape import TensorRef, tensors_in

MOST_ELEMENTS = 1 << 24
aten = torch.ops.aten
_ZEROS = (*UNINITIALIZED, aten.zeros, aten.zeros_like, aten.new_zeros, aten.zero_)


class TooMuchData(BaseException):
    """It is no refusal of the wrapper's, so no `except Exception` may take it."""


def prepare() -> None:
    """Torch imports SymPy for its first operation on a meta tensor. Done before the forks, that is paid once."""
    importlib.import_module("torch.fx.experimental.symbolic_shapes")


@contextlib.contextmanager
def skipping_arithmetic() -> Iterator[None]:
    """A sampled run judges no numbers, so large floats may as well be zeros. Integers may be indices, and may not."""
    with _Skipping(refuses=False):
        yield


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """For a run that is meant to be whole: a wrapper can make far more of its arguments than they hold."""
    with _Skipping(refuses=True):
        yield


def without_large_data(case: Case) -> Case:
    def emptied(name: str, spec: TensorSpec) -> TensorSpec:
        if math.prod(spec.shape) <= MOST_ELEMENTS or (spec.value is None and spec.init is None):
            return spec
        if not spec.dtype.is_floating_point:
            raise TooMuchData(f"`{name}` would need too many integers to be made")
        return spec.but(value=None, init=None)

    return case.but(args={**case.args, **{name: emptied(name, spec) for name, spec in case.tensors.items()}})


class _Skipping(TorchDispatchMode):
    def __init__(self, refuses: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._refuses = refuses

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch imports its compiler, which takes seconds

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        with torch._C.DisableTorchFunction():
            operands = [tensor for tensor in tensors_in((args, kwargs)) if not tensor.is_meta]
            if _elements(op, args, operands) <= MOST_ELEMENTS or str(kwargs.get("device")) == "meta":
                return op(*args, **kwargs)
            too_large = TooMuchData(f"torch's {op.overloadpacket.__name__} would take too long on a CPU")
            if self._refuses:
                raise too_large
            twins = {id(t): torch.empty_strided(t.shape, t.stride(), dtype=t.dtype, device="meta") for t in operands}
            twin_args, twin_kwargs = tree_map_only(torch.Tensor, lambda t: twins.get(id(t), t), (args, kwargs))
            twin_kwargs.update({"device": torch.device("meta")} if "device" in kwargs or not operands else {})
            twin_kwargs.update({"generator": None} if "generator" in kwargs else {})
            try:
                shaped = op(*twin_args, **twin_kwargs)
            except Exception:
                raise too_large from None
            results = [*tensors_in(shaped), *mutated_by(op, args, kwargs)]
            if op.overloadpacket not in _ZEROS and not all(result.dtype.is_floating_point for result in results):
                raise too_large
            given = {id(twins[id(tensor)]): tensor for tensor in operands}
            return tree_map_only(torch.Tensor, lambda t: given[id(t)] if id(t) in given else _zeros_like(t), shaped)


def _elements(op: Any, args: tuple[Any, ...], operands: list[torch.Tensor]) -> float:
    if op.is_view or torch.Tag.inplace_view in op.tags or op.overloadpacket is aten._unsafe_view:
        return 0
    if op.overloadpacket in (aten.arange, aten.randperm):
        start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
        return float((stop - start) / step)
    return max([elements_made(op, args), *(tensor.numel() for tensor in operands)])


def _zeros_like(twin: torch.Tensor) -> torch.Tensor:
    storage = virtual.lazy_bytes(max(twin.untyped_storage().nbytes(), 1)).untyped_storage()
    return TensorRef(storage, twin.dtype, 0, tuple(twin.shape), twin.stride()).tensor()
