"""ATen operators: what torch says of each, and how to intercept them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch._subclasses.schema_check_mode  # torch would import it on first use, and so again in every fork
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from irguard.card.tape import tensors_in

aten = torch.ops.aten
UNINITIALIZED = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided}
COPIES = (aten._to_copy, aten.copy_)
_WRITTEN_BY_COLLECTIVES = ("tensors", "output", "outputs", "output_tensor", "output_tensors", "output_lists")
"""Their schemas do not say what they write."""


@dataclass(frozen=True, slots=True)
class Traits:
    name: str
    title: str
    """What a message calls it."""
    is_view: bool
    """It touches no element: it makes a view, or changes one in place."""
    is_pointwise: bool
    is_random: bool
    has_one_result: bool
    """A new tensor, or its first argument."""
    written: tuple[tuple[int, str], ...]
    """The place and the name of each parameter whose elements it writes."""
    size_place: int | None
    """Of its parameter `size`."""
    defaults: dict[str, Any]
    """Of every parameter, in order. None where there is no default."""


@functools.cache
def traits_of(op: Any) -> Traits:
    """Asking takes longer than running a small operator, so each is asked once."""
    parameters, changes_view = op._schema.arguments, torch.Tag.inplace_view in op.tags
    written = [(place, p.name) for place, p in enumerate(parameters) if p.alias_info and p.alias_info.is_write]
    if op.namespace == "c10d" and op.overloadpacket.__name__ != "send":
        written = [(place, p.name) for place, p in enumerate(parameters) if p.name in _WRITTEN_BY_COLLECTIVES]
    return Traits(
        name=op.name(),
        title=f"torch's {op.overloadpacket.__name__}",
        is_view=op.is_view or changes_view,
        is_pointwise=torch.Tag.pointwise in op.tags,
        is_random=torch.Tag.nondeterministic_seeded in op.tags,
        has_one_result=[str(each.type) for each in op._schema.returns] == ["Tensor"] and written in ([], [(0, "self")]),
        written=() if changes_view else tuple(written),
        size_place=next((place for place, parameter in enumerate(parameters) if parameter.name == "size"), None),
        defaults={parameter.name: parameter.default_value for parameter in parameters},
    )


def mutated_by(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[torch.Tensor]:
    return tensors_in([args[place] if place < len(args) else kwargs.get(name) for place, name in traits_of(op).written])


def without_computing(
    op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], make: Callable[[torch.Tensor], torch.Tensor]
) -> Any:
    """Run the operator on meta tensors. A result that is not an operand is what `make` gives for its meta tensor."""
    operands = {id(tensor): tensor for tensor in tensors_in((args, kwargs)) if not tensor.is_meta}
    metas = {key: laid_out_like(tensor, "meta") for key, tensor in operands.items()}
    originals = {id(metas[key]): tensor for key, tensor in operands.items()}
    args, kwargs = tree_map_only(torch.Tensor, lambda tensor: metas.get(id(tensor), tensor), (args, kwargs))
    if "device" in kwargs or not operands:
        kwargs["device"] = torch.device("meta")
    if "generator" in kwargs:
        kwargs["generator"] = None
    return tree_map_only(
        torch.Tensor, lambda it: originals[id(it)] if id(it) in originals else make(it), op(*args, **kwargs)
    )


def laid_out_like(tensor: torch.Tensor, device: str) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)


class Intercepting(TorchDispatchMode):
    """Meanwhile, in this thread, the handler runs each operator. It takes the operator, its args and its kwargs."""

    def __init__(self, handler: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.handler = handler

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch imports its compiler, which takes seconds

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            return self.handler(op, args, kwargs or {})
