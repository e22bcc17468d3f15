"""Shows a long launch's progress while its test runs."""

import contextlib
import os
import sys

import pytest

from irguard.render.text import printable


def show_progress(config: pytest.Config, line: str) -> None:
    """On standard error, past pytest's capture. An xdist worker has no terminal, but shares that with its parent."""
    capture = config.pluginmanager.get_plugin("capturemanager")
    test = os.environ.get("PYTEST_CURRENT_TEST", "collecting").removesuffix(" (call)")
    with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
        print(f"\nirguard: {printable(f'{test}: {line}')}", end=" ", file=sys.__stderr__, flush=True)
