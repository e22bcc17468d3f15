"""The pairs of tensors that a test compares, so that a failed assertion can be told from rounding."""

import linecache
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from irguard.card.recording import unobserved
from irguard.card.tape import is_plain
from irguard.explore.rounding import Mismatch, epsilon_of, is_exact
from irguard.model import Frame

Lines = tuple[Frame, ...]
"""Of test code, from the test function inwards."""

_JUDGING = {torch.allclose, torch.isclose, torch.equal, torch.Tensor.allclose, torch.Tensor.isclose, torch.Tensor.equal}
_SUBTRACTING = {
    *(torch.sub, torch.Tensor.sub, torch.Tensor.__sub__, torch.eq, torch.Tensor.eq, torch.Tensor.__eq__),
    *(torch.Tensor.ne, torch.Tensor.__ne__, torch.cosine_similarity),
}
COMPARING = _JUDGING | _SUBTRACTING
_NAMED_AS_A_COMPARISON = re.compile(r"assert|close|equal|compare|verify|diff|(^|_)(err|error|check)(_|$)", re.I)
_MOST_PAIRS = 64
_AGREEMENT = 0.25


@dataclass(frozen=True)
class Usual:
    """How well one comparison agrees in a run that passes."""

    error: float
    scale: float

    @property
    def agrees(self) -> bool:
        """If not, the two tensors are not being compared."""
        return self.error <= _AGREEMENT * self.scale


@dataclass(frozen=True)
class ComparedPair:
    lines: Lines
    tensors: tuple[torch.Tensor, torch.Tensor]
    is_judgement: bool
    """If not, it may as well be a step of the reference."""

    @property
    def mismatch(self) -> Mismatch:
        return Mismatch.of(*self.tensors)

    @property
    def epsilon(self) -> float:
        return epsilon_of(tensor.dtype for tensor in self.tensors)

    @property
    def is_exact(self) -> bool:
        return all(is_exact(tensor.dtype) for tensor in self.tensors)


def is_named_as_a_comparison(function: Any) -> bool:
    return _NAMED_AS_A_COMPARISON.search(str(getattr(function, "__name__", ""))) is not None


def pair_in(function: Any, values: Sequence[Any], lines: Lines) -> ComparedPair | None:
    """Its first two tensors or arrays. Only a judgement can be of two shapes."""
    is_judgement = function not in _SUBTRACTING
    with unobserved():
        arrays = (torch.tensor(it) if type(it) is np.ndarray and it.dtype.kind in "fiub" else it for it in values)
        tensors = [each for each in arrays if is_plain(each) and not each.is_meta][:2]
        is_pair = len(tensors) == 2 and (is_judgement or tensors[0].shape == tensors[1].shape)
    return ComparedPair(lines, (tensors[0], tensors[1]), is_judgement) if is_pair else None


def usual_agreement(pairs: Sequence[ComparedPair]) -> dict[Lines, Usual]:
    found: dict[Lines, Usual] = {}
    for pair in (*(it for it in pairs if it.is_judgement), *pairs[-_MOST_PAIRS:])[-2 * _MOST_PAIRS :]:
        mismatch, known = pair.mismatch, found.get(pair.lines, Usual(0, 0))
        if mismatch.error < np.inf:
            found[pair.lines] = Usual(max(known.error, mismatch.error), max(known.scale, mismatch.scale))
    return found


def of_failure(failure: Lines, pairs: Sequence[ComparedPair]) -> list[ComparedPair]:
    """Those of the line that failed. If it has none, those that its function has made on lines that assert nothing."""
    depth, pairs = len(failure), pairs[-_MOST_PAIRS:]
    if not failure:
        return []
    if any(pair.lines[:depth] == failure for pair in pairs):
        return [pair for pair in pairs if pair.lines[:depth] == failure[: len(pair.lines)]]
    earlier = (pair for pair in pairs if pair.lines[depth - 1 :] and pair.lines[: depth - 1] == failure[:-1])
    return [pair for pair in earlier if "assert" not in linecache.getline(*pair.lines[depth - 1])]
