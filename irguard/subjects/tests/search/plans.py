"""What one trial changes in a test, and what it then saw."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np
import pytest

from irguard.explore.calls.pending import PendingCall, SeenCall
from irguard.explore.rounding import Mismatch
from irguard.explore.sizes import Point
from irguard.explore.tried import Tried
from irguard.model import Finding
from irguard.subjects.tests.search.comparisons import Lines, Usual
from irguard.subjects.tests.search.draws import Draw, Redraw
from irguard.subjects.tests.search.wrapper_calls import CallKey

SEPARATOR = "@"


@dataclass(frozen=True)
class Plan:
    item: pytest.Item
    sizes: Point = field(default_factory=dict)
    """Those that are not the test's own. A flag is 0 or 1."""
    round: int = 0
    """Of the autotune configs."""
    start_order: int | None = None
    redraw: Redraw | None = None
    keyword: tuple[str, str, int] | None = None
    """An argument to add to the calls at this site."""
    stop: tuple[CallKey, Callable[[PendingCall], Any]] | None = None
    """The trial does this in place of that call, and ends."""
    nudges: bool = False
    """The wrappers' float inputs get other last digits."""
    breaks_ties: bool = False
    skips_failed_wrapper: bool = False
    """The test goes on after a wrapper's exception, to show whether its reference takes these inputs."""
    finds_unread: bool = False
    """Autograd follows every draw, to show which elements the reference reads."""

    def name(self, variation: str = "") -> str:
        sizes = ",".join(f"{name}={value}" for name, value in self.sizes.items())
        return SEPARATOR.join([self.item.nodeid, sizes, variation])


class Culprit(Enum):
    """What ended a run early."""

    WRAPPER = "a wrapper's exception, which it did not mean"
    REFUSAL = "a wrapper that refuses, or a test that skips itself"
    JUDGEMENT = "an assertion about results"
    TEST = "the set-up or the reference"
    SIZE = "the budget"
    IRGUARD = "something that irguard cannot run"


@dataclass(frozen=True)
class Failed:
    """One comparison behind a failed assertion."""

    lines: Lines
    mismatch: Mismatch
    epsilon: float
    is_judgement: bool
    is_exact: bool


@dataclass(frozen=True)
class Observation:
    tried: Tried
    """With the sanitizers' findings."""
    culprit: Culprit | None = None
    error: Finding | None = None
    has_skipped_wrapper: bool = False
    answer: Any = None
    """What the plan's `stop` gave."""
    sizes: Point = field(default_factory=dict)
    """All that it met, with its flags, as they were in this run."""
    calls: Mapping[CallKey, SeenCall] = field(default_factory=dict)
    returned: Mapping[str, int] = field(default_factory=dict)
    """The length of each tuple or list that a call gave."""
    backward_sites: frozenset[str] = frozenset()
    launches: frozenset[object] = frozenset()
    """Their grids and scalars."""
    usual: Mapping[Lines, Usual] = field(default_factory=dict)
    failed: tuple[Failed, ...] = ()
    epsilon: float = 0.0
    """Of the wrappers' tensors."""
    has_computed_nan: bool = False
    has_left_poison: bool = False
    has_non_finite: bool = False
    """These three are of what the wrappers wrote."""
    compared_only_finite: bool = True
    draws: tuple[Draw, ...] = ()
    unread: Mapping[int, np.ndarray[Any, Any]] = field(default_factory=dict)
    tiles: tuple[int, ...] = ()
    constants: frozenset[int] = frozenset()
    configs: int = 1
    may_depend_on_order: bool = False

    def has_the_inputs_of(self, other: "Observation") -> bool:
        """But for the values in their tensors."""
        same = (key in other.calls and it.signature == other.calls[key].signature for key, it in self.calls.items())
        return bool(self.launches) and self.launches <= other.launches and all(same)

    @property
    def totals(self) -> list[int]:
        return [tensor.total for call in self.calls.values() for tensor in call.signature.tensors.values()]

    @property
    def has_empty_input(self) -> bool:
        return any(0 in tensor.shape for call in self.calls.values() for tensor in call.signature.tensors.values())
