"""Runs pytest's items in a fork of pytest, without disturbing the process that goes on."""

import contextlib
import os
from collections.abc import Callable
from typing import TypeVar

import pytest

from irguard import forks

T = TypeVar("T")


def run_in_fork(item: pytest.Item, work: Callable[[], T], timeout: float | None = None) -> T:
    """The fork prints nothing, and tears down just the fixtures that it sets up itself."""

    def in_fork() -> T:
        _silence(item.config)
        state = item.session._setupstate
        for finalizers, _ in state.stack.values():
            finalizers.clear()
        for definitions in item._fixtureinfo.name2fixturedefs.values():  # type: ignore[attr-defined]
            for definition in definitions:
                definition._finalizers.clear()
        result = work()
        with contextlib.suppress(Exception):
            state.teardown_exact(None)
        return result

    return forks.run(in_fork, timeout)


def _silence(config: pytest.Config) -> None:
    """pytest's capture would write in a file that the parent shares."""
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        capture.stop_global_capturing()
        capture._method = "no"
        capture.start_global_capturing()
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)
