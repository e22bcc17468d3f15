"""Tells a test's wrappers from its own set-up, reference and assertions. docs/reference/goldens.md has the rules.

Each event belongs to its *launcher*: the innermost call around it that leads to a launch. A launcher is either the
test's own, or is part of a wrapper.
"""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from irguard.card.extended.activity import Computed, Launched, Memory, Read, Replayed, TensorView
from irguard.card.operators import traits_of
from irguard.model.grouping import group_by_key
from irguard.subjects.tests.call_trace import (
    Asserted,
    CallTrace,
    EnteredAutograd,
    Finished,
    Invocation,
    Place,
    Refuted,
    TracedEvent,
)

_NAMED_AS_A_CHECK = re.compile(r"_?(check|test|assert|verify|compare|validate)(_.*)?")
_CLOCKS = re.compile(r"(time|perf_counter|monotonic|process_time|elapsed_time)(_ns)?")


@dataclass(frozen=True)
class WrapperCall:
    call: Invocation | None
    """None for a launch that the test makes itself."""
    steps: tuple[TracedEvent, ...]
    timer: Invocation | None
    """The call around it that reads a clock, and so may repeat it any number of times."""


class Wrappers:
    def __init__(self, trace: CallTrace) -> None:
        self._steps = trace.steps
        self._launcher = functools.cache(_launcher_of)
        self._wrapper = functools.cache(self._wrapper_of)
        self._own_steps = group_by_key((self._launcher(step.call), step) for step in trace.steps)
        self._judges = self._find_judges()

    @property
    def asserts_on_results(self) -> bool:
        """A shipped wrapper's own assertions say that its input is valid, and not that its output is right."""
        return any(call is None or call.is_test or self._is_test_code(call) for call in self._judges)

    def calls(self) -> list[WrapperCall]:
        """In order, each with only the steps that are pinned."""
        found: list[tuple[Invocation | None, list[TracedEvent]]] = []
        steps_of: dict[Invocation, list[TracedEvent]] = {}
        last_user: dict[Memory, Invocation | None] = {}
        for step in self._steps:
            wrapper = self._wrapper(self._launcher(step.call))
            last_user.update(dict.fromkeys(used_by(step), wrapper))
            if wrapper is not None:
                if wrapper not in steps_of:
                    found.append((wrapper, steps_of.setdefault(wrapper, [])))
                steps_of[wrapper].append(step)
            elif isinstance(step.event, Launched | Replayed):
                found.append((None, [step]))
        calls = []
        for wrapper, steps in found:
            if wrapper is not None and wrapper.is_test_code and not any(map(_is_a_wrappers, steps)):
                continue  # it only calls more of the test's own code
            caller = wrapper.parent if wrapper else steps[0].call
            timer = next(filter(reads_clock, caller.lineage()), None) if caller else None
            if wrapper is not None:
                used_later = {memory for step in steps for memory in _written_by(step) if last_user[memory] != wrapper}
                steps = self._without_checks(wrapper, steps, used_later)
            calls.append(WrapperCall(wrapper, tuple(steps), timer))
        return calls

    def _wrapper_of(self, launcher: Invocation | None) -> Invocation | None:
        """The outermost call around it, short of the test's own code."""
        if launcher is None or self._is_tests_own(launcher):
            return None
        return self._wrapper(launcher.parent) or launcher

    def _is_test_code(self, call: Invocation) -> bool:
        is_check = call in self._judges and _NAMED_AS_A_CHECK.fullmatch(call.code.co_name) is not None
        return call.is_test_code or is_check

    def _is_tests_own(self, call: Invocation) -> bool:
        if call.is_test or self._is_benchmark(call):
            return True
        if not self._is_test_code(call) or call.autograd_function is not None:
            return False
        events = [step.event for step in self._own_steps.get(call, ())]
        makes_inputs = any(isinstance(event, Computed) and traits_of(event.op).is_random for event in events)
        if any(isinstance(event, Launched) for event in events):
            return not call.arguments and (makes_inputs or call in self._judges)
        returned = [value for event in events if isinstance(event, Finished) for value in event.values.values()]
        returns_results = all(isinstance(value, TensorView) and value.holds_results for value in returned)
        is_plain = bool(call.arguments) and returns_results and not call.functions
        return not is_plain or makes_inputs or call in self._judges

    def _is_benchmark(self, call: Invocation) -> bool:
        """It reads a clock, and launches only through a function that it is given."""
        if not call.functions or not reads_clock(call):
            return False
        launchers = {self._launcher(step.call) for step in self._steps if isinstance(step.event, Launched)}
        callees = {each for it in launchers if it for each in it.lineage() if each.parent is call}
        return call not in launchers and all(each.code in call.functions for each in callees)

    def _find_judges(self) -> set[Invocation | None]:
        """The launchers that read a result, and then came to an assertion that held."""
        informed: set[Invocation | None] = set()
        held: dict[Place, Invocation | None] = {}
        for step in self._steps:
            event, launcher = step.event, self._launcher(step.call)
            if isinstance(event, Refuted) and step.assertion is not None:
                held.pop(step.assertion, None)
                continue
            if isinstance(event, Read) and not step.is_discarded and any(it.holds_results for it in event.operands):
                informed.add(launcher)
            elif isinstance(event, Finished) and step.call and launcher in informed and event.has_numbers:
                informed.add(launcher := self._launcher(step.call.parent))  # they may be what it read
            elif not isinstance(event, Asserted):
                continue
            if launcher in informed and step.assertion is not None and self._launcher(step.assertion[0]) is launcher:
                held[step.assertion] = launcher
        return set(held.values())

    def _without_checks(
        self, wrapper: Invocation, steps: Sequence[TracedEvent], needed: set[Memory]
    ) -> list[TracedEvent]:
        """Leaves out the assertions, and the operations whose results go only to them."""
        checked: set[Memory] = set()
        kept = []
        for step in reversed(steps):
            event, written = step.event, _written_by(step)
            if isinstance(event, Read):
                is_own = step.assertion is not None and self._launcher(step.assertion[0]) is self._launcher(step.call)
                is_check = is_own or step.is_discarded
            else:
                is_local = all(memory.number > wrapper.first_number and memory not in needed for memory in written)
                is_check = isinstance(event, Asserted | Refuted) or (is_local and not checked.isdisjoint(written))
            (checked if is_check else needed).update(used_by(step))
            # What the wrapper's helpers return is its own affair, and which inputs need gradients is the test's.
            is_inner_result = isinstance(event, Finished) and step.call is not wrapper
            is_set_up = isinstance(event, EnteredAutograd) and step.call is wrapper
            if not (is_check or is_inner_result or is_set_up):
                kept.append(step)
        return kept[::-1]


def reads_clock(call: Invocation) -> bool:
    return any(map(_CLOCKS.fullmatch, call.code.co_names))


def used_by(step: TracedEvent) -> list[Memory]:
    event = step.event
    views: Iterable[object] = ()
    if isinstance(event, Computed):
        views = (*event.operands, *event.written)
    elif isinstance(event, Read):
        views = event.operands
    elif isinstance(event, Launched):
        views = event.pointers.values()
    elif isinstance(event, Finished):
        views = (*event.values.values(), *event.left.values())
    memories = [view.memory for view in views if isinstance(view, TensorView)]
    return memories + [pointer.memory for memory in memories for pointer in memory.pointers]


def _launcher_of(call: Invocation | None) -> Invocation | None:
    return next((each for each in call.lineage() if each.launches), None) if call else None


def _is_a_wrappers(step: TracedEvent) -> bool:
    return isinstance(step.event, Launched | Replayed | EnteredAutograd)


def _written_by(step: TracedEvent) -> list[Memory]:
    return [view.memory for view in step.event.written] if isinstance(step.event, Computed) else []
