"""Notes each kernel that fails to compile or launch, so that code which catches the error cannot pass without it."""

import functools
import sys
import traceback
import unittest
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from irguard import frontends
from irguard.findings import chain_of
from irguard.frontends import session as sessions
from irguard.model import Finding, Frame, Kind, LaunchError, Unsupported

_SHOWN_LINES = 20


@dataclass(eq=False)
class _Failure:
    session: sessions.Session
    error: Exception
    kernel: str
    operand: object
    """The shape and dtype of its first tensor."""
    place: Frame | None
    is_refusal: bool
    """The card refuses this config. The code may pass over it, for another config or another kernel."""
    fell_back: bool = False
    """Torch computed something while the error was being handled."""
    lines: dict[FrameType, int] | None = None
    """If the code got the error as a status: where each running function was. It may raise an exception of its own."""

    @property
    def attempt(self) -> tuple[str, object]:
        return self.kernel, self.operand

    @property
    def catcher(self) -> FrameType | None:
        """A traceback starts where its exception was last caught."""
        return self.error.__traceback__.tb_frame if self.error.__traceback__ else None

    @property
    def may_be_passed_over(self) -> bool:
        return self.is_refusal or _package_of(self.catcher) in frontends.PACKAGES

    def is_replaced_by(self, kernel: str) -> bool:
        """By a launch that is being made now: if the call that caught the error is still running, it is a retry."""
        is_retry = any(frame is self.catcher for frame, _ in traceback.walk_stack(sys._getframe()))
        return self.may_be_passed_over and is_retry and (kernel == self.kernel or not self.fell_back)

    def finding(self) -> Finding:
        if isinstance(self.error, Unsupported):
            return self.error.finding
        errors = dict.fromkeys([self.error, self.error.__cause__ or self.error])
        lines = "".join(line for error in errors for line in traceback.format_exception_only(error)).splitlines()
        if len(lines) > 2 * _SHOWN_LINES:
            lines[_SHOWN_LINES:-_SHOWN_LINES] = ["..."]
        headline = f"`{self.kernel}` did not run, and the code went on without it"
        advice = "a test that expects this error can say so with pytest.raises"
        file, line = self.place or (None, None)
        return Finding(Kind.SWALLOWED_ERROR, "\n".join([headline, *lines, advice]), file, line)


_failures: list[_Failure] = []
_tried: set[tuple[str, object]] = set()
"""The kernels that have launched since the last `take`, each with its operand."""
on_change: Callable[[], None] | None = None
"""Called whenever `pending` would give something new."""
before_take: Callable[[], None] | None = None
"""Notes the errors that other processes have left."""


def watch(
    owner: Any, name: str, function_of: Callable[..., Any], is_refusal: Callable[[Exception], bool] = lambda _: False
) -> None:
    """Note what this function of a compiler raises. `function_of` gives the user's kernel, from its first argument."""
    _follow_unittest()

    def noting(session: sessions.Session, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        kernel = getattr(function_of(args[0]) if args else None, "__name__", "a kernel")
        operand, calls = _first_tensor([*args, *kwargs.values()]), len(session.programs)
        try:
            result = original(*args, **kwargs)
        except Exception as error:
            if isinstance(error, Unsupported) or not isinstance(error, LaunchError):  # a device logs its own
                # Of the configs that are refused in a row, the last stands for all.
                _drop(lambda it: it.may_be_passed_over and it.attempt == (kernel, operand))
                _note(_Failure(session, error, kernel, operand, calling_line(), is_refusal(error)))
            raise
        finally:
            has_launched = len(session.programs) > calls
            if has_launched:
                _tried.add((kernel, operand))
                _drop(lambda it: it.is_replaced_by(kernel))
                if _failures and on_change is not None:
                    on_change()
        if operand is None:  # code that compiles by itself launches where nothing watches
            _tried.add((kernel, None))
        return result

    sessions.hook(owner, name, noting)


def note_status(name: str, error: Exception | None, place: Frame | None, is_refusal: bool = False) -> None:
    """How a compilation has ended that tells the code by a status, and raises nothing."""
    if sessions.active is None:
        return
    if error is None:
        _tried.add((name, None))
        if _failures and on_change is not None:
            on_change()
        return
    _follow_unittest()
    lines = dict(traceback.walk_stack(sys._getframe()))
    # Its traceback would say that irguard has dealt with it.
    _note(_Failure(sessions.active, error.with_traceback(None), name, None, place, is_refusal, lines=lines))


def note_torch_work() -> None:
    for failure in _failures:
        failure.fell_back |= failure.error is sys.exc_info()[1]


def pending() -> list[Finding]:
    """A tuner of the code's own may try a refused config before or after the one that it takes."""
    ours = (it for it in _failures if it.session is sessions.active)
    return [it.finding() for it in ours if it.fell_back or not it.may_be_passed_over or it.attempt not in _tried]


def take(shown: Collection[BaseException] = (), skipped_for: Collection[BaseException] = ()) -> list[Finding]:
    """The errors since the last call, but for those that are `shown` anyway, and refusals that a test skipped for."""
    if before_take is not None:
        before_take()
    statuses = [it.error for it in _failures if it.lines is not None]
    shown, skipped_for = shown and [*shown, *statuses], skipped_for and [*skipped_for, *statuses]
    _drop(lambda it: _is_ours(it) or _is_among(it, shown) or (it.is_refusal and _is_among(it, skipped_for)))
    findings = pending()
    _drop(lambda it: it.session is sessions.active)
    _tried.clear()
    return findings


def forget() -> None:
    _failures.clear()
    _tried.clear()


def _note(failure: _Failure) -> None:
    if "pytest" in sys.modules:
        _follow_pytest()
    # One of a compiler's watched functions may have called another, and wrapped its error.
    inner = [failure.error, failure.error.__cause__]
    _failures[:] = [*(each for each in _failures if not _is_among(each, inner)), failure]
    if on_change is not None:
        on_change()


def _drop(is_settled: Callable[[_Failure], bool]) -> None:
    if settled := [failure for failure in _failures if is_settled(failure)]:
        _failures[:] = [failure for failure in _failures if failure not in settled]
        if on_change is not None:
            on_change()


def _is_among(failure: _Failure, errors: Iterable[BaseException | None]) -> bool:
    return any(failure.error is error for error in errors)


def _is_ours(failure: _Failure) -> bool:
    """irguard deals with what it catches itself, as when it passes over an autotune config."""
    return _package_of(failure.catcher) == "irguard"


def expect(error: BaseException | None) -> None:
    """The error is dealt with, and hides nothing."""
    _drop(lambda failure: _is_among(failure, chain_of(error)) or _is_status_in_block(failure))


def _is_status_in_block(failure: _Failure) -> bool:
    """In the `with` block that is ending now, whose frame is back at the block's first line."""
    if failure.lines is None:
        return False
    stack = traceback.walk_stack(sys._getframe())
    frame, line = next(it for it in stack if _package_of(it[0]) not in ("irguard", "_pytest"))
    return failure.lines.get(frame, -1) >= line


@functools.cache
def _follow_pytest() -> None:
    """`pytest.raises` fills in its `ExceptionInfo` once the error has matched."""

    def filling(session: sessions.Session, original: Any, /, info: Any, raised: Any) -> None:
        expect(raised[1])
        original(info, raised)

    sessions.hook(sys.modules["pytest"].ExceptionInfo, "fill_unfilled", filling)


@functools.cache
def _follow_unittest() -> None:
    def leaving(session: sessions.Session, original: Any, /, context: Any, *raised: Any) -> Any:
        __tracebackhide__ = True
        if has_matched := original(context, *raised):
            expect(raised[1])
        return has_matched

    sessions.hook(type(unittest.TestCase().assertRaises(Exception)), "__exit__", leaving)


def _package_of(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0] if frame else ""


def calling_line() -> Frame | None:
    for frame, line in traceback.walk_stack(sys._getframe()):
        if _package_of(frame) not in ("irguard", *frontends.PACKAGES):
            return Frame(frame.f_code.co_filename, line)
    return None


def _first_tensor(arguments: Iterable[Any]) -> object:
    tensor_type = getattr(sys.modules.get("torch"), "Tensor", ())
    return next(((each.shape, each.dtype) for each in arguments if isinstance(each, tensor_type)), None)
