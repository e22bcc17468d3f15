"""Tells code that needs more of HIP than irguard stands in for from code that fails.

No exception can pass through C code or out of a compiler's process. So what stops a stand-in is kept here until it can
be raised.
"""

import importlib.util
import re
import shutil
import sys
from pathlib import Path

from irguard.findings import NeedsHip
from irguard.frontends import session
from irguard.frontends.modules.clang import rocm_root

_LIBRARY = (
    r"\blib(amdhip64|irguard_hip|hip\w*|roc(?!ks)\w+|rccl|hsa-runtime64|amd_smi|MIOpen|c10_hip|torch_hip)\.so[.\d]*"
)
_COMPILER = r"\bhipcc\b|(CUDA|ROCM)_HOME environment variable is not set"
_PACKAGES = ("hip", "amdsmi", "rocm_sdk")
_IMPORT_OR_SKIP = rf"could not import '[\w.]+': No module named '({'|'.join(_PACKAGES)})'"

notes: Path | None = None
"""The file to which the stand-in for hipcc writes."""
_kept: list[BaseException] = []


def missing(error: BaseException) -> str | None:
    """What of HIP this exception says is missing."""
    if isinstance(error, NeedsHip):
        return str(error) or "a HIP library"
    if isinstance(error, ModuleNotFoundError) and error.name in _PACKAGES:
        return f"the package {error.name}"
    if type(error).__name__ == "Skipped" and (skipped := re.match(_IMPORT_OR_SKIP, str(error))):
        return f"the package {skipped[1]}"
    if isinstance(error, RuntimeError) and "doesn't have NCCL built in" in str(error):
        return "RCCL"
    if isinstance(error, OSError | ImportError):
        if library := re.search(_LIBRARY, str(error)):
            return library[0]
        if re.search(_COMPILER, str(error)):
            return "hipcc"
    return None


def is_installed() -> bool:
    """Whether this machine has any of it, so that code may run here which elsewhere needs HIP."""
    has_package = any(name in sys.modules or importlib.util.find_spec(name) for name in _PACKAGES)
    return bool(has_package or shutil.which("hipcc") or rocm_root())


def keep(error: BaseException) -> None:
    _kept[:] = _kept or [error]


def has_kept() -> bool:
    return bool(_kept)


def raise_kept() -> None:
    if _kept:
        raise _kept.pop()


def take_kept() -> BaseException | None:
    """Also what hipcc has lacked since the last call."""
    with session.unwatched():
        if notes is not None and notes.is_file():
            keep(NeedsHip(notes.read_text().partition("\n")[0]))
            notes.unlink()
    return _kept.pop() if _kept else None
