"""Gives a subprocess its parent's emulated card, just before it first imports torch or a compiler.

Every Python that a test starts runs this, whatever its version and packages, so it imports next to nothing.
"""

import importlib
import os
import sys

PARENT = "IRGUARD_PARENT"
"""The variable that names the parent's folder."""
CARD = "card"
"""The file in there that describes the card."""
NO_CARD = ".no-card"
"""The suffix of a file in there which says why a subprocess got none."""
_PACKAGES = ("torch", "triton", "flydsl")


class _CardFinder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name not in _PACKAGES:
            return None
        if _is_imported_by_irguard():
            sys.meta_path.remove(self)  # type: ignore[arg-type]
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))  # type: ignore[comparison-overlap]
        spec = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _CardLoader(self, spec.loader)  # type: ignore[assignment]
        return spec


class _CardLoader:
    """Only an import starts the card. Code may also just ask whether the package is there."""

    def __init__(self, finder: _CardFinder, loader: object) -> None:
        self._finder, self._loader = finder, loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: object) -> None:
        """Python hands the importer whatever `sys.modules` holds afterwards."""
        name = vars(module)["__name__"]
        del sys.modules[name]
        if self._finder in sys.meta_path:  # type: ignore[comparison-overlap]
            sys.meta_path.remove(self._finder)  # type: ignore[arg-type]
            _start_card()
        importlib.import_module(name)


def _is_imported_by_irguard() -> bool:
    """Its commands and workers set up their own card."""
    import traceback

    names = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("irguard.") and not name.startswith("irguard.authoring") for name in names)


def _start_card() -> None:
    if not os.path.exists(os.path.join(_folder, CARD)):
        return  # the parent's card has gone
    try:
        importlib.import_module("irguard.subjects.children.subprocess_card").start(_folder)
    except Exception as error:
        with open(os.path.join(_folder, str(os.getpid()) + NO_CARD), "w", encoding="utf-8") as file:
            file.write(sys.executable + " cannot start it: " + repr(error))


def _run_hidden_sitecustomize() -> None:
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _folder = os.environ.get(PARENT, "")
    if _folder:
        sys.meta_path.insert(0, _CardFinder())  # type: ignore[arg-type]
    _run_hidden_sitecustomize()
