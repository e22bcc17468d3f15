"""Nearly all of a reference's operations are views, or arithmetic on the card's own tensors. They take a short way."""

from dataclasses import dataclass
from typing import Any

import torch

from irguard.card import placement
from irguard.card.extended import arithmetic, costs
from irguard.card.operators import COPIES, UNINITIALIZED, Traits, traits_of
from irguard.card.streams import accesses, waits

Operands = list[tuple[torch.Tensor, torch.UntypedStorage]]
_TENSORS = (torch.Tensor, torch.nn.Parameter)
_PLAIN_VALUES = {int, float, bool, str, type(None), torch.dtype, torch.layout, torch.memory_format}


@dataclass(frozen=True, slots=True)
class RoutineOperator:
    """An operator that makes a view, or that reads all its operands and writes one tensor."""

    traits: Traits
    is_charged_by_size: bool
    """It costs `costs.routine_seconds`, if its operands have one shape."""
    differs: bool
    """From the CPU's, for some types."""


_routines: dict[int, RoutineOperator | None] = {}
"""By identity, since hashing an operator takes a call of Python."""


def routine_of(op: Any) -> RoutineOperator | None:
    if (key := id(op)) not in _routines:
        _routines[key] = _routine_of(op)  # `traits_of` keeps the operator alive
    return _routines[key]


def _routine_of(op: Any) -> RoutineOperator | None:
    traits, use = traits_of(op), accesses.use_of(op)
    is_special = traits.is_random or op.overloadpacket in UNINITIALIZED or use.lookup or not use.touches_operands
    may_resize = traits.is_view or (traits.written and not traits.is_pointwise and op.overloadpacket not in COPIES)
    is_arithmetic = traits.has_one_result and not is_special and not may_resize
    if (
        op.namespace != "aten"
        or (waits.may_wait(op) and op.overloadpacket not in COPIES)
        or not (op.is_view or is_arithmetic)
    ):
        return None
    return RoutineOperator(traits, costs.is_routine(op), arithmetic.differs(op))


def operands_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Operands | None:
    """None unless each is a dense tensor on the card, and all else is a plain value or a list of sizes."""
    operands = []
    for arg in (*args, *kwargs.values()) if kwargs else args:
        if (kind := type(arg)) in _TENSORS:
            if (
                arg.layout is not torch.strided
                or arg.is_nested
                or not placement.holds(storage := arg.untyped_storage())
            ):
                return None
            operands.append((arg, storage))
        elif kind not in _PLAIN_VALUES and not (kind is list and (not arg or type(arg[0]) is int)):
            return None
    return operands


def charge_of(op: Any, routine: RoutineOperator, args: tuple[Any, ...], operands: Operands) -> tuple[float, int]:
    """Estimated seconds, and the bytes of a result that may be large."""
    first = operands[0][0]
    if routine.is_charged_by_size and len(operands) == 1:
        return costs.routine_seconds(first.numel()), 0
    if routine.is_charged_by_size and len(operands) == 2 and first.shape == operands[1][0].shape:
        return costs.routine_seconds(first.numel()), first.nbytes if routine.traits.is_pointwise else 0
    made = costs.elements_made(op, args)
    return costs.seconds(op, args, made), made * first.itemsize
