"""Reuses what Triton's passes made of the same IR in an earlier run.

Triton's own key is made of the source, so it moves with a comment, and misses some of what the code depends on. Here
its front end always runs, and the key is the IR that this gives.
"""

import functools
import hashlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from irguard.frontends import session as sessions
from irguard.frontends.session import Session
from irguard.frontends.triton import disk_cache
from irguard.frontends.triton.internals import internal
from irguard.model import sha256
from irguard.store import DiskStore

_KNOBS = ("compilation", "language", "amd", "nvidia")
_stock: list[tuple[Any, dict[str, Any]]] = []


def note_stock_passes() -> None:
    """Call it after all hooks. Code that replaces one of these afterwards gets no earlier compile."""
    backends = [sys.modules[each.compiler.__module__] for each in internal("backends", "backends").values()]
    classes = [each.compiler for each in internal("backends", "backends").values()]
    for owner in (*backends, *classes, *_with_submodules(internal("_C.libtriton"))):
        # Triton keeps state of its own in private variables.
        _stock.append((owner, {name: it for name, it in vars(owner).items() if callable(it) or name[0] != "_"}))


def add_stages(session: Session, original: Any, /, backend: Any, stages: Any, options: Any, *more: Any) -> None:
    """The hook on a back end's `add_stages`."""
    original(backend, stages, options, *more)
    store = session.by_content()
    if store is not None and not disk_cache.is_customised(backend, options) and not _are_passes_replaced():
        compile = _Compile(session, store, backend, list(stages))
        stages.update({name: functools.partial(compile.run, name, stage) for name, stage in stages.items()})


class _Compile:
    def __init__(self, session: Session, store: DiskStore, backend: Any, names: list[str]) -> None:
        self._session, self._store, self._backend, self._names = session, store, backend, names
        self._keys: list[str] = []
        """Without and with source locations. There are none if the first stage is skipped."""
        self._outputs: dict[str, str | bytes] = {}

    def run(self, name: str, stage: Callable[..., Any], module: Any, metadata: dict[str, Any]) -> Any:
        with self._session.unwatched():
            if name == self._names[0]:
                self._keys = self._keys_of(module, metadata)
                self._outputs, left = self._store.get(self._keys[self._session.lines]) or ({}, {})
                metadata.update(left)
        if name in self._outputs:
            return self._outputs[name]
        output = stage(module, metadata)
        if self._keys:
            self._outputs[name] = output if isinstance(output, bytes) else str(output)
            if name == self._names[-1]:
                left = {key: it for key, it in metadata.items() if key not in ("hash", "target", "extern_libs")}
                with self._session.unwatched():
                    for key in self._keys:
                        self._store.put(key, (self._outputs, left))
        return output

    def _keys_of(self, module: Any, metadata: dict[str, Any]) -> list[str]:
        libraries = [(name, _digest(path)) for name, path in metadata.get("extern_libs") or ()]
        options = metadata | {"hash": None, "extern_libs": libraries}
        knobs = [vars(internal("knobs", group)) for group in _KNOBS]
        toolchain = internal("runtime.cache", "triton_key")(), self._backend.hash()
        variables = [each for each in sessions.variables_of("triton") if each[0] != "TRITON_CACHE_DIR"]
        texts = module.str_nodebug(), str(module)
        return [sha256(repr((toolchain, self._names, options, knobs, variables, text))) for text in texts]


def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _are_passes_replaced() -> bool:
    return any(vars(owner).get(name) is not it for owner, stock in _stock for name, it in stock.items())


def _with_submodules(module: ModuleType) -> Iterator[ModuleType]:
    yield module
    for each in vars(module).values():
        if isinstance(each, ModuleType) and each.__name__.startswith(f"{module.__name__}."):
            yield from _with_submodules(each)
