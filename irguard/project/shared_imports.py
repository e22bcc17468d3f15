"""Finds what files of tests begin by importing, so that one worker can do that for all of them."""

import ast
import functools
import itertools
import operator
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from irguard import frontends
from irguard.subjects import ImportStep

_LOADED = {*sys.stdlib_module_names, "torch", "numpy", "pytest", "collections.abc"}
"""It does not matter when a file imports these."""
_SET_PYTEST_UP = (
    *("conftest.py", "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg", "setup.py"),
)

Steps = tuple[ImportStep, ...]


class SharedImports:
    """A file that is missed, or one that is no test, changes only how much is shared."""

    def __init__(self, root: Path, paths: Sequence[str]) -> None:
        self._root, self._paths = root, paths

    def of(self, file: str | None) -> list[Steps]:
        """The file's first steps, cut wherever another file's part from them. With None, those of the first file."""
        first = next(iter(self._all.values()), ())  # discovery begins with these
        others = [first, *(each for path, each in self._all.items() if path != self._root / (file or ""))]
        return cut_where_others_part(steps_of(self._root / file, self._root) if file else first, others)

    @functools.cached_property
    def _all(self) -> dict[Path, Steps]:
        given = (self._root / path.partition("::")[0] for path in self._paths)
        files = (file for path in given for file in ([path] if path.is_file() else sorted(path.rglob("*test*.py"))))
        return {file: steps_of(file, self._root) for file in files if file.name != "conftest.py"}


def cut_where_others_part(steps: Steps, others: Sequence[Steps]) -> list[Steps]:
    cuts = {0, *(sum(itertools.takewhile(bool, map(operator.eq, steps, other))) for other in others)}
    return [steps[start:end] for start, end in itertools.pairwise(sorted(cuts))]


def steps_of(file: Path, root: Path) -> Steps:
    """All that happens, in order, up to its first statement that is not an import."""
    folders = [folder for folder in file.parents if folder.is_relative_to(root)]
    anchor = next((it for folder in folders for name in _SET_PYTEST_UP if (it := folder / name).is_file()), None)
    if anchor is None:
        return ()
    steps = [ImportStep(os.path.relpath(anchor, root))]
    packages = list(itertools.takewhile(lambda folder: (folder / "__init__.py").is_file(), file.parents))
    if not any(_statements(package / "__init__.py") for package in packages):
        on_path = (packages[-1] if packages else file).parent
        for module, name in _leading_imports(file):
            package = module.partition(".")[0]
            is_beside = (on_path / package).is_dir() or (on_path / f"{package}.py").is_file()
            steps.append(ImportStep(steps[0].anchor, module, name, str(on_path) if is_beside else None))
    return tuple(dict.fromkeys(steps))


def _leading_imports(file: Path) -> Iterator[tuple[str, str | None]]:
    """Each module, after the packages above it, and each name that is taken from one."""
    compilers = list[str]()
    for statement in _statements(file):
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                if (package := alias.name.partition(".")[0]) in frontends.PACKAGES:
                    compilers.append(alias.name)
                elif package not in _LOADED:
                    yield from _with_packages(alias.name)
        elif not isinstance(statement, ast.ImportFrom) or not statement.module or statement.level:
            break
        elif statement.module not in _LOADED:
            yield from _with_packages(statement.module)
            yield from ((statement.module, alias.name) for alias in statement.names)
    # A compiler can be imported at any time. As the last step, it parts no files that import the same library.
    for module in compilers:
        yield from _with_packages(module)


def _with_packages(module: str) -> Iterator[tuple[str, None]]:
    return ((each, None) for each in itertools.accumulate(module.split("."), "{}.{}".format) if each not in _LOADED)


def _statements(file: Path) -> list[ast.stmt]:
    """Without its docstring. A file that cannot be read has one, which is no import."""
    try:
        module = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return [ast.Pass()]
    return module.body[ast.get_docstring(module) is not None :]
