"""Tells when a package has been imported, so that a compiler which nobody imports costs nothing."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_waiting: list[tuple[str, Callable[[], None]]] = []


@contextlib.contextmanager
def when_imported(package: str, callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` as soon as the package's `__init__` has run, if that happens inside this block."""
    if _CallbackFinder not in sys.meta_path:
        sys.meta_path.insert(0, _CallbackFinder)
    _waiting.append((package, callback))
    try:
        yield
    finally:
        _waiting.remove((package, callback))


@contextlib.contextmanager
def changing(name: str, changes: Callable[[Any], contextlib.AbstractContextManager[Any]]) -> Iterator[None]:
    """Enter `changes(module)` for the rest of this block: now, or when the module is imported."""
    with contextlib.ExitStack() as stack:

        def enter() -> None:
            stack.enter_context(changes(sys.modules[name]))

        if name in sys.modules:
            enter()
        else:
            stack.enter_context(when_imported(name, enter))
        yield


class _CallbackFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if all(name != package for package, _ in _waiting):
            return None
        others = (finder for finder in sys.meta_path if finder is not _CallbackFinder)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _CallbackLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _CallbackLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for package, callback in list(_waiting):
            if package == module.__name__:
                callback()
