"""What a result depended on, and how each such thing looks now. Workers and the cache share these definitions."""

import contextlib
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple


class Source(str, Enum):
    FILE = "file"
    """A file's contents."""
    PATH = "path"
    """Whether a path exists, as what, how long it is, and where it leads if it is a symbolic link."""
    LISTING = "listing"
    DISTRIBUTIONS = "distributions"
    """The packages whose metadata is in this folder."""
    MODULE = "module"
    """What an import of this name would find in this folder."""
    VARIABLE = "variable"
    ENVIRONMENT = "environment"
    """Every variable, as when `os.environ` is copied or listed."""


VARIABLES = (Source.VARIABLE, Source.ENVIRONMENT)


class Dependency(NamedTuple):
    source: Source
    name: str


@dataclass
class Observations:
    """How each dependency looked when a worker first used it."""

    seen: dict[Dependency, object] = field(default_factory=dict)
    unrepeatable: str = ""
    """The first thing that the worker used which cannot be looked at again, such as a subprocess, with its line."""


_stat, _readlink = os.stat, os.readlink  # a worker watches those in `os`


def listing(folder: str) -> tuple[str, ...] | None:
    try:
        return tuple(sorted(name for name in os.listdir(folder) if name != "__pycache__"))
    except (OSError, ValueError):
        return None


def look_at(dependency: Dependency, list_folder: Callable[[str], tuple[str, ...] | None] = listing) -> object:
    """How something on disk looks now. For a file that is its timestamps, and the cache then hashes its contents."""
    source, name = dependency
    if source is Source.LISTING:
        # `os.scandir` also tells which names are folders and links.
        names = list_folder(name)
        return names and [(each, _kind(os.path.join(name, each))) for each in names]
    if source is Source.DISTRIBUTIONS:
        return [entry for entry in list_folder(name) or () if entry.lower().endswith(("-info", ".egg"))]
    if source is Source.MODULE:
        folder, module = os.path.split(name)
        found = [entry for entry in list_folder(folder) or () if entry.partition(".")[0] == module]
        return found, module in found and _status(os.path.join(name, "__init__.py")) is not None
    status = _status(name)
    if source is Source.PATH or status is None or stat.S_ISDIR(status.st_mode):
        return _kind(name), status.st_size if status and stat.S_ISREG(status.st_mode) else 0
    return FileVersion(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class FileVersion(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    changed_ns: int


def _kind(path: str) -> tuple[int | None, str | None]:
    """Its type, and if it is a link, its target."""
    status, target = _status(path), None
    with contextlib.suppress(OSError, ValueError):
        target = _readlink(path)
    return None if status is None else stat.S_IFMT(status.st_mode), target


def _status(path: str) -> os.stat_result | None:
    try:
        return _stat(path)
    except (OSError, ValueError):
        return None
