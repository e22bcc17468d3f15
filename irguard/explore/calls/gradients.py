"""Compares a backward pass with central differences of the forward pass."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from irguard.card.recording import unobserved
from irguard.explore.calls.repeater import (
    GRADIENT,
    CallOptions,
    CallResults,
    Change,
    Repeater,
    Tensors,
    random_gradient,
)
from irguard.explore.rounding import Mismatch, epsilon_of
from irguard.explore.tried import Depth, Tried
from irguard.model import Kind

_LEAST_STEP = 0.02
"""As a share of each element. A kernel may compute in fewer digits than its tensors have."""
_LEAST_ERROR = 0.1
_DIRECTIONS = 3
_MARGIN = 4
"""How many times its noise an error must be."""


class _Slopes(NamedTuple):
    """Of the weighted sum of the results, along one direction."""

    by_backward: float
    by_forward: float
    tolerance: float

    @property
    def error(self) -> float:
        return self.by_backward - self.by_forward


def check(repeater: Repeater) -> Tried:
    """Only where the test's own gradients have shown less than random ones do."""
    known = repeater.seen.incoming
    differentiates_all = not known

    def new(name: str, result: torch.Tensor) -> torch.Tensor:
        return torch.zeros_like(result) if known.get(name) else random_gradient(name, result)

    def as_in_the_test(name: str, result: torch.Tensor) -> torch.Tensor:
        return random_gradient(name, result) if known.get(name) else torch.full_like(result, name in known)

    def wrong_for(incoming: Change) -> tuple[CallResults, dict[str, _Slopes]]:
        made = repeater.make(CallOptions(incoming=incoming, differentiates_all=differentiates_all))
        is_new = incoming is as_in_the_test or not all(map(known.get, made.incoming))
        return made, dict(_wrong_gradients(repeater, made, differentiates_all) if is_new else ())

    made, wrong = wrong_for(new)
    if not made.incoming:
        return Tried(Depth.EMPTY)
    # A test that passes with a gradient which is not the derivative has it so on purpose.
    intended = wrong_for(as_in_the_test)[1] if wrong and known else {}
    if not (names := [name for name in wrong if name not in intended]):
        return Tried(Depth.WHOLE, cause="it is no derivative in the test either") if wrong else Tried(Depth.COMPARED)
    slopes, given = wrong[names[0]], ", ".join(f"`{name}`" for name in made.incoming if not known.get(name))
    finding = repeater.finding(
        Kind.WRONG_GRADIENT,
        f"`{repeater.seen.name}` gives a wrong gradient for {', '.join(f'`{name}`' for name in names)}",
        f"along a random direction of `{names[0]}`, the backward pass has the slope {slopes.by_backward:.4g}, "
        f"and the forward pass {slopes.by_forward:.4g}",
        f"use every element of the gradient of {given}; a result that takes none needs ctx.mark_non_differentiable",
    )
    return Tried(Depth.COMPARED, (finding,))


def _wrong_gradients(repeater: Repeater, made: CallResults, differentiates_all: bool) -> Iterator[tuple[str, _Slopes]]:
    epsilon = max(repeater.epsilon, epsilon_of(gradient.dtype for gradient in made.incoming.values()))
    step, usual = max(epsilon ** (1 / 3), _LEAST_STEP), CallOptions(differentiates_all=differentiates_all)
    for name, tensor in repeater.tensors.items():
        if f"{GRADIENT}`{name}`" not in made.values or tensor.is_complex() or 0 in tensor.stride():
            continue
        gradient = made.values[f"{GRADIENT}`{name}`"]
        with unobserved():
            if any(it.shape == gradient.shape and bool((it == gradient).all()) for it in made.incoming.values()):
                continue  # it is passed straight through, which nobody writes by mistake

        def along(direction: int, length: float, name: str = name) -> _Slopes | None:
            return _slopes(repeater, made, usual, name, direction, length, epsilon)

        if (first := along(0, step)) is None or abs(first.error) <= first.tolerance:
            continue
        # At a kink, or where rounding rules, the error changes with the step.
        pairs = [(along(each, step) if each else first, along(each, step / 2)) for each in range(_DIRECTIONS)]
        both = [(long, short) for long, short in pairs if long and short]
        error = math.hypot(*(min(abs(long.error), abs(short.error)) for long, short in both))
        noise = _MARGIN * math.hypot(*(long.by_forward - short.by_forward for long, short in both))
        if len(both) == _DIRECTIONS and error > max(noise, math.hypot(*(long.tolerance for long, _ in both))):
            yield name, first


def _slopes(
    repeater: Repeater, made: CallResults, usual: CallOptions, name: str, direction: int, step: float, epsilon: float
) -> _Slopes | None:
    """None if the forward pass is flat there, or not finite."""
    points: list[torch.Tensor] = []

    def moved(sign: int) -> CallResults:
        def move(tensors: Tensors) -> None:
            values = tensors[name].double()
            signs = torch.as_tensor(np.random.default_rng(direction).choice((-1.0, 1.0), tuple(values.shape)))
            # In proportion, so that a value which must be positive, or zero, stays so.
            tensors[name].copy_(values + sign * step * signs * (values.nan_to_num(0, 0, 0) if values.any() else 1))
            points.append(tensors[name].to(torch.float64, copy=True))

        return repeater.make(CallOptions(differentiates_all=usual.differentiates_all, prepare=move))

    above, below = moved(1), moved(-1)
    by_forward = noise = 0.0
    with unobserved():
        for result, gradient in made.incoming.items():
            pair = Mismatch.of(above.values[f"`{result}`"], below.values[f"`{result}`"])
            if pair.error == math.inf or gradient.is_complex() or pair.got.shape != gradient.shape:
                return None
            weights = gradient.double().numpy()
            by_forward += float((weights * pair.errors).sum())
            noise = math.hypot(noise, float(np.linalg.norm(weights * np.nan_to_num(pair.got, posinf=0, neginf=0))))
        moves = (points[0] - points[1]).nan_to_num(0, 0, 0)
        terms = (made.values[f"{GRADIENT}`{name}`"].double() * moves)[moves != 0]
        by_backward, typical = float(terms.sum().nan_to_num(math.inf)), float(terms.nan_to_num(0, 0, 0).norm())
    if not by_forward:
        return None
    tolerance = max(_LEAST_ERROR, step) * max(typical, abs(by_forward)) + epsilon * noise
    return _Slopes(by_backward / (2 * step), by_forward / (2 * step), tolerance / (2 * step))
