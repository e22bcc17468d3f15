"""Names a place in the user's code in a way that survives edits: `path/to/file::function`, or a test's id."""

import functools
import os
from collections.abc import Iterable
from itertools import accumulate, combinations
from pathlib import Path

from irguard.model import Finding, Frame
from irguard.settings.scopes import scopes_of


def site_of(finding: Finding, root: Path) -> str | None:
    """The innermost function in the kernel's own file. A helper in another file serves other kernels too."""
    stack = finding.stack or frames_of(finding)
    if not stack:
        return None
    frame = next(frame for frame in stack if frame.file == stack[-1].file)
    return "::".join(filter(None, (path_of(frame.file, root), ".".join(_names_around(frame)))))


def frames_of(finding: Finding) -> tuple[Frame, ...]:
    own = (Frame(finding.file, finding.line or 0),) if finding.file else ()
    return (*own, *finding.stack, *finding.other_stack)


def normalized(site: str) -> str:
    file, separator, rest = site.partition("::")
    return f"{os.path.normpath(file)}{separator}{rest}"


def containing(frames: Iterable[Frame], root: Path) -> set[str]:
    """Every site that has one of these lines."""
    found = set()
    for frame in frames:
        file = path_of(frame.file, root)
        found |= {file, *(f"{file}::{function}" for function in _ways_to_name(_names_around(frame)))}
    return found


def functions_around(frames: Iterable[Frame]) -> set[str]:
    return {name for frame in frames for name in _names_around(frame)}


def containing_test(test: str) -> set[str]:
    """The test's id, and those of its function, its classes, its file and its folders."""
    file, _, name = normalized(test).partition("::")
    folders = accumulate(file.split("/"), "{}/{}".format)
    names = name.partition("[")[0].split("::") if name else []
    return {normalized(test), *folders, *accumulate([file, *names], "{}::{}".format)}


def place_of_test(test: str, root: Path) -> Frame | None:
    """The start of its function, or of its file if it is inherited or generated."""
    file, *names = without_parameters(test).split("::")
    if not (root / file).is_file():
        return None
    path = str(root / file)
    return Frame(path, next((scope.first for scope in scopes_of(path) if list(scope.names) == names), 1))


def without_parameters(test: str) -> str:
    file, separator, name = test.partition("::")
    return f"{file}{separator}{name.partition('[')[0]}"


def is_gone(site: str, root: Path) -> bool:
    """Whether the project no longer has it. A site in an installed package cannot be looked up."""
    file, _, function = site.partition("::")
    if not (root / file).exists():
        return "/" not in file or (root / file.partition("/")[0]).is_dir()
    return bool(function) and not any(function in _ways_to_name(names) for _, _, names in scopes_of(str(root / file)))


@functools.cache
def path_of(file: str, root: Path) -> str:
    """From the project's root, or for an installed package from site-packages."""
    _, installed, rest = file.rpartition("/site-packages/")
    return rest if installed else os.path.relpath(root / file, root)


@functools.cache
def _ways_to_name(names: tuple[str, ...]) -> frozenset[str]:
    """A function includes those defined inside it, and may be named without the ones around it."""
    return frozenset(".".join(names[start:end]) for start, end in combinations(range(len(names) + 1), 2))


@functools.cache
def _names_around(frame: Frame) -> tuple[str, ...]:
    return max(
        (names for first, last, names in scopes_of(frame.file) if first <= frame.line <= last), key=len, default=()
    )
