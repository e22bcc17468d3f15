"""Follows a test's calls of Python functions, and files each event of its activity under the call that made it."""

import contextlib
import dis
import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np
import torch

from irguard.card.extended.activity import Activity, Event, Launched, Read, Replayed, TensorView, autograd_function_of
from irguard.card.patching import patched
from irguard.frontends import session
from irguard.isolation import blame
from irguard.subjects.tests import assertions
from irguard.subjects.tests.call_trace import (
    Asserted,
    CallTrace,
    EnteredAutograd,
    Finished,
    Invocation,
    Place,
    Refuted,
    TracedEvent,
    TraceListener,
)
from irguard.subjects.tests.leaves import arguments_of, leaves
from irguard.subjects.tests.own_code import is_test_code

_STARTING_THREADS = {it.__code__.co_filename: it.__code__ for it in (threading.Thread.start, ThreadPoolExecutor.submit)}


class TracerReplaced(Exception):
    pass


@dataclass
class _OpenCall:
    frame: FrameType
    call: Invocation
    holders: dict[int, Callable[[], Any]]
    """Gives each argument that can hold a tensor, by its position. A tensor itself is not kept alive."""
    arrays: list[Any]
    may_launch: bool = False
    """Whether it does will show only when the test has ended."""


class _Thread(threading.local):
    def __init__(self) -> None:
        self.calls: list[_OpenCall] = []
        self.imports = 0
        """How many are under way. What they call is not followed, since a large package would take seconds."""


class Tracer:
    def __init__(self, activity: Activity, root: Path) -> None:
        self.test_file: str | None = None
        self._activity = activity
        self._thread = _Thread()
        self._is_test_code = functools.cache(
            lambda file: is_test_code(file, root, self.test_file and os.path.abspath(root / self.test_file))
        )
        self._start(())
        activity.has_origin, activity.given_arrays = self._is_outside_test_code, self._given_arrays

    @contextlib.contextmanager
    def tracing(self, listeners: Sequence[TraceListener] = ()) -> Iterator[CallTrace]:
        self._start(listeners)
        outer, on_call = sys.gettrace(), _untraced()(session.current().on_call)
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            with (
                patched(session.current(), on_call=on_call, untraced=_untraced),
                patched(self._activity, on_event=self._on_event),
            ):
                yield self._trace
        finally:
            is_whole = sys.gettrace() == self._on_call
            sys.settrace(outer)
            threading.settrace(None)
            self._thread.calls.clear()
        if not is_whole:
            raise TracerReplaced("the test replaced Python's trace function, by which irguard finds its wrappers")
        launching = {call.autograd_function for call in self._autograd_calls if call.launches}
        halves = (call for call in self._autograd_calls if call.autograd_function in launching)
        for call in (*halves, *(self._thread_starters if self._trace.is_threaded else ())):
            _note_launch(call)

    def _start(self, listeners: Sequence[TraceListener]) -> None:
        self._trace, self._listeners = CallTrace(), listeners
        self._autograd_calls: list[Invocation] = []
        self._thread_starters: list[Invocation] = []
        self._has_read = False

    def _is_outside_test_code(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame is not None and self._is_test_code(frame.f_code.co_filename) is None:
            frame = frame.f_back
        return frame is not None and not self._is_test_code(frame.f_code.co_filename)

    def _given_arrays(self) -> list[Any]:
        return next((each.arrays for each in self._thread.calls if not each.call.is_test), [])

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        code, thread = frame.f_code, self._thread
        if thread.imports:
            return None
        if code.co_name == "<module>":
            thread.imports, frame.f_trace_lines = 1, False
            return self._in_import
        is_test_code = self._is_test_code(code.co_filename)
        if is_test_code is None and thread.calls and _STARTING_THREADS.get(code.co_filename) is code:
            self._defer(self._thread_starters)
        if is_test_code is None and not code.co_name.startswith("do_bench"):
            return None
        self._enter(frame, bool(is_test_code))
        return self._in_call

    def _in_import(self, frame: FrameType, event: str, arg: Any) -> Any:
        self._thread.imports = int(event != "return")
        return self._in_import

    def _enter(self, frame: FrameType, is_test_code: bool) -> None:
        calls, code, arguments = self._thread.calls, frame.f_code, arguments_of(frame)
        values = list(arguments.values())
        if is_test_code:
            self._trace.test_files.add(code.co_filename)
        found = [(value, list(leaves(value))) for value in values]
        # Only arguments with tensors are numbered, so that a new number or flag moves none. `self` may get one later.
        with_tensors = [(value, pairs) for value, pairs in found if pairs]
        holders = {place: _holder(value) for place, (value, _) in enumerate(with_tensors, 1)}
        if found and not found[0][1]:
            holders[0] = _holder(values[0])
        paths = [(f"{place}{path}", leaf) for place, (_, pairs) in enumerate(with_tensors, 1) for path, leaf in pairs]
        call = Invocation(calls[-1].call if calls else None, code, is_test_code, self._views(paths))
        call.called_at = calls[-1].frame.f_lasti if calls else 0
        call.first_number = self._activity.next_number()
        call.functions = tuple(map(_code_of, filter(callable, values[code.co_varnames[:1] == ("self",) :])))
        call.autograd_function = autograd_function_of(frame, calls[-1].frame if calls else None)
        is_first = call.parent is None and threading.current_thread() is threading.main_thread()
        if is_first or (is_test_code and code.co_name.startswith("test")):
            for each in call.lineage():
                each.is_test = True
        calls.append(_OpenCall(frame, call, holders, [leaf for _, leaf in paths if isinstance(leaf, np.ndarray)]))
        for listener in self._listeners:
            listener.on_enter(call, arguments)
        if call.autograd_function is not None:
            self._defer(self._autograd_calls)
            needs = tuple(leaf.requires_grad for path, leaf in paths if path.isdigit() and torch.is_tensor(leaf))
            self._add(TracedEvent(EnteredAutograd(needs), call))

    def _defer(self, candidates: list[Invocation]) -> None:
        candidates.append(self._thread.calls[-1].call)
        for each in self._thread.calls:
            each.may_launch = True

    def _in_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        calls = self._thread.calls
        if not calls or calls[-1].frame is not frame:
            return None  # a generator that outlived the test
        call, line = calls[-1].call, frame.f_lineno
        if event == "line":
            if call.arguments:
                frame.f_locals  # noqa: B018 (renews the copy that Python made, which would keep old arguments alive)
            if self._has_read and line in assertions.lines_of(frame.f_code.co_filename).asserting:
                self._add(TracedEvent(Asserted(), call, (call, line)))
        elif event == "exception" and issubclass(arg[0], AssertionError):
            self._add(TracedEvent(Refuted(), call, (call, line)))
        elif event == "return":
            ended = calls.pop()
            has_raised = arg is None and not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN")
            if (call.launches or ended.may_launch) and not call.is_test and not has_raised:
                self._add(TracedEvent(self._finished(ended, arg), call, self._assertion_at(frame.f_back)))
        return self._in_call

    def _finished(self, ended: _OpenCall, result: Any) -> Finished:
        values: dict[str, TensorView | complex] = {}
        found = list(leaves(result, with_numbers=True))
        for path, leaf in found:
            if isinstance(leaf, np.ndarray) and isinstance(leaf.base, torch.Tensor):
                leaf = leaf.base
            if isinstance(leaf, torch.Tensor):
                values |= self._views([(path, leaf)])
            elif isinstance(leaf, np.ndarray):
                values[path] = float(np.abs(leaf).sum()) if leaf.dtype.kind in "biufc" else leaf.size
            else:
                values[path] = leaf.item() if isinstance(leaf, np.number) else leaf
        held = ((f"{place}{path}", leaf) for place, get in ended.holders.items() for path, leaf in leaves(get()))
        before = ended.call.arguments
        left = {path: view for path, view in self._views(held).items() if before.get(path) != view}
        return Finished(values, left, has_numbers=not all(isinstance(leaf, torch.Tensor) for _, leaf in found))

    def _on_event(self, event: Event) -> None:
        calls = self._thread.calls
        call = calls[-1].call if calls else None
        if isinstance(event, Launched | Replayed):
            self._trace.is_threaded |= threading.current_thread() is not threading.main_thread()
            _note_launch(call)
        if isinstance(event, Read) and calls:
            self._has_read |= any(view.holds_results for view in event.operands)
            frame = calls[-1].frame
            is_discarded = frame.f_lineno in assertions.lines_of(frame.f_code.co_filename).discarding
            self._add(TracedEvent(event, call, self._assertion_at(sys._getframe()), is_discarded))
        else:
            self._add(TracedEvent(event, call))

    def _add(self, step: TracedEvent) -> None:
        if not isinstance(step.event, Asserted) or self._trace.steps[-1:] != [step]:
            self._trace.steps.append(step)
            for listener in self._listeners:
                listener.on_step(step)

    def _assertion_at(self, frame: FrameType | None) -> Place | None:
        """One in a library, such as in `assert_close`, is placed at the project's line that called it."""
        for each in self._thread.calls[::-1]:
            while frame is not None and frame is not each.frame.f_back:
                if not frame.f_code.co_filename.startswith(blame.libraries) and assertions.is_asserting(frame):
                    return each.call, each.frame.f_lineno
                frame = frame.f_back
        return None

    def _views(self, paths: Iterable[tuple[str, Any]]) -> dict[str, TensorView]:
        tensors = ((path, leaf) for path, leaf in paths if isinstance(leaf, torch.Tensor))
        return {path: view for path, tensor in tensors if (view := self._activity.view(tensor))}


def _note_launch(call: Invocation | None) -> None:
    for each in call.lineage() if call else ():
        each.launches = True


def _holder(value: Any) -> Callable[[], Any]:
    return weakref.ref(value) if issubclass(type(value), torch.Tensor) else lambda: value


def _code_of(function: Any) -> CodeType | None:
    plain = function.func if type(function) is functools.partial else function
    return plain.__code__ if type(plain).__name__ in ("function", "method") and hasattr(plain, "__code__") else None


@contextlib.contextmanager
def _untraced() -> Iterator[None]:
    """Tracing would slow the emulator and the compiler down."""
    trace = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(trace)
