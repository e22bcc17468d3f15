"""What torch says of an ATen operator. Asking takes longer than running a small one, so each is asked once."""

import functools
from dataclasses import dataclass
from typing import Any

import torch

from irguard.card.tape import tensors_in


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


@functools.cache
def traits_of(op: Any) -> Traits:
    parameters, changes_view = op._schema.arguments, torch.Tag.inplace_view in op.tags
    written = [(place, p.name) for place, p in enumerate(parameters) if p.alias_info and p.alias_info.is_write]
    return Traits(
        name=op.name(),
        title=f"torch's {op.overloadpacket.__name__}",
        is_view=op.is_view or changes_view,
        is_pointwise=torch.Tag.pointwise in op.tags,
        is_random=torch.Tag.nondeterministic_seeded in op.tags,
        has_one_result=[str(each.type) for each in op._schema.returns] == ["Tensor"] and written in ([], [(0, "self")]),
        written=() if changes_view else tuple(written),
        size_place=next((place for place, parameter in enumerate(parameters) if parameter.name == "size"), None),
    )


def mutated_by(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[torch.Tensor]:
    return tensors_in([args[place] if place < len(args) else kwargs.get(name) for place, name in traits_of(op).written])
