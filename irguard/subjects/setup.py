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

_for_life = contextlib.ExitStack()


def enter(root: Path, setup: str | None) -> None:
    """Make a worker the project's."""
    os.chdir(root)
    sys.path.insert(0, str(root))
    torch.default_generator.manual_seed(0)
    if setup is not None:
        call_setup(setup, session.current().arch)


def call_setup(name: str, arch: str) -> None:
    """`name` is a Python file, a module, or `module:function`."""
    if name.endswith(".py"):
        runpy.run_path(name, run_name="irguard_setup")
    elif not inspect.ismodule(hook := pkgutil.resolve_name(name if ":" in name else f"{name}:")):
        hook(*[arch][: len(inspect.signature(hook).parameters)])


def provide_rocm() -> None:
    """Suites have to ask, since code that finds ROCm where it found none may choose other kernels."""
    is_in_worker = hasattr(folders, "current")
    if is_in_worker and not (current := session.current()).native:
        folder = tempfile.mkdtemp(prefix=rocm.PREFIX, dir=folders.current.scratch)
        _for_life.enter_context(rocm.installed_in(Path(folder), target_for(current.arch)))
