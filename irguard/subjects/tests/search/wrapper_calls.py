"""Finds the calls of wrappers among those that test code makes, as they happen.

A wrapper is what test code calls on the way to a launch, if that is the project's code. Where the kernel itself is in
a test file, it is the outermost function there that is given tensors, and neither draws nor compares any.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any

import torch

from irguard.card.autograd import is_in_backward, new_functions
from irguard.card.extended.activity import autograd_function_of
from irguard.card.recording import unobserved
from irguard.explore.calls.pending import PendingCall, SeenCall, results_of
from irguard.explore.calls.stacks import RunningFunction, is_inside_custom_fwd, wrapper_frames
from irguard.kernel.decoded import load_module
from irguard.model import Call, Frame

CallKey = tuple[str, int]
"""The site, and how many calls it has made before."""


@dataclass
class _Candidate:
    key: CallKey
    seen: SeenCall
    functions: set[type]
    """The `autograd.Function`s that it applied."""
    has_launched: bool
    is_final: bool
    """No function around it can be the wrapper instead."""


@dataclass
class OpenCall:
    key: CallKey
    call: PendingCall
    frame: FrameType
    known: SeenCall | None
    """What its site was in a run that passed, if that was a wrapper."""
    inside: list[RunningFunction] | None = None
    """At its first launch."""
    launched: Call | None = None
    """The first that came with no other call of test code between."""
    applied: type | None = None
    """The `autograd.Function` whose forward pass launched."""
    takes_autocast: bool = False
    calls_test_code: bool = False
    is_the_tests_own: bool = False
    """Something in it drew inputs or compared results."""
    found: list[_Candidate] = field(default_factory=list)


class WrapperCalls:
    def __init__(self, is_test_code: Callable[[str], object]) -> None:
        """`is_test_code` is also true of a library's files."""
        self.open: list[OpenCall] = []
        self.backward_sites: set[str] = set()
        self.constants: set[int] = set()
        self.addressing: set[int] = set()
        """The strides and addresses that the test has asked for. If it passes one on, it answers for the layout."""
        self.on_gradients: Callable[[Any], object] = lambda gradients: None
        self._is_test_code = is_test_code
        self._found: list[_Candidate] = []
        self._nodes: set[Any] = set()
        self._in_backward: dict[type | None, list[RunningFunction]] = {}

    def seen(self) -> dict[CallKey, SeenCall]:
        found = {}
        for each in self._found:
            backward = next((self._in_backward[it] for it in each.functions if self._in_backward.get(it)), None)
            if each.has_launched or backward:
                place = backward[0].place if backward and not each.has_launched else each.seen.place
                found[each.key] = replace(each.seen, place=place)
        return found

    def enter(self, opened: OpenCall) -> None:
        if self.open:
            self.open[-1].calls_test_code = True
        self.open.append(opened)

    def note_own_work(self) -> None:
        for each in self.open:
            each.is_the_tests_own = True

    def note_launch(self, call: Call) -> None:
        frame = inspect.currentframe()
        if frame is None or not self.open:
            return
        function, inside = autograd_function_of(frame, self.open[0].frame), wrapper_frames(frame, self.open[-1].frame)
        self.constants.update(constant for each in inside for constant in each.constants)
        if is_in_backward():
            self._in_backward.setdefault(function, inside)
            self.backward_sites.add(self.open[-1].key[0])
            return
        self.open[-1].launched = self.open[-1].launched or call
        takes_autocast = function is not None and is_inside_custom_fwd(frame)
        for each in self.open:
            each.takes_autocast |= takes_autocast
            each.applied = each.applied or function
            each.inside = wrapper_frames(frame, each.frame) if each.inside is None else each.inside

    def leave(self, returned: Any) -> bool:
        """True if it was a call of the project's wrapper."""
        opened, results = self.open.pop(), results_of(returned)
        nodes = new_functions(results.values(), self._nodes)
        for node in nodes:
            node.register_hook(lambda gradients, incoming: self.on_gradients(gradients) and None)
        functions, found = {*nodes.values()}, opened.found
        files = [*(each.place.file for each in opened.inside or () if opened.launched), *map(_file_of, functions)]
        is_projects = opened.known is not None or not all(map(self._is_test_code, files))
        if opened.known is not None:
            seen = replace(opened.known, signature=opened.call.signature, incoming=self._incoming(results))
            found = [_Candidate(opened.key, seen, functions, True, True)]
        elif is_projects:
            found = [
                _Candidate(opened.key, self._seen(opened, results, functions), functions, bool(opened.launched), True)
            ]
        elif opened.launched or functions:
            frames = load_module(opened.launched.program.annotated_ir).source_frames() if opened.launched else ()
            is_final = not all(self._is_test_code(each.file) for each in frames)
            seen = replace(self._seen(opened, results, functions), is_raw=not functions)
            found = [*found, _Candidate(opened.key, seen, functions, bool(opened.launched), is_final)]
        can_be_wrapper = opened.calls_test_code and not opened.is_the_tests_own
        if found and can_be_wrapper and not any(each.is_final for each in found) and opened.call.tensors:
            functions = {function for each in found for function in each.functions}
            has_launched = any(each.has_launched for each in found)
            found = [_Candidate(opened.key, self._seen(opened, results, functions), functions, has_launched, False)]
        (self.open[-1].found if self.open else self._found).extend(found)
        return is_projects

    def _incoming(self, results: dict[str, torch.Tensor]) -> dict[str, bool]:
        """It is filled when the backward pass runs."""
        incoming: dict[str, bool] = {}

        def note(name: str, gradient: torch.Tensor | None) -> None:
            if gradient is not None:
                with unobserved():
                    values = gradient.to_dense().flatten()
                    incoming[name] = incoming.get(name, False) or bool((values != values[:1]).any())

        for name, result in results.items():
            if result.requires_grad:
                result.register_hook(lambda gradient, name=name: note(name, gradient))
        return incoming

    def _seen(self, opened: OpenCall, results: dict[str, torch.Tensor], functions: set[type]) -> SeenCall:
        call, caller = opened.call, opened.frame.f_back
        assert caller is not None
        first = min(opened.inside or (), key=lambda each: bool(self._is_test_code(each.place.file)), default=None)
        place = first.place if first else Frame(caller.f_code.co_filename, caller.f_lineno)
        name = first.name if first else getattr(call.function, "__name__", type(call.function).__name__)
        if name in ("forward", "apply") and (functions or opened.applied):
            name = min(function.__name__ for function in (*functions, opened.applied) if function)
        elif not first and opened.launched:
            name = opened.launched.program.name
        has_backward = bool(functions or opened.applied)
        is_raw = "as_strided" in name or not self.addressing.isdisjoint(call.signature.integers.values())
        return SeenCall(
            name,
            place,
            call.signature,
            is_raw,
            has_backward,
            self._incoming(results),
            call.defaults,
            opened.takes_autocast,
        )


def _file_of(function: type) -> str:
    return str(inspect.unwrap(function.forward).__code__.co_filename)  # type: ignore[attr-defined]
