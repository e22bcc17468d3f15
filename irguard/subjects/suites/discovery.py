"""Imports the project's modules, and reports the suites that they declare."""

import collections
import importlib
import inspect
import pkgutil
import re
from collections.abc import Sequence
from pathlib import Path

from irguard.authoring import suites
from irguard.authoring.tables import Table
from irguard.isolation import blame, server
from irguard.isolation.messages import Milestone
from irguard.model import Declaration, Finding, Kind, TableAccount
from irguard.subjects import SUITES
from irguard.subjects.compiled import toolchain_in_use
from irguard.subjects.results import Discovery

_DECLARES = re.compile(rb"irguard|@suite\b|\bsuite\(")


def discover(sources: Sequence[str], skip: Sequence[str]) -> Discovery:
    imported: set[str] = set()
    failures: dict[str, Finding] = {}
    foreign: set[str] = set()
    waiting = list(sources)
    while waiting:
        name = waiting.pop(0)
        if name in imported or name in skip:
            continue
        server.report_milestone(Milestone(name))
        try:
            module = importlib.import_module(name)
        except BaseException as error:
            failures[name] = blame.from_exception(error)
            foreign.update([name] if blame.hidden_package(error) else [])
            continue
        imported.add(name)
        for folder in map(Path, getattr(module, "__path__", ())):
            children = _children(folder)
            waiting += [f"{name}.{child}" for child in children]
            failures |= {f"{name}/{path.name}": _cannot_import(path) for path in _unimportable(folder, children)}
    # A module that failed half-way may have declared some, and again each time that another imported it.
    found = {(suite.module, suite.name, suite.function.__code__): suite for suite in suites.declared}
    declarations = tuple(_declaration(suite) for suite in found.values() if suite.module not in failures)
    return Discovery(toolchain_in_use(), declarations, frozenset(imported), failures, frozenset(foreign))


def _children(folder: Path) -> dict[str, Path]:
    """What each name under this package imports."""
    children = {}
    for path in sorted(folder.iterdir()):
        # Folders with no __init__.py are packages too. One with a name such as `old-scripts` may not be meant as one.
        if path.is_dir() and "." not in path.name and _may_hold_suites(path, any_module=path.name.isidentifier()):
            children[path.name] = path
    for module in pkgutil.iter_modules([str(folder)]):
        children[module.name] = folder / (module.name if module.ispkg else f"{module.name}.py")
    return {name: path for name, path in sorted(children.items()) if name != "__main__"}


def _unimportable(folder: Path, children: dict[str, Path]) -> list[Path]:
    """Suites under a name with a dot in it, or in a folder that a module of the same name hides."""
    others = {*folder.iterdir()} - {*children.values(), folder / "__init__.py", folder / "__main__.py"}
    return sorted(path for path in others if not path.name.startswith(".") and _may_hold_suites(path))


def _may_hold_suites(path: Path, any_module: bool = False) -> bool:
    files = path.rglob("*.py") if path.is_dir() else [path]
    return any(any_module or _DECLARES.search(it.read_bytes()) for it in files if it.suffix == ".py" and it.is_file())


def _cannot_import(path: Path) -> Finding:
    cause = "its name has a dot" if "." in path.name.removesuffix(".py") else "something beside it has the same name"
    return Finding(
        Kind.ERROR, f"this seems to declare a suite, but Python cannot import it: {cause}; rename it", str(path)
    )


def _declaration(suite: suites.Suite) -> Declaration:
    code = inspect.unwrap(suite.function).__code__
    return Declaration(
        name=suite.name,
        kind=SUITES,
        module=suite.module,
        source=suite.module,
        file=code.co_filename,
        line=code.co_firstlineno,
        builds=tuple(suite.builds),
        archs=suite.archs,
        budget=suite.budget,
        threaded=suite.threaded,
        expected_errors=suite.expected_errors,
        table=None if suite.table is None else _summary(suite.table),
        flavors=suite.flavors,
    )


def _summary(table: Table) -> TableAccount:
    fates = collections.Counter(row.fate.value for row in table.rows)
    failures = tuple((row.line, str(row.reason)) for row in table.rows if row.fate.value == "failed")
    return TableAccount(str(table.path), dict(fates), failures)
