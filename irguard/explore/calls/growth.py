"""A wrapper's arguments at a size that fills the card, worked out from those at three small sizes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

import torch

from irguard.authoring.sizes import Size
from irguard.card import placement, storage_index
from irguard.card.autograd import new_functions
from irguard.card.recording import below_the_recorder, unobserved
from irguard.card.tape import TensorRef, words
from irguard.devices.emulator import Emulator
from irguard.explore import large
from irguard.explore.calls import layouts
from irguard.explore.calls.pending import PendingCall, Signature, TensorFacts, results_of
from irguard.explore.calls.repeater import placed
from irguard.explore.sizes import HIGHEST, largest
from irguard.frontends import session
from irguard.model import Call

_MOST_ELEMENTS_IN_A_TILE = 1 << 16
_SAMPLE_SECONDS, _MOST_SAMPLES = 0.25, 16


class DoesNotGrow(Exception):
    """The arguments at another size cannot be worked out."""


class DoesNotFit(BaseException):
    """The wrapper has made a tensor that is too large. Its argument is the share of it that would fit."""


@dataclass(frozen=True)
class _Line:
    slope: Fraction
    start: Fraction

    @classmethod
    def through(cls, points: Mapping[int, int]) -> "_Line":
        (x0, y0), (x1, y1), *_ = points.items()
        slope = Fraction(y1 - y0, x1 - x0)
        line = cls(slope, y0 - slope * x0)
        if slope < 0 or any(line.at(x) != y for x, y in points.items()):
            raise DoesNotGrow("an argument does not grow in proportion to it")
        return line

    def at(self, size: int) -> int:
        return math.ceil(self.start + self.slope * size)


class Growth:
    def __init__(self, samples: Mapping[int, Signature]) -> None:
        """The first sample is the call that will be grown."""
        self._first, self._base = next(iter(samples.items()))
        if any(_structure(each) != _structure(self._base) for each in samples.values()):
            raise DoesNotGrow("the call's other arguments, or the weights of its module, change with it")
        self._integers = {
            name: _Line.through({size: each.integers[name] for size, each in samples.items()})
            for name in self._base.integers
        }
        self._shapes: dict[str, list[_Line]] = {}
        self._lists: dict[str, list[_Line]] = {}
        for name, operand in self._base.tensors.items():
            operands = {size: each.tensors[name] for size, each in samples.items()}
            if len({each.shape for each in operands.values()}) > 1:
                self._shapes[name] = _lines({size: each.shape for size, each in operands.items()})
            elif operand.values is not None:
                try:
                    self._lists[name] = _lines({size: each.values or () for size, each in operands.items()})
                except DoesNotGrow:  # random indices, which are still valid in a larger tensor
                    continue
        if not self._shapes:
            raise DoesNotGrow("no tensor grows with it")

    @property
    def range(self) -> Size:
        step = math.lcm(*(line.slope.denominator for lines in self._shapes.values() for line in lines))
        return Size(self._first, HIGHEST, step)

    def tensor_bytes(self, size: int) -> list[int]:
        return [math.prod(each.shape) * each.dtype.itemsize for each in self._operands(size).values()]

    def is_representable(self, size: int) -> bool:
        limits = {name: torch.iinfo(self._base.tensors[name].dtype).max for name in self._lists}
        return all(line.at(size) <= limits[name] for name, lines in self._lists.items() for line in lines)

    def crossings(self, limit: int, in_bytes: bool) -> Iterator[int]:
        """For each tensor that grows, the last size at which it has at most so many bytes or elements."""
        for name, lines in self._shapes.items():
            most = limit // self._base.tensors[name].dtype.itemsize if in_bytes else limit
            yield largest(self.range, lambda size: math.prod(line.at(size) for line in lines) <= most)  # noqa: B023

    def run(self, call: PendingCall, size: int, device: Emulator, largest_bytes: float) -> None:
        """Forward and backward, with only the edges of each grid, and with no arithmetic on large tensors."""

        def check_sizes(launched: Call) -> None:
            storages = (storage_index.reachable(word) for arg in launched.args for word in words(arg))
            if (most := max((each.nbytes() for each in storages if each is not None), default=0)) > largest_bytes:
                raise DoesNotFit(largest_bytes / most)

        budget = _MOST_SAMPLES * _SAMPLE_SECONDS
        sampling = replace(device.options, sampled=True, skips_loops=True, sample_budget=_SAMPLE_SECONDS, budget=budget)
        device.synchronize()
        device.configure(replace(sampling, before_call=check_sizes))
        device.log.seconds, session.current().largest_tile = 0, _MOST_ELEMENTS_IN_A_TILE
        with unobserved():
            given = {name: _zeros(self._operands(size)[name]) for name in self._shapes}
            for name, lines in self._lists.items():
                like = call.tensors[name]
                given[name] = placed(torch.tensor([line.at(size) for line in lines]).to(like).view(like.shape))
            for name, tensor in given.items():
                vars(tensor.requires_grad_(call.tensors[name].requires_grad)).update(vars(call.tensors[name]))
            every = {**call.tensors, **call.weights, **given}.values()
            leaves = [tensor for tensor in every if tensor.requires_grad]
        with below_the_recorder(large.skipping_arithmetic(even_integers=True)):
            results = results_of(call.made_with(given | {name: it.at(size) for name, it in self._integers.items()}))
            with unobserved():
                outputs = [result for result in results.values() if result.requires_grad]
                incoming = [_zeros(TensorFacts.of(output)) for output in outputs]
            if leaves and new_functions(outputs, set()):
                torch.autograd.grad(outputs, leaves, incoming, allow_unused=True)
            device.synchronize()

    def _operands(self, size: int) -> dict[str, TensorFacts]:
        grown = {name: tuple(line.at(size) for line in lines) for name, lines in self._shapes.items()}
        return {name: replace(it, shape=grown.get(name, it.shape)) for name, it in self._base.tensors.items()}


def _structure(signature: Signature) -> object:
    ranks = {name: (len(operand.shape), operand.dtype) for name, operand in signature.tensors.items()}
    return ranks, signature.integers.keys(), signature.weights


def _lines(samples: Mapping[int, tuple[int, ...]]) -> list[_Line]:
    columns = zip(*samples.values(), strict=True)
    return [_Line.through(dict(zip(samples, column, strict=True))) for column in columns]


def _zeros(operand: TensorFacts) -> torch.Tensor:
    """Dense, with its dimensions in the operand's order."""
    storage = placement.lazy_bytes(max(math.prod(operand.shape), 1) * operand.dtype.itemsize).untyped_storage()
    strides = layouts.packed(operand.shape, layouts.order_of(operand))
    return TensorRef(storage, operand.dtype, 0, operand.shape, strides).tensor()
