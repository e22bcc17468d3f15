"""What `tracer` records of a test: its calls of Python functions, and the events of each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from irguard.card.extended.activity import Event, TensorView


@dataclass(eq=False)
class Invocation:
    """One call of a Python function of the project's, or of a package that irguard does not know."""

    parent: "Invocation | None"
    code: CodeType
    is_test_code: bool
    """Its file is a test, a conftest.py, or lies in a folder of tests."""
    arguments: Mapping[str, TensorView] = field(default_factory=dict)
    """By a path such as `2` or `1.weight`, which counts only the arguments that hold a tensor."""
    functions: tuple[CodeType | None, ...] = ()
    """Of each argument that can be called, but `self`."""
    first_number: int = 0
    """Memory from before the call has a lower number."""
    called_at: int = 0
    """The place in its caller's bytecode."""
    is_test: bool = False
    """It is the test or a fixture, or it calls one."""
    autograd_function: type | None = None
    """The class, if autograd called it, as `forward` or `backward`."""
    launches: bool = False
    """It leads to a launch: by its own calls, in a thread, or in the other half of its autograd function."""

    def lineage(self) -> Iterator["Invocation"]:
        """Itself, and then its callers."""
        call: Invocation | None = self
        while call is not None:
            yield call
            call = call.parent


@dataclass(frozen=True)
class Finished:
    values: Mapping[str, TensorView | complex]
    """What it returned, by path. An array that is no tensor's has the sum of its magnitudes."""
    left: Mapping[str, TensorView]
    """The tensors that its arguments hold now and did not before, as in an attribute of `self`."""
    has_numbers: bool
    """It returned more than tensors, and so perhaps what it read."""


@dataclass(frozen=True)
class EnteredAutograd:
    needs_gradient: tuple[bool, ...]
    """For each tensor argument."""


@dataclass(frozen=True)
class Asserted:
    """It has come to an assertion."""


@dataclass(frozen=True)
class Refuted:
    """An assertion has failed. The test may catch that."""


Place = tuple[Invocation, int]
"""A call, and the line that it is at."""


@dataclass(frozen=True)
class TracedEvent:
    event: Event | Finished | EnteredAutograd | Asserted | Refuted
    call: Invocation | None
    """The innermost."""
    assertion: Place | None = None
    """The innermost that is under way, for all but a launch and a torch operation."""
    is_discarded: bool = False
    """It is a `Read` whose value is only printed, or not used at all."""


@dataclass
class CallTrace:
    steps: list[TracedEvent] = field(default_factory=list)
    is_threaded: bool = False
    """Another thread launched, so the order is one of many."""
    test_files: set[str] = field(default_factory=set)
    """Those whose code ran."""


class TraceListener:
    """Is told of each call and step at once, while the tensors still hold what they held then."""

    def on_enter(self, call: Invocation, arguments: Mapping[str, Any]) -> None:
        pass

    def on_step(self, step: TracedEvent) -> None:
        pass
