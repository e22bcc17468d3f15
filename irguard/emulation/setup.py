"""Calls the project's set-up, once the card is there and before any of its other code is imported."""

import inspect
import pkgutil
import runpy
import sys
import traceback
from pathlib import Path

from irguard.model import CannotStart


def call(name: str, root: Path, arch: str) -> None:
    """`name` is a Python file, a module, or `module:function`."""
    sys.path.insert(0, str(root))
    try:
        if name.endswith(".py"):
            runpy.run_path(name, run_name="irguard_setup")
        elif not inspect.ismodule(hook := pkgutil.resolve_name(name if ":" in name else f"{name}:")):
            hook(*[arch][: len(inspect.signature(hook).parameters)])
    except Exception as error:
        raise CannotStart(f"the set-up {name} failed\n{traceback.format_exc().rstrip()}") from error
