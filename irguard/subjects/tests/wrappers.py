"""Tells a test's wrappers from its own set-up, reference and assertions.

A wrapper is a call that leads to a launch, other than the test's own code around it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from irguard.card.extended.activity import Computed, Launched, Memory, Read, Replayed, TensorView
from irguard.card.operators import traits_of
from irguard.model.grouping import group_by_key
from irguard.subjects.tests.call_trace import Asserted, CallTrace, Finished, Invocation, TracedEvent

_NAMED_AS_A_CHECK = re.compile(r"check|test|assert|verify|compare|validate")
_COPIES = ("aten::clone", "aten::copy_")


@dataclass(frozen=True)
class WrapperCall:
    call: Invocation | None
    """None for a launch that the test makes itself."""
    steps: tuple[TracedEvent, ...]
    timer: Invocation | None = None
    """The benchmark around it, if any, which may repeat it for as long as a clock says."""


class Wrappers:
    def __init__(self, trace: CallTrace) -> None:
        self._trace = trace
        self._launchers: dict[Invocation | None, Invocation | None] = {None: None}
        self._judging = set(self._judges())
        self._own_steps = group_by_key((self._launcher(step.call), step) for step in trace.steps)
        """Each launcher's, without those of the launchers that it calls."""

    @property
    def asserts_on_results(self) -> bool:
        """A shipped wrapper's own assertions say that its input is valid, and not that its output is right."""
        return any(map(_may_judge, self._judging))

    def calls(self) -> list[WrapperCall]:
        """In order, each with only the steps that are pinned."""
        groups: dict[object, tuple[Invocation | None, list[TracedEvent]]] = {}
        outermost: dict[Invocation | None, Invocation | None] = {None: None}
        last_use: dict[Memory, object] = {}
        for number, step in enumerate(self._trace.steps):
            if (launcher := self._launcher(step.call)) not in outermost and launcher is not None:
                callers = takewhile(lambda call: not self._is_tests_own(call), launcher.lineage())
                outermost[launcher] = [None, *callers][-1]
            wrapper = outermost[launcher]
            last_use.update(dict.fromkeys(used_by(step), wrapper))
            if wrapper is not None or isinstance(step.event, Launched | Replayed):
                groups.setdefault(wrapper or number, (wrapper, []))[1].append(step)
        found = []
        for wrapper, steps in groups.values():
            if wrapper and wrapper.is_test_code and not any(isinstance(it.event, Launched | Replayed) for it in steps):
                continue  # it only calls more of the test's own code
            around = (wrapper.parent if wrapper else steps[0].call) or Invocation(None, "", True)
            timer = next((call for call in around.lineage() if call.reads_clock), None)
            if wrapper is not None:
                used_later = {memory for step in steps for memory in _written_by(step) if last_use[memory] != wrapper}
                steps = self._without_checks(wrapper, self._without_reference(wrapper, steps), used_later)
            found.append(WrapperCall(wrapper, tuple(steps), timer))
        return found

    def _launcher(self, call: Invocation | None) -> Invocation | None:
        """The innermost call, from this one outwards, that leads to a launch."""
        if call is not None and call not in self._launchers:
            launching = (it for it in call.lineage() if it.launches or (it.uses_threads and self._trace.is_threaded))
            self._launchers[call] = next(launching, None)
        return self._launchers[call]

    def _judges(self) -> Iterator[Invocation | None]:
        """The launchers that come to an assertion after they have read a result."""
        informed: set[Invocation | None] = set()
        for step in self._trace.steps:
            event, launcher = step.event, self._launcher(step.call)
            if isinstance(event, Read) and any(view.holds_results for view in event.operands):
                informed.add(launcher)
                if step.asserted_in is not None and self._launcher(step.asserted_in) is launcher:
                    yield launcher
            elif isinstance(event, Asserted) and launcher in informed:
                yield launcher
            elif step.call is not None and launcher in informed and _returns_more_than_tensors(step):
                # That may be what it read, and its caller may be in the middle of an assertion.
                informed.add(caller := self._launcher(step.call.parent))
                if step.asserted_in is not None:
                    yield caller

    def _is_tests_own(self, call: Invocation) -> bool:
        if call.is_test:
            return True
        steps = self._own_steps.get(call, [])
        launches_itself = any(isinstance(step.event, Launched) for step in steps)
        if call.may_be_benchmark and not launches_itself and not any(_computes_with(call, step) for step in steps):
            return True
        returned = [value for step in steps if isinstance(step.event, Finished) for value in step.event.values]
        judges = call in self._judging and not any(isinstance(value, TensorView) for value in returned)
        makes_inputs = not call.arguments and (not launches_itself or any(map(_is_random, steps)))
        return call.is_test_code and (judges or makes_inputs)

    def _without_reference(self, wrapper: Invocation, steps: Sequence[TracedEvent]) -> list[TracedEvent]:
        """Test code that only calls other wrappers may compute a reference too, which is connected with no launch."""
        launches = [step for step in steps if isinstance(step.event, Launched)]
        if not wrapper.is_test_code or any(step.call and step.call.is_test_code for step in launches):
            return list(steps)
        fed: set[Memory] = set()
        kept = []
        for step in reversed(steps):
            launcher, event = self._launcher(step.call), step.event
            if launcher is None or not launcher.is_test_code or any(it in fed for it in _written_by(step)):
                fed.update(used_by(step))
            elif isinstance(event, Finished):
                values = tuple(it for it in event.values if isinstance(it, TensorView) and it.holds_results)
                step = TracedEvent(Finished(values, event.left), step.call)
            elif not isinstance(event, Computed) or not any(view.holds_results for view in event.written):
                continue
            kept.append(step)
        return kept[::-1]

    def _without_checks(
        self, wrapper: Invocation, steps: Sequence[TracedEvent], needed: set[Memory]
    ) -> list[TracedEvent]:
        """Leaves out the assertions, and the operations whose results go only to them."""
        checked: set[Memory] = set()
        kept = []
        for step in reversed(steps):
            event, written = step.event, _written_by(step)
            is_local = all(memory.number > wrapper.first_number and memory not in needed for memory in written)
            if isinstance(event, Read):
                is_check = step.asserted_in is not None and self._launcher(step.asserted_in) is self._launcher(
                    step.call
                )
            else:
                is_check = isinstance(event, Asserted) or (is_local and not checked.isdisjoint(written))
            (checked if is_check else needed).update(used_by(step))
            if not is_check and (not isinstance(event, Finished) or _is_seen_by_the_test(step.call, wrapper)):
                kept.append(step)
        return kept[::-1]


def _may_judge(call: Invocation | None) -> bool:
    return call is None or call.is_test or call.is_test_code or _NAMED_AS_A_CHECK.search(call.name) is not None


def _is_seen_by_the_test(call: Invocation | None, wrapper: Invocation) -> bool:
    """What a wrapper's own helpers return is its own affair."""
    return call is wrapper or (call is not None and _may_judge(call.parent) and not _may_judge(call))


def _returns_more_than_tensors(step: TracedEvent) -> bool:
    """With no values, it returned something else, such as an array."""
    if not isinstance(step.event, Finished):
        return False
    return not step.event.values or not all(isinstance(value, TensorView | None) for value in step.event.values)


def _computes_with(call: Invocation, step: TracedEvent) -> bool:
    """A benchmark may copy the call's arguments, but does nothing else with them, or with results."""
    if not isinstance(event := step.event, Computed) or traits_of(event.op).name.startswith(_COPIES):
        return False
    arguments = {view.memory for view in call.arguments}
    return any(view.holds_results or view.memory in arguments for view in event.operands)


def _is_random(step: TracedEvent) -> bool:
    return isinstance(step.event, Computed) and traits_of(step.event.op).is_random


def _written_by(step: TracedEvent) -> list[Memory]:
    return [view.memory for view in step.event.written] if isinstance(step.event, Computed) else []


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
        views = (*event.values, *event.left)
    memories = [view.memory for view in views if isinstance(view, TensorView)]
    return memories + [pointer.memory for memory in memories for pointer in memory.pointers]
