"""Hands the errors of hipcc, comgr and hiprtc to `swallowed`.

The code gets such an error as a status, and raises an exception of its own or none. So the error counts as expected or
shown if that exception is.
"""

import contextlib
import functools
import os
import subprocess
import sys
import traceback
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from irguard.card import hip
from irguard.card.patching import patched
from irguard.findings import CompileError
from irguard.frontends import session, swallowed
from irguard.frontends.modules import builds
from irguard.model import Frame


class _Noted(NamedTuple):
    error: Exception
    lines: dict[FrameType, int]
    """Where each running function was."""


_noted: list[_Noted] = []
_rocm_folders: list[Path] = []


def note(name: str, error: CompileError | None) -> None:
    """How the compilation of a source in this process has ended."""
    _note(name, error, swallowed.calling_line())


@contextlib.contextmanager
def following_hipcc(rocm: Path) -> Iterator[None]:
    """Its notes are read as soon as a process ends, to learn which line waited for it."""
    _follow_swallowed()
    _rocm_folders.append(rocm)
    try:
        with (
            patched(subprocess.Popen, wait=_then_reading(subprocess.Popen.wait)),
            patched(os, system=_then_reading(os.system)),
        ):
            yield
    finally:
        _rocm_folders.pop()


def _then_reading(wait: Callable[..., int]) -> Callable[..., int]:
    @functools.wraps(wait)
    def waiting(*args: Any, **kwargs: Any) -> int:
        status = wait(*args, **kwargs)
        _read_builds()
        return status

    return waiting


def _read_builds() -> None:
    with session.unwatched():
        taken = [build for rocm in _rocm_folders for build in builds.take(rocm)]
    for source, error in taken:
        finding = error and error.irguard_finding
        place = Frame(finding.file, finding.line or 1) if finding and finding.file else Frame(str(source), 1)
        _note(source.name, error, place)


def _note(name: str, error: Exception | None, place: Frame | None) -> None:
    if session.active is None:
        return
    if error is None:
        swallowed._tried.add((name, None))
        if _noted and swallowed.on_change is not None:
            swallowed.on_change()
        return
    # Its traceback would say that irguard has dealt with it.
    error = error.with_traceback(None)
    _noted.append(_Noted(error, dict(traceback.walk_stack(sys._getframe()))))
    swallowed._note(swallowed._Failure(session.active, error, name, None, place, builds.is_refusal(error)))


def _noted_in_block() -> list[Exception]:
    """The errors from within the `with` block that is ending now. Its frame is back at the block's first line."""
    stack = traceback.walk_stack(sys._getframe())
    frame, line = next(it for it in stack if swallowed._package_of(it[0]) not in ("irguard", "_pytest"))
    return [it.error for it in _noted if it.lines.get(frame, -1) >= line]


@functools.cache
def _follow_swallowed() -> None:
    def expecting(_: session.Session, expect: Any, /, error: BaseException | None) -> None:
        for each in (error, *_noted_in_block()):
            expect(each)

    def taking(
        _: session.Session,
        take: Any,
        /,
        shown: Collection[BaseException] = (),
        skipped_for: Collection[BaseException] = (),
    ) -> Any:
        _read_builds()
        if isinstance(lack := hip.take_kept(), Exception):  # only a suite has not looked for it by now
            _note("hipcc", lack, None)
        errors = [it.error for it in _noted]
        _noted.clear()
        return take(shown and [*shown, *errors], skipped_for and [*skipped_for, *errors])

    session.hook(swallowed, "expect", expecting)
    session.hook(swallowed, "take", taking)
    swallowed._follow_unittest()
