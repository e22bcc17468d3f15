"""Follows one run of a test, and makes the changes that its plan asks for."""

import collections
import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from irguard.card.autograd import is_in_backward
from irguard.card.patching import patched
from irguard.card.poison import bits, is_spare, pattern
from irguard.card.recording import unobserved
from irguard.card.tape import TensorRef, is_plain, tensors_in
from irguard.explore.calls import nested
from irguard.explore.calls.pending import PendingCall, results_of
from irguard.explore.calls.repeater import random_gradient
from irguard.explore.rounding import epsilon_of, nudge
from irguard.model import Frame
from irguard.subjects.tests.search import comparisons, parameters
from irguard.subjects.tests.search.comparisons import COMPARING, ComparedPair, Lines
from irguard.subjects.tests.search.draws import DRAWING, Draw
from irguard.subjects.tests.search.instrumenting import hooks
from irguard.subjects.tests.search.no_result import NoResult
from irguard.subjects.tests.search.plans import Observation, Plan
from irguard.subjects.tests.search.wrapper_calls import OpenCall, WrapperCalls

_ADDRESSING = ("stride", "data_ptr", "storage_offset")


class Stopped(BaseException):
    """The plan's `stop` has been carried out. No `except Exception` of the test's may take this."""


class Watcher:
    def __init__(self, plan: Plan, known: Observation | None, is_test_code: Callable[[str], bool | None]) -> None:
        """`known` is a run that passed. Only that says which call is a wrapper's before it is made."""
        self.calls = WrapperCalls(lambda file: is_test_code(file) is not False)
        self.calls.on_gradients = self._note_values
        self.sizes: dict[str, int] = {}
        self.returned: dict[str, int] = {}
        self.pairs: list[ComparedPair] = []
        self.draws: list[Draw] = []
        self.read: dict[int, torch.Tensor] = {}
        """For each draw, the elements on which the reference depends."""
        self.answer: Any = None
        self.epsilon = 0.0
        self.has_non_finite = self.has_computed_nan = self.has_left_poison = False
        self.in_wrapper: list[BaseException] = []
        self.in_reference: list[BaseException] = []
        """Exceptions, by the call that they came out of."""
        self._plan, self._known, self._is_test_code = plan, known, is_test_code
        self._wrappers = {site: call for (site, _), call in known.calls.items()} if known else {}
        self._counts: collections.Counter[str] = collections.Counter()
        self._followed: dict[int, torch.Tensor] = {}
        self._is_passive = self.has_failed = self.has_called = False
        self._thread = threading.get_ident()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        # With copies, autograd can follow a reference that updates its state in place.
        copying = torch.autograd.graph.saved_tensors_hooks(lambda it: it.detach().clone(), lambda it: it)
        with (
            patched(hooks, listener=self),
            _SeeingTorch(self),
            copying if self._plan.finds_unread else contextlib.nullcontext(),
        ):
            yield

    @property
    def is_active(self) -> bool:
        """Inside a wrapper or a backward pass, code is not the test's, wherever it is written."""
        return not self._is_passive and threading.get_ident() == self._thread and not is_in_backward()

    def literal(self, name: str, value: Any) -> Any:
        if not self.is_active:
            return value
        short = name.removesuffix(f" in {getattr(self._plan.item, 'originalname', '')}")
        name = name if short in parameters.parameters_of(self._plan.item) else short
        self.sizes |= parameters.sizes_in(value, name)
        return parameters.resized(value, name, self._plan.sizes)

    def call(self, site: str, function: Any) -> Any:
        return functools.partial(self._call, site, function) if callable(function) and self.is_active else function

    def lines(self, frames: Iterable[tuple[FrameType, int]]) -> Lines:
        places = (Frame(frame.f_code.co_filename, line) for frame, line in frames)
        return tuple(place for place in places if self._is_test_code(place.file))

    def note_pair(self, function: Any, values: Iterable[Any], position: int | None = None) -> None:
        if (pair := comparisons.pair_in(function, [*values], self.lines(_stack()[::-1]))) is None:
            return
        self.pairs.insert(len(self.pairs) if position is None else position, pair)
        if pair.is_judgement:
            self.calls.note_own_work()
            self._note_what_is_read(pair)

    def note_draw(self, function: Any, tensor: torch.Tensor) -> torch.Tensor:
        kinds = ((frame, line, self._is_test_code(frame.f_code.co_filename)) for frame, line in _stack())
        frame, line, is_tests = next((each for each in kinds if each[2] is not None), (None, 0, False))
        if frame is None or not is_tests:
            return tensor
        self.calls.note_own_work()
        position, redraw = len(self.draws), self._plan.redraw
        with unobserved():
            self.draws.append(Draw.of(function, tensor, Frame(frame.f_code.co_filename, line)))
            if redraw is not None and redraw.position == position:
                redraw.write(TensorRef.of(tensor).tensor())
        if self._plan.finds_unread and epsilon_of([tensor.dtype]) and not function.__name__.endswith("_"):
            self._followed[position] = tensor.requires_grad_()
            return tensor.clone()
        return tensor

    def _call(self, site: str, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        key, is_wrapper = (site, self._counts[site]), site in self._wrappers
        self._counts[site] += 1
        goes_backward = self._known is not None and site in self._known.backward_sites
        if self.has_failed and (is_wrapper or goes_backward or _has_no_result((args, kwargs))):
            return self._no_result(site, (args, kwargs))
        if self._plan.keyword is not None and self._plan.keyword[0] == site:
            kwargs[self._plan.keyword[1]] = self._plan.keyword[2]
        call, frame, pairs = PendingCall.of(function, args, kwargs), inspect.currentframe(), len(self.pairs)
        assert frame is not None
        if self._plan.stop is not None and self._plan.stop[0] == key:
            self._is_passive = True
            self.answer = self._plan.stop[1](call)
            raise Stopped
        is_comparison = not is_wrapper and comparisons.is_named_as_a_comparison(function)
        self.calls.enter(opened := OpenCall(key, call, frame, self._wrappers.get(site)))
        returned = None
        try:
            with self._as_a_wrapper(call) if is_wrapper else contextlib.nullcontext():
                returned = function(*args, **kwargs)
        except Exception as error:
            has_launched = opened.launched is not None or site in self.calls.backward_sites
            if is_wrapper or has_launched or (goes_backward and self._is_projects(error)):
                self.in_wrapper.append(error)
                if self._plan.skips_failed_wrapper:
                    self.has_failed = True
                    return self._no_result(site, (args, kwargs))
            elif not (is_comparison or opened.calls_test_code):
                self.in_reference.append(error)
            raise
        finally:
            if self.calls.leave(returned):
                del self.pairs[pairs:]
            elif is_comparison and opened.inside is None and not opened.found:
                self.note_pair(function, (*args, *kwargs.values()), pairs)
        if isinstance(returned, tuple | list) and (opened.inside is not None or opened.found or is_wrapper):
            self.returned[site] = len(returned)
        if getattr(function, "__name__", None) in _ADDRESSING:
            self.calls.addressing.update(each for each in nested.inside(returned, "").values() if type(each) is int)
        if is_wrapper:
            self._note_values(list(results_of(returned).values()))
        return returned

    @contextlib.contextmanager
    def _as_a_wrapper(self, call: PendingCall) -> Iterator[None]:
        tensors = [*call.tensors.values(), *call.weights.values()]
        self.has_called = True
        if self._plan.nudges:
            nudge(tensors, breaks_ties=self._plan.breaks_ties)
        with unobserved():
            self.epsilon = max(self.epsilon, epsilon_of(tensor.dtype for tensor in tensors))
            clean = [it for it in tensors if is_spare(it.dtype) and bool((it.isfinite() | _is_poison(it)).all())]
        with patched(self, _is_passive=True), torch.no_grad() if self._plan.finds_unread else contextlib.nullcontext():
            yield
        self._note_values(clean)

    def _note_values(self, values: Any) -> None:
        with unobserved():
            for tensor in (each.detach() for each in tensors_in(values) if is_plain(each) and is_spare(each.dtype)):
                self.epsilon = max(self.epsilon, epsilon_of([tensor.dtype]))
                if not tensor.isfinite().all():
                    self.has_non_finite = True
                    self.has_left_poison |= bool(_is_poison(tensor).any())
                    self.has_computed_nan |= bool((tensor.isnan() & ~_is_poison(tensor)).any())

    def _note_what_is_read(self, pair: ComparedPair) -> None:
        for side in (each for each in pair.tensors if self._followed and each.requires_grad):
            with patched(self, _is_passive=True):
                weights = random_gradient("", side).to(side.device)
                found = torch.autograd.grad(side, [*self._followed.values()], weights, True, allow_unused=True)
            with unobserved():
                for position, gradient in zip(self._followed, found, strict=True):
                    if gradient is not None:
                        self.read[position] = (gradient != 0) | self.read.get(position, False)

    def _is_projects(self, error: BaseException) -> bool:
        """Whether it came from the project's code, as from a `backward` of its own, and not from torch's."""
        step = error.__traceback__
        while step is not None and self._is_test_code(step.tb_frame.f_code.co_filename) is None:
            step = step.tb_next
        return step is not None

    def _no_result(self, site: str, arguments: Any) -> Any:
        if site in self._wrappers and (followed := [it for it in tensors_in(arguments) if it.requires_grad]):
            # The test may read their gradients before it comes to its reference.
            with patched(self, _is_passive=True), contextlib.suppress(RuntimeError):
                torch.autograd.backward(followed, list(map(torch.zeros_like, followed)), retain_graph=True)
        length = self._known.returned.get(site) if self._known else None
        return NoResult() if length is None else (NoResult(),) * length


class _SeeingTorch(TorchFunctionMode):
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_dynamo_compiling() or not (func in COMPARING or func in DRAWING):
            return func(*args, **(kwargs or {}))
        if func in COMPARING and self._watcher.is_active:
            self._watcher.note_pair(func, args)
        result = func(*args, **(kwargs or {}))
        is_draw = func in DRAWING and is_plain(result) and self._watcher.is_active
        return self._watcher.note_draw(func, result) if is_draw else result


def _stack() -> list[tuple[FrameType, int]]:
    """From here out to pytest."""
    frame, found = inspect.currentframe(), []
    while frame is not None and not str(frame.f_globals.get("__name__")).startswith("_pytest"):
        found.append((frame, frame.f_lineno))
        frame = frame.f_back
    return found


def _has_no_result(value: Any) -> bool:
    return any(isinstance(each, NoResult) for each in nested.inside(value, "").values())


def _is_poison(tensor: torch.Tensor) -> torch.Tensor:
    return bits(tensor.detach()) == pattern(tensor.dtype, 0)
