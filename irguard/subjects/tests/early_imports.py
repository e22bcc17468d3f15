"""Imports what files of tests begin with, in a worker from which each of those files then gets a fork."""

import ast
import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from irguard.subjects import ImportStep
from irguard.subjects.tests.sessions import Listening

_BEFORE_A_FILE_IS_IMPORTED = (
    *("pytest_collection", "pytest_collectstart", "pytest_make_collect_report", "pytest_collect_directory"),
    *("pytest_collect_file", "pytest_pycollect_makemodule", "pytest_ignore_collect"),
)
_PREPARE_NOTHING = {"_pytest", "_hypothesis_pytestplugin", "xdist", "irguard"}
"""Their hooks of those kinds have no effect on an import."""

_sought: set[str] = set()
"""The names that were looked for on Python's path, found or not."""
_replaced: dict[str, set[str]] = {}
"""For each module, the names that a later import gave another value."""


class NotAsIfAlone(Exception):
    """A file's own import might go another way. The pool then gives it a worker that has shared nothing."""


class ImportingEarly(Listening):
    """It does so when pytest would import the file, since a conftest.py or a plugin may first prepare for that."""

    def __init__(self, steps: Sequence[ImportStep]) -> None:
        super().__init__()
        self._steps = steps

    @pytest.hookimpl(specname="pytest_collection", tryfirst=True)
    def pytest_collection_of_nothing(self, session: pytest.Session) -> bool:
        config = session.config
        hooks = (each for name in _BEFORE_A_FILE_IS_IMPORTED for each in getattr(config.hook, name).get_hookimpls())
        packages = {str(hook.function.__module__).partition(".")[0] for hook in hooks}
        if config.getoption("importmode") != "prepend" or packages - _PREPARE_NOTHING:
            return True
        for step in (step for step in self._steps if step.module):
            if step.folder is not None and step.folder != sys.path[0]:
                _refuse_shadowing(Path(step.folder))
                sys.path.insert(0, step.folder)
            if not are_done([step]):
                with _noting_names(), _noting_replacements():
                    __import__(step.module, fromlist=[step.name] if step.name else [])
        return True


def are_done(steps: Sequence[ImportStep]) -> bool:
    return all(it.module in sys.modules and (not it.name or it.name in vars(sys.modules[it.module])) for it in steps)


def refuse_if_it_differs(file: Path) -> None:
    """If the file might get other modules from the early imports than from its own, or other values out of them."""
    if not _sought and not _replaced:
        return
    # Before it imports a file, pytest puts the file's folder, or that of its package, first on Python's path.
    _refuse_shadowing(next(folder for folder in file.parents if not (folder / "__init__.py").is_file()))
    for statement in (each for each in ast.parse(file.read_bytes()).body if isinstance(each, ast.ImportFrom)):
        replaced = _replaced.get(statement.module or "")
        if replaced and any(alias.name == "*" or alias.name in replaced for alias in statement.names):
            raise NotAsIfAlone(f"an import replaces a part of `{statement.module}` that {file} takes")


def _refuse_shadowing(folder: Path) -> None:
    if str(folder) != sys.path[0]:
        for name in _sought:
            if os.path.isdir(folder / name) or os.path.isfile(folder / f"{name}.py"):
                raise NotAsIfAlone(f"{folder} has a module `{name}` of its own")


@contextlib.contextmanager
def _noting_names() -> Iterator[None]:
    class Finder:
        @staticmethod
        def find_spec(name: str, path: Any = None, target: Any = None) -> None:
            if path is None:
                _sought.add(name)

    sys.meta_path.insert(0, Finder)
    try:
        yield
    finally:
        sys.meta_path.remove(Finder)


@contextlib.contextmanager
def _noting_replacements() -> Iterator[None]:
    namespaces = {name: vars(module) for name, module in sys.modules.items() if isinstance(module, ModuleType)}
    before = {name: namespace.copy() for name, namespace in namespaces.items()}
    yield
    for module, namespace in namespaces.items():
        if names := {name for name, value in before[module].items() if namespace.get(name) is not value}:
            _replaced.setdefault(module, set()).update(names)
