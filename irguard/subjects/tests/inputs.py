"""What each of a test's wrappers starts from, so that old and new can be compared although the test has changed."""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from irguard.card.extended.activity import Computed, Launched, Memory, Read, Replayed, TensorView
from irguard.card.operators import traits_of
from irguard.card.tape import words
from irguard.model.seen import CallInputs
from irguard.subjects.tests.call_trace import Finished, Invocation, TracedEvent, TraceListener
from irguard.subjects.tests.leaves import plain_values
from irguard.subjects.tests.wrappers import WrapperCall, used_by
from irguard.subjects.tests.writes import bytes_in, whole

_CONSTANT = re.compile(r"(\w+)=([^,;]+)")


@dataclass
class _Start:
    tensors: dict[str, str]
    scalars: dict[str, str]
    others: dict[Memory, str] = field(default_factory=dict)
    """Older memory that is no argument, such as what autograd saved, as it was when the call first used it."""


class Inputs(TraceListener):
    """Which calls are wrappers shows only when the test has ended, so it keeps the inputs of every call."""

    def __init__(self) -> None:
        self._of_calls: dict[Invocation, _Start] = {}
        self._of_launches: dict[int, _Start] = {}
        """By the identity of the step."""
        self._digests: dict[Memory, dict[TensorView, str]] = {}

    def on_enter(self, call: Invocation, arguments: Mapping[str, Any]) -> None:
        if not call.is_test:
            tensors = {f"argument {path}": self._digest(view) for path, view in call.arguments.items()}
            scalars = {f"`{name}{path}`": it for name, value in arguments.items() for path, it in plain_values(value)}
            self._of_calls[call] = _Start(tensors, scalars)

    def on_step(self, step: TracedEvent) -> None:
        event = step.event
        if isinstance(event, Computed):
            for view in event.written:
                self._digests.pop(view.memory, None)
        if step.call is not None and not isinstance(event, Finished):
            self._note_uses(step.call, step)
        if isinstance(event, Launched) and (step.call is None or step.call.is_test or step.call.is_test_code):
            self._of_launches[id(step)] = self._of_launch(event)
        # Neither a kernel nor NumPy says what it writes.
        if isinstance(event, Launched | Replayed | Read):
            self._digests.clear()

    def of(self, calls: Sequence[WrapperCall]) -> Iterator[CallInputs | None]:
        """None for a graph that the test replays itself."""
        last_user: dict[Memory, int] = {}
        autograd_users: dict[type | None, list[int]] = {}
        for number, each in enumerate(calls):
            start = self._of_calls.get(each.call) if each.call else self._of_launches.get(id(each.steps[0]))
            inner = {call for step in each.steps if step.call for call in step.call.lineage()}
            if start is None:
                yield None
            else:
                follows = {last_user[memory] for memory in start.others if memory in last_user}
                if not follows and each.call and each.call.autograd_function:
                    # A backward that saved no tensor may still have saved numbers.
                    follows = set(autograd_users.get(each.call.autograd_function, ()))
                others = sorted(it for memory, it in start.others.items() if memory not in last_user and it)
                tensors = start.tensors | ({"a tensor that is no argument": " ".join(others)} if others else {})
                yield CallInputs(_names(each), tensors, start.scalars, frozenset(follows))
            arguments = [view.memory for view in each.call.arguments.values()] if each.call else []
            last_user |= dict.fromkeys([*arguments, *(it for step in each.steps for it in used_by(step))], number)
            for function in {call.autograd_function for call in inner}:
                autograd_users.setdefault(function, []).append(number)

    def _note_uses(self, innermost: Invocation, step: TracedEvent) -> None:
        event, used = step.event, used_by(step)
        for call in innermost.lineage():
            if (start := self._of_calls.get(call)) is None:
                continue
            arguments = {view.memory for view in call.arguments.values()}
            for memory in used:
                if memory.number < call.first_number and memory not in arguments and memory not in start.others:
                    # A table that the project computed from constants is part of its code.
                    start.others[memory] = "" if memory.is_fixed else self._digest(whole(memory))
            if isinstance(event, Computed) and traits_of(event.op).is_random:
                start.tensors.setdefault("the random numbers that it draws", self._digest(event.written[0]))

    def _of_launch(self, launched: Launched) -> _Start:
        call, start = launched.call, _Start({}, {})
        for index, arg in enumerate(call.args):
            views = [launched.pointers[word] for word in words(arg) if word in launched.pointers]
            for view in views:
                start.tensors[f"tensor {len(start.tensors) + 1}"] = f"{view.byte} {self._digest(whole(view.memory))}"
            if not views and index not in call.stream_args:
                start.scalars[f"argument {index}"] = str(int.from_bytes(arg, "little"))
        start.scalars |= {f"`{name}`": value for name, value in _CONSTANT.findall(call.program.specialization)}
        return start

    def _digest(self, view: TensorView) -> str:
        known = {} if view.memory.is_shared else self._digests.setdefault(view.memory, {})
        if view not in known:
            is_expanded = math.prod(view.shape) * view.dtype.itemsize > view.memory.size
            data = hashlib.sha256(bytes_in(whole(view.memory) if is_expanded else view)).hexdigest()
            strides = [stride for size, stride in zip(view.shape, view.strides, strict=True) if size > 1]
            known[view] = f"{view.dtype} {view.shape} {strides} {data}"
        return known[view]


def _names(wrapper: WrapperCall) -> frozenset[str]:
    names = set()
    for step in wrapper.steps:
        if isinstance(step.event, Launched):
            names.add(step.event.call.program.name)
            if wrapper.call and step.call:
                callers = list(step.call.lineage())
                names |= {call.code.co_name for call in callers[: callers.index(wrapper.call) + 1]}
    return frozenset(names or [wrapper.call.code.co_name if wrapper.call else ""])
