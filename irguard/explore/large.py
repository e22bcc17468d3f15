"""Keeps a suite or a wrapper from really computing with tensors that fill a card."""

import contextlib
import functools
import importlib
import math
from typing import Any

import torch

from irguard.authoring.case import Case, TensorSpec
from irguard.card import placement
from irguard.card.extended.costs import UNSAFE_VIEW, elements_made
from irguard.card.operators import UNINITIALIZED, Intercepting, mutated_by, traits_of, without_computing
from irguard.card.tape import TensorRef, tensors_in

MOST_ELEMENTS = 1 << 24
aten = torch.ops.aten
_ZEROS = (*UNINITIALIZED, aten.zeros, aten.zeros_like, aten.new_zeros, aten.zero_)


class TooMuchData(BaseException):
    """It is no refusal of the wrapper's, so no `except Exception` may take it."""


def prepare() -> None:
    """Torch imports SymPy for its first operation on a meta tensor. Done before the forks, that is paid once."""
    importlib.import_module("torch.fx.experimental.symbolic_shapes")


def skipping_arithmetic(*, even_integers: bool = False) -> contextlib.AbstractContextManager[Any]:
    """A sampled run judges no numbers, so large floats may as well be zeros. Integers may be indices, and may not."""
    return Intercepting(functools.partial(_unless_large, skips=True, even_integers=even_integers))


def refusing() -> contextlib.AbstractContextManager[Any]:
    """For a run that is meant to be whole: a wrapper can make far more of its arguments than they hold."""
    return Intercepting(functools.partial(_unless_large, skips=False, even_integers=False))


def without_large_data(case: Case, *, even_integers: bool = False) -> Case:
    def emptied(name: str, spec: TensorSpec) -> TensorSpec:
        if math.prod(spec.shape) <= MOST_ELEMENTS or (spec.value is None and spec.init is None):
            return spec
        if not (spec.dtype.is_floating_point or even_integers):
            raise TooMuchData(f"`{name}` would need too many integers to be made")
        return spec.but(value=None, init=None)

    return case.but(args={**case.args, **{name: emptied(name, spec) for name, spec in case.tensors.items()}})


def _unless_large(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], skips: bool, even_integers: bool) -> Any:
    operands = [tensor for tensor in tensors_in((args, kwargs)) if not tensor.is_meta]
    if _elements(op, args, operands) <= MOST_ELEMENTS or str(kwargs.get("device")) == "meta":
        return op(*args, **kwargs)
    if skips:
        with contextlib.suppress(Exception):  # some operators cannot run on meta tensors
            result = without_computing(op, args, kwargs, _zeros_like)
            written = (*tensors_in(result), *mutated_by(op, args, kwargs))
            if (
                even_integers
                or op.overloadpacket in _ZEROS
                or all(tensor.dtype.is_floating_point for tensor in written)
            ):
                return result
    raise TooMuchData(f"{traits_of(op).title} would take too long on a CPU")


def _elements(op: Any, args: tuple[Any, ...], operands: list[torch.Tensor]) -> float:
    if traits_of(op).is_view or op.overloadpacket is UNSAFE_VIEW:
        return 0
    if op.overloadpacket in (aten.arange, aten.randperm):
        start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
        return float((stop - start) / step)
    return max([elements_made(op, args), *(tensor.numel() for tensor in operands)])


def _zeros_like(meta: torch.Tensor) -> torch.Tensor:
    storage = placement.lazy_bytes(max(meta.untyped_storage().nbytes(), 1)).untyped_storage()
    return TensorRef(storage, meta.dtype, 0, tuple(meta.shape), meta.stride()).tensor()
