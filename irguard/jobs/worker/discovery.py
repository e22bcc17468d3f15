"""Imports the project's modules, and reports the suites that they declare."""

import collections
import importlib
import inspect
import pkgutil
from pathlib import Path

from irguard.authoring import suites
from irguard.authoring.tables import Table
from irguard.isolation import blame, server
from irguard.isolation.messages import Milestone
from irguard.jobs.discover import Discover, Discovery
from irguard.jobs.worker.entries import toolchain
from irguard.model import Declaration, Finding, TableAccount


def discover(job: Discover) -> Discovery:
    imported: set[str] = set()
    failures: dict[str, Finding] = {}
    waiting = list(job.modules)
    while waiting:
        name = waiting.pop(0)
        if name in imported or name in job.skip:
            continue
        server.reach(Milestone(name))
        try:
            module = importlib.import_module(name)
        except BaseException as error:
            failures[name] = blame.from_exception(error)
            continue
        imported.add(name)
        if job.search_packages:
            waiting += [f"{name}.{child}" for child in _children(list(getattr(module, "__path__", ())))]
    # A module that failed half-way may have declared some, and again each time that another imported it.
    found = {(suite.module, suite.name, suite.function.__code__): suite for suite in suites.declared}
    declarations = tuple(_declaration(suite) for suite in found.values() if suite.module not in failures)
    return Discovery(toolchain(), declarations, frozenset(imported), failures)


def _children(folders: list[str]) -> list[str]:
    names = {module.name for module in pkgutil.iter_modules(folders)}
    # Folders with no __init__.py are packages too, and `pkgutil` passes over them.
    subfolders = [path for folder in folders for path in Path(folder).iterdir() if path.is_dir()]
    names |= {path.name for path in subfolders if path.name.isidentifier() and any(path.rglob("*.py"))}
    return sorted(names - {"__main__"})


def _declaration(suite: suites.Suite) -> Declaration:
    code = inspect.unwrap(suite.function).__code__
    return Declaration(
        name=suite.name,
        module=suite.module,
        file=code.co_filename,
        line=code.co_firstlineno,
        builds=tuple(suite.builds),
        budget=suite.budget,
        threaded=suite.threaded,
        expected_errors=suite.expected_errors,
        table=None if suite.table is None else _account(suite.table),
    )


def _account(table: Table) -> TableAccount:
    fates = collections.Counter(row.fate.value for row in table.rows)
    failures = tuple((row.line, str(row.reason)) for row in table.rows if row.fate.value == "failed")
    return TableAccount(str(table.path), dict(fates), failures)
