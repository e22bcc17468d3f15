"""A pytest plugin that splits each emulated test's CPU time into what it would cost anywhere, and the rest.

That floor is Triton's compile of the kernels that the test launches, and torch's own kernels. The test's Python,
autograd and Triton's launcher count as irguard's, so the floor is a little low.
"""

import functools
import json
import os
import time
from collections import defaultdict
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest

_spent = defaultdict[str, float](float)
_outcomes: list[str] = []
_is_timing = False


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--floor-figures", type=Path)
    parser.addoption("--floor-interpreter", action="store_true", help="leave the native engine out")


def pytest_collection_finish(session: pytest.Session) -> None:
    import torch
    from triton.runtime.jit import JITFunction

    from irguard.emulator import Machine, budgeted

    if session.config.option.floor_interpreter:
        patch.object(Machine, "attempt", return_value=None).start()
    _time(budgeted, "run_within", "emulator")
    _time(JITFunction, "_do_compile", "compile")
    _time(torch._ops.OpOverload, "__call__", "torch")


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    _outcomes.append(report.outcome)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, Any]:
    _spent.clear()
    _outcomes.clear()
    start = sum(os.times()[:4])
    result = yield
    outcome = next((each for each in _outcomes if each != "passed"), "passed")
    row = {"test": item.nodeid, "outcome": outcome, "total": sum(os.times()[:4]) - start}
    with item.config.option.floor_figures.open("a") as file:
        print(json.dumps(row | {part: _spent[part] for part in ("compile", "torch", "emulator")}), file=file)
    return result


def _time(owner: object, name: str, part: str) -> None:
    original: Callable[..., Any] = getattr(owner, name)

    @functools.wraps(original)
    def timed(*args: Any, **kwargs: Any) -> Any:
        global _is_timing
        # A library's own operator launches kernels.
        if _is_timing or getattr(args[0], "namespace", "aten") != "aten":
            return original(*args, **kwargs)
        _is_timing, start = True, time.process_time()
        try:
            return original(*args, **kwargs)
        finally:
            _is_timing = False
            _spent[part] += time.process_time() - start

    setattr(owner, name, timed)
