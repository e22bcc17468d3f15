"""Follows a test's calls of Python functions, and files each event of its activity under the call that made it."""

import contextlib
import dis
import functools
import inspect
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import torch

from irguard.card.extended.activity import Activity, Event, Launched, Read, Replayed, TensorView
from irguard.card.patching import patched
from irguard.frontends import session
from irguard.isolation import blame
from irguard.model import Call
from irguard.subjects.tests import assertions

_TEST_PATH = re.compile(r"(^|/)(\w+_)?tests?/|(^|/)(conftest|test_[^/]*|[^/]*_test)\.py$")
_CLOCKS = frozenset(
    name + unit
    for name in ("time", "perf_counter", "monotonic", "process_time", "elapsed_time")
    for unit in ("", "_ns")
)
_HANDING_OVER = {it.__code__.co_filename: it.__code__ for it in (threading.Thread.start, ThreadPoolExecutor.submit)}
_FUNCTIONS = (FunctionType, MethodType, functools.partial)
_PLAIN = (int, float, bool, type(None))
_MOST_OBJECTS = 256
"""That are searched for the tensors in one call's arguments. The others are known by their origin or their age."""


class TracerReplaced(Exception):
    pass


@dataclass(eq=False)
class Invocation:
    """One call of a Python function of the project's, or of a package that irguard does not know."""

    parent: "Invocation | None"
    name: str
    is_test_code: bool
    """Its file is a test, a conftest.py, or lies in a folder of tests."""
    arguments: tuple[TensorView, ...] = ()
    first_number: int = 0
    """Memory from before the call has a lower number."""
    is_test: bool = False
    """It is the test or a fixture, or it calls one."""
    reads_clock: bool = False
    may_be_benchmark: bool = False
    """It reads a clock, and is given a function."""
    launches: bool = False
    """So does every call around one that does."""
    uses_threads: bool = False

    def lineage(self) -> Iterator["Invocation"]:
        """Itself, and then its callers."""
        call: Invocation | None = self
        while call is not None:
            yield call
            call = call.parent


@dataclass(frozen=True)
class Finished:
    values: tuple[TensorView | int | float | None, ...]
    left: tuple[TensorView, ...]
    """The tensors that its arguments hold now and did not before, as in an attribute of `self`."""


@dataclass(frozen=True)
class Asserted:
    pass


@dataclass(frozen=True)
class TracedEvent:
    event: Event | Finished | Asserted
    call: Invocation | None
    """The innermost."""
    asserted_in: Invocation | None = None
    """For a `Read` or a return: the innermost call that is in the middle of an assertion."""


@dataclass
class CallTrace:
    steps: list[TracedEvent] = field(default_factory=list)
    is_threaded: bool = False
    """Another thread launched, so the order is one of many."""


class _Thread(threading.local):
    def __init__(self) -> None:
        self.calls: list[tuple[FrameType, Invocation, list[Any]]] = []
        """The open ones, with their arguments."""


class Tracer:
    def __init__(self, activity: Activity, root: Path, test_file: str | None) -> None:
        self._activity = activity
        self._root, self._test_file = root, test_file and os.path.abspath(root / test_file)
        self._thread = _Thread()
        self._trace = CallTrace()
        self._on_step: Callable[[TracedEvent], None] = lambda step: None
        self._is_test_code = functools.cache(self._classify)
        activity.has_origin = self._is_outside_test_code

    @contextlib.contextmanager
    def tracing(self, on_step: Callable[[TracedEvent], None] = lambda step: None) -> Iterator[CallTrace]:
        self._trace, self._on_step = CallTrace(), on_step
        outer, outer_on_event = sys.gettrace(), self._activity.on_event
        self._activity.on_event = self._on_event
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            with patched(session.current(), on_call=functools.partial(_untraced, session.current().on_call)):
                yield self._trace
        finally:
            is_whole = sys.gettrace() == self._on_call
            sys.settrace(outer)
            threading.settrace(None)
            self._activity.on_event = outer_on_event
            self._thread.calls.clear()
        if not is_whole:
            raise TracerReplaced("the test replaced Python's trace function, by which irguard finds its wrappers")

    def _classify(self, file: str) -> bool | None:
        """None for a library."""
        if blame.is_library(file, blame.libraries):
            return None
        path = os.path.abspath(file)
        is_ours = Path(path).is_relative_to(self._root) and "/site-packages/" not in path
        return path == self._test_file or (is_ours and _TEST_PATH.search(os.path.relpath(path, self._root)) is not None)

    def _is_outside_test_code(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame is not None and self._is_test_code(frame.f_code.co_filename) is None:
            frame = frame.f_back
        return frame is not None and not self._is_test_code(frame.f_code.co_filename)

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        code, calls = frame.f_code, self._thread.calls
        is_test_code = self._is_test_code(code.co_filename)
        if is_test_code is None:
            if calls and _HANDING_OVER.get(code.co_filename) is code:
                for call in calls[-1][1].lineage():
                    call.uses_threads = True
            if not code.co_name.startswith("do_bench"):
                return None
        values = _arguments(frame)
        call = Invocation(calls[-1][1] if calls else None, code.co_name, bool(is_test_code), self._views(values))
        call.first_number = self._activity.next_number()
        call.reads_clock = not _CLOCKS.isdisjoint(code.co_names)
        call.may_be_benchmark = call.reads_clock and any(type(value) in _FUNCTIONS for value in values)
        is_first = call.parent is None and threading.current_thread() is threading.main_thread()
        if is_first or (is_test_code and code.co_name.startswith("test")):
            for each in call.lineage():
                each.is_test = True
        calls.append((frame, call, values))
        frame.f_trace_lines = bool(assertions.lines_of(code.co_filename))
        return self._in_call

    def _in_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        calls, steps = self._thread.calls, self._trace.steps
        if not calls or calls[-1][0] is not frame:
            return None  # a generator that outlived the test
        _, call, values = calls[-1]
        if event == "line" and frame.f_lineno in assertions.lines_of(frame.f_code.co_filename):
            if steps and steps[-1] != (step := TracedEvent(Asserted(), call)):
                self._add(step)
        elif event == "return":
            calls.pop()
            has_raised = arg is None and not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN")
            if (call.launches or call.uses_threads) and not call.is_test and not has_raised:
                returned = (self._activity.view(it) if isinstance(it, torch.Tensor) else it for it in _leaves([arg]))
                left = tuple(view for view in self._views(values) if view not in call.arguments)
                self._add(TracedEvent(Finished(tuple(returned), left), call, self._asserting_call(frame.f_back)))
        return self._in_call

    def _on_event(self, event: Event) -> None:
        call = self._thread.calls[-1][1] if self._thread.calls else None
        if isinstance(event, Launched | Replayed):
            self._trace.is_threaded |= threading.current_thread() is not threading.main_thread()
            for each in call.lineage() if call else ():
                each.launches = True
        self._add(TracedEvent(event, call, self._asserting_call(sys._getframe()) if isinstance(event, Read) else None))

    def _add(self, step: TracedEvent) -> None:
        self._trace.steps.append(step)
        self._on_step(step)

    def _asserting_call(self, frame: FrameType | None) -> Invocation | None:
        for own_frame, call, _ in self._thread.calls[::-1]:
            while frame is not None and frame is not own_frame.f_back:
                if not frame.f_code.co_filename.startswith(blame.libraries) and assertions.is_asserting(frame):
                    return call
                frame = frame.f_back
        return None

    def _views(self, values: Iterable[Any]) -> tuple[TensorView, ...]:
        tensors = (leaf for leaf in _leaves(values) if isinstance(leaf, torch.Tensor))
        return tuple(filter(None, map(self._activity.view, tensors)))


def _untraced(on_call: Callable[[Call], None], call: Call) -> None:
    """Tracing would slow the emulator down."""
    trace = sys.gettrace()
    sys.settrace(None)
    try:
        on_call(call)
    finally:
        sys.settrace(trace)


def _arguments(frame: FrameType) -> list[Any]:
    """In the order of the signature, with `*args` and `**kwargs` spread out, so that a decorator moves none."""
    names, rest, keywords, values = inspect.getargvalues(frame)
    given = [values.get(name) for name in names]
    more, named = values.get(rest or ""), values.get(keywords or "")
    return [*given, *(more if type(more) is tuple else ()), *(named.values() if type(named) is dict else ())]


def _leaves(values: Iterable[Any]) -> Iterator[Any]:
    """The tensors and numbers in each value in turn. Of an object's attributes, only the tensors."""
    for value in values:
        waiting, seen = [(value, False)], set()
        for each, is_attribute in waiting:
            kind = type(each)
            if issubclass(kind, torch.Tensor) or (kind in _PLAIN and not is_attribute):
                yield each
            elif kind not in _PLAIN and id(each) not in seen and len(waiting) < _MOST_OBJECTS:
                seen.add(id(each))
                members, are_attributes = _members(each)
                kept = (it for it in members if it is not None or not (is_attribute or are_attributes))
                waiting += (
                    (it, is_attribute or are_attributes) for it, _ in zip(kept, range(_MOST_OBJECTS), strict=False)
                )


def _members(value: Any) -> tuple[Iterable[Any], bool]:
    """It runs none of the project's code, as a lazy proxy would if it were asked for an attribute."""
    kind = type(value)
    if issubclass(kind, dict):
        return dict.values(value), False
    for sequence in (tuple, list):
        if issubclass(kind, sequence):
            return sequence.__iter__(value), False
    if not issubclass(kind, type | ModuleType):
        with contextlib.suppress(AttributeError):
            return object.__getattribute__(value, "__dict__").values(), True
    return (), False
