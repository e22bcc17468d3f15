"""Tells when a package has been imported, so that a compiler which nobody imports costs nothing."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_waiting: list[tuple[str, Callable[[], None]]] = []


@contextlib.contextmanager
def when_imported(package: str, act: Callable[[], None]) -> Iterator[None]:
    """Call `act` as soon as the package's `__init__` has run, if that happens meanwhile."""
    if _NoticingFinder not in sys.meta_path:
        sys.meta_path.insert(0, _NoticingFinder)
    _waiting.append((package, act))
    try:
        yield
    finally:
        _waiting.remove((package, act))


class _NoticingFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if all(name != package for package, _ in _waiting):
            return None
        others = (finder for finder in sys.meta_path if finder is not _NoticingFinder)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _NoticingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _NoticingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for package, act in list(_waiting):
            if package == module.__name__:
                act()
