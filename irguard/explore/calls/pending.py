"""A call of a wrapper that is about to be made, and what a search knows of one that was."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import torch

from irguard.card import placement
from irguard.card.recording import unobserved
from irguard.card.tape import is_plain
from irguard.explore.calls import nested
from irguard.model import Frame

_LONGEST_LIST = 32
"""The values of an integer tensor this small may be lengths or offsets, which grow with a size."""


@dataclass(frozen=True)
class TensorFacts:
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    values: tuple[int, ...] | None = field(default=None, compare=False)
    """Of a short list of integers."""
    requires_grad: bool = False
    total: int = field(default=0, compare=False)
    """The sum of its integers, which shows a size that is passed only as their values."""

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "TensorFacts":
        with unobserved():
            are_integers = tensor.dtype in (torch.int32, torch.int64)
            values = tuple(tensor.flatten().tolist()) if are_integers and tensor.numel() <= _LONGEST_LIST else None
            total = int(tensor.sum()) if are_integers else 0
            return cls(tuple(tensor.shape), tensor.stride(), tensor.dtype, values, tensor.requires_grad, total)


@dataclass(frozen=True)
class Signature:
    """A call's arguments without their data, each by a name such as `x` or `lengths[0]`."""

    tensors: Mapping[str, TensorFacts]
    integers: Mapping[str, int]
    weights: Mapping[str, TensorFacts]
    """Those of a module that is called."""


@dataclass(frozen=True)
class SeenCall:
    name: str
    place: Frame
    """The wrapper's line that leads to its first launch."""
    signature: Signature
    is_raw: bool = False
    """It is a kernel's own launch, whose caller answers for strides, streams and the grid."""
    has_backward: bool = False
    """It applies an `autograd.Function`."""
    incoming: Mapping[str, bool] = field(default_factory=dict)
    """The results that were given a gradient. True if its elements were not all the same."""
    defaults: Mapping[str, int] = field(default_factory=dict)
    """The integer parameters that were left at their defaults."""
    takes_autocast: bool = False
    """It says so, by `torch.amp.custom_fwd`."""


@dataclass(frozen=True)
class PendingCall:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]

    @classmethod
    def of(cls, function: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> "PendingCall":
        """In `x.add_(y)`, `x` is an argument too."""
        if inspect.isroutine(function) and isinstance(owner := getattr(function, "__self__", None), torch.Tensor):
            return cls(getattr(type(owner), function.__name__), (owner, *args), kwargs)
        return cls(function, args, kwargs)

    @functools.cached_property
    def values(self) -> dict[str, Any]:
        return {path: it for name, argument in self._named for path, it in nested.inside(argument, name).items()}

    @functools.cached_property
    def tensors(self) -> dict[str, torch.Tensor]:
        """Those on the card. One that is passed twice has its first name."""
        first = {id(value): name for name, value in reversed(self.values.items())}
        return {name: it for name, it in device_tensors(self.values).items() if first[id(it)] == name}

    @functools.cached_property
    def weights(self) -> dict[str, torch.Tensor]:
        owner = getattr(self.function, "__self__", self.function)
        if not isinstance(owner, torch.nn.Module):
            return {}
        return device_tensors({f"self.{name}": it for name, it in (*owner.named_parameters(), *owner.named_buffers())})

    @property
    def signature(self) -> Signature:
        tensors, weights = (
            {name: TensorFacts.of(it) for name, it in each.items()} for each in (self.tensors, self.weights)
        )
        return Signature(tensors, {name: it for name, it in self.values.items() if type(it) is int}, weights)

    @property
    def defaults(self) -> dict[str, int]:
        given = {name for name, _ in self._named}
        named = (it for it in self._parameters if it.kind is not it.POSITIONAL_ONLY and it.name not in given)
        return {it.name: it.default for it in named if type(it.default) is int}

    @property
    def may_hold_state(self) -> bool:
        """It is an object, or an object's method."""
        owner = getattr(self.function, "__self__", None)
        return not inspect.isroutine(self.function) or not isinstance(owner, type | ModuleType | None)

    def made_with(self, substitutes: Mapping[str, Any]) -> Any:
        """Call it with these in place of the values of the same names."""
        twins = {id(self.tensors[name]): new for name, new in substitutes.items() if name in self.tensors}

        def substitute(path: str, value: Any) -> Any:
            return substitutes.get(path, twins.get(id(value), value))

        values = [nested.changed(argument, name, substitute) for name, argument in self._named]
        count = len(self.args)
        return self.function(*values[:count], **dict(zip(self.kwargs, values[count:], strict=True)))

    @functools.cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        function, hidden = self.function, 0
        owner = getattr(function, "__self__", None)
        if isinstance(function, torch.nn.Module):
            function = function.forward
        elif isinstance(owner, type) and issubclass(owner, torch.autograd.Function):
            function, hidden = owner.forward, 1
        with contextlib.suppress(TypeError, ValueError):  # as for torch's own functions
            return [*inspect.signature(function).parameters.values()][hidden:]
        return []

    @functools.cached_property
    def _named(self) -> list[tuple[str, Any]]:
        names = [it.name for it in self._parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
        names += [f"args[{place}]" for place in range(len(names), len(self.args))]
        return [*zip(names, self.args, strict=False), *self.kwargs.items()]


def device_tensors(values: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    with unobserved():
        return {name: it for name, it in values.items() if is_plain(it) and placement.is_placed(it)}


def results_of(returned: Any) -> dict[str, torch.Tensor]:
    return device_tensors(nested.inside(returned, "result"))
