"""What lets a cached result outlast a move of its checkout."""

import functools
import io
import mmap
import os
import pickle
import re
from pathlib import Path
from typing import Any, NamedTuple

_ROOT = "\0"
"""Stands for the checkout's folder. No path or variable can hold it."""


class PathsAfterMove(NamedTuple):
    """A path may have been reached from the checkout, or have been given whole, and nothing tells which."""

    likely: str
    other: str
    """It need not exist. If it does, it counts too."""


def without_root(text: str, root: str) -> str:
    return re.sub(_pattern(root), _ROOT, text) if root in text else text


def with_root(text: str, root: str) -> str:
    return text.replace(_ROOT, root)


@functools.cache
def names_folder(file: str, root: str) -> bool:
    """Code that gives a path in full does not follow a move."""
    try:
        with open(file, "rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            return re.search(os.fsencode(_pattern(root)), contents) is not None
    except (OSError, ValueError):  # unreadable, or empty
        return False


def _pattern(root: str) -> str:
    return rf"{re.escape(root)}(?<![\w./-]{re.escape(root)})(?![\w.-])"


def paths_after_move(path: str, old_root: str, new_root: str, fixed_folders: tuple[str, ...]) -> PathsAfterMove:
    """`fixed_folders`, each with its last slash, are named in full by whatever uses them."""
    shared = os.path.commonpath([path, old_root])
    if shared == old_root:
        return PathsAfterMove(os.path.join(new_root, path[len(old_root) :].lstrip("/")), path)
    moved = os.path.normpath(os.path.join(new_root, os.path.relpath(path, old_root)))
    is_fixed = shared == "/" or f"{path}/".startswith(fixed_folders)
    return PathsAfterMove(path, moved) if is_fixed else PathsAfterMove(moved, path)


def after_move(value: Any, old_root: str, new_root: str) -> Any:
    """A copy, whose paths and messages name the new folder."""

    class Writing(pickle.Pickler):
        def persistent_id(self, part: Any) -> bytes | None:
            if not isinstance(part, Path) and type(part) is not str:
                return None
            text = without_root(str(part), old_root)
            return None if text == str(part) else pickle.dumps(type(part)(with_root(text, new_root)))

    class Reading(pickle.Unpickler):
        def persistent_load(self, part: bytes) -> Any:
            return pickle.loads(part)

    Writing(data := io.BytesIO()).dump(value)
    return Reading(io.BytesIO(data.getvalue())).load()
