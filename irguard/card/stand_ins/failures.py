"""Hands the errors of hipcc, comgr and hiprtc to `swallowed`.

The code gets such an error as a status, and raises an exception of its own or none. So the error counts as expected or
shown if that exception is.
"""

import contextlib
import functools
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from irguard.card import hip
from irguard.card.patching import patched
from irguard.findings import CompileError
from irguard.frontends import session, swallowed
from irguard.frontends.modules import builds
from irguard.model import Frame

_rocm_folders: list[Path] = []


def note(name: str, error: CompileError | None) -> None:
    """How the compilation of a source in this process has ended."""
    _note(name, error, swallowed.calling_line())


@contextlib.contextmanager
def following_hipcc(rocm: Path) -> Iterator[None]:
    """Its notes are read as soon as a process ends, to learn which line waited for it."""
    _rocm_folders.append(rocm)
    try:
        with (
            patched(subprocess.Popen, wait=_then_reading(subprocess.Popen.wait)),
            patched(swallowed, before_take=_note_the_rest),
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
    swallowed.note_status(name, error, place, error is not None and builds.is_refusal(error))


def _note_the_rest() -> None:
    _read_builds()
    if isinstance(lack := hip.take_kept(), Exception):  # only a suite has not looked for it by now
        _note("hipcc", lack, None)
