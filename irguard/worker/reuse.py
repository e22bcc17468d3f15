"""Decides whether a worker that has lowered one entry is still as good as a fresh one for the next.

A fork costs as much as a small kernel's trace, so `check` reuses workers while their entries leave nothing behind.
"""

import functools
import gc
import os
import sys
from collections.abc import Container
from types import FunctionType, ModuleType
from typing import Any

from irguard.toolchain import capture

# This module is imported after torch, and before anything of the project's.
_NOT_THE_USERS = frozenset((*sys.stdlib_module_names, *(name.partition(".")[0] for name in sys.modules), "flydsl"))
_MOST_ENTRIES = 200
_DEPTH = 3
_HOLD_NOTHING = frozenset((str, int, float, bool, type(None), ModuleType))
_MEMOISED = type(functools.cache(len))


class Reuse:
    def __init__(self) -> None:
        self._session = capture.current()
        self._compiled_on_import = len(self._session.compiled)
        self._compiled_earlier = self._compiled_on_import
        self._state = self._snapshot()
        self._entries = 0

    @property
    def is_fresh(self) -> bool:
        return self._entries == 0

    def finish_entry(self) -> bool:
        """Whether another entry may follow."""
        session = self._session
        earlier = {id(program) for program in session.compiled[self._compiled_on_import : self._compiled_earlier]}
        if any(id(program) in earlier for program in session.programs):
            # Some cache answered for it, and a cache's key can be wrong.
            raise RuntimeError("the entry called a launcher that an earlier entry compiled")
        self._compiled_earlier = len(session.compiled)
        self._entries += 1
        session.generation += 1
        for memoised in (value for value in self._state if type(value) is _MEMOISED):
            memoised.cache_clear()
        state = self._snapshot()
        is_same = len(state) == len(self._state) and all(
            new is old for new, old in zip(state, self._state, strict=True)
        )
        return is_same and self._entries < _MOST_ENTRIES

    def _snapshot(self) -> list[Any]:
        """Every object within a few steps of the user's modules, and the environment."""
        modules = [module for name, module in sys.modules.items() if name.partition(".")[0] not in _NOT_THE_USERS]
        level = [value for module in modules for value in _attributes(module, besides=capture.injected_globals())]
        state = [*os.environ._data.values(), *level]  # type: ignore[attr-defined]
        for _ in range(_DEPTH):
            holders = {id(value): value for value in level if type(value) not in _HOLD_NOTHING}
            level = [item for holder in holders.values() for item in _contents(holder)]
            state += level
        return state


def _attributes(holder: Any, besides: Container[str] = ()) -> list[Any]:
    named = getattr(holder, "__dict__", {}).items()
    return [value for name, value in named if not str(name).startswith("__") and name not in besides]


def _contents(value: Any) -> list[Any]:
    kind = type(value)
    if issubclass(kind, dict):
        return list(dict.values(value))
    if issubclass(kind, list | set | tuple):
        return list(value)
    if kind is FunctionType and str(value.__module__).partition(".")[0] not in _NOT_THE_USERS:
        return [*vars(value).values(), *(value.__defaults__ or ()), *gc.get_referents(*(value.__closure__ or ()))]
    package = str(vars(value).get("__module__") if issubclass(kind, type) else kind.__module__).partition(".")[0]
    if package == "flydsl":
        # The rest of a launcher is its caches, which the session's generation sets aside.
        return [getattr(value, "__dict__", {}).get("compile_hints")]
    if package not in _NOT_THE_USERS or kind.__name__ in ("SimpleNamespace", "_local"):
        return _attributes(value)
    return []
