"""Calls the project's set-up, once the card is there and before any of its other code is imported."""

import contextlib
import inspect
import os
import pkgutil
import runpy
import sys
import tempfile
from pathlib import Path

import torch

from irguard.card.extended import rocm
from irguard.frontends import session
from irguard.isolation import folders
from irguard.model import target_for
from irguard.subjects import SubjectSource

_for_life = contextlib.ExitStack()
_called: set[tuple[Path, str, str]] = set()


def enter(source: SubjectSource) -> None:
    """Make a worker the project's."""
    os.chdir(source.root)
    sys.path.insert(0, str(source.root))
    torch.default_generator.manual_seed(0)
    call_setup(source.root, source.setup, session.current().arch)


def call_setup(root: Path, name: str | None, arch: str) -> None:
    """`name` is a Python file, a module, or `module:function`. A process calls it once, however many blocks it has."""
    if name is None or (key := (root, name, arch)) in _called:
        return
    if sys.path[0] != str(root):
        sys.path.insert(0, str(root))
    _called.add(key)  # beforehand, since the set-up may itself emulate a block
    try:
        if name.endswith(".py"):
            runpy.run_path(name, run_name="irguard_setup")
        elif not inspect.ismodule(hook := pkgutil.resolve_name(name if ":" in name else f"{name}:")):
            hook(*[arch][: len(inspect.signature(hook).parameters)])
    except BaseException:
        _called.remove(key)
        raise


def provide_rocm() -> None:
    """Suites have to ask, since code that finds ROCm where it found none may choose other kernels."""
    is_in_worker = hasattr(folders, "current")
    if is_in_worker and not (current := session.current()).native:
        folder = tempfile.mkdtemp(prefix=rocm.PREFIX, dir=folders.current.scratch)
        _for_life.enter_context(rocm.installed_in(Path(folder), target_for(current.arch)))
