"""Tells code that needs a HIP library, which no emulator of IR can run, from code that fails."""

import ctypes.util
import importlib.util
import re
import shutil
import sys

_LIBRARY = r"\blib(amdhip64|hip\w*|roc(?!ks)\w+|rccl|hsa-runtime64|amd_smi|MIOpen|c10_hip|torch_hip)\.so[.\d]*"
_COMPILER = r"\bhipcc\b|(CUDA|ROCM)_HOME environment variable is not set"
_PACKAGES = ("hip", "amdsmi", "rocm_sdk")
_IMPORT_OR_SKIP = rf"could not import '[\w.]+': No module named '({'|'.join(_PACKAGES)})'"


class NeedsHip(Exception):
    """Raise this in place of building or loading a HIP library, with the library's name. The test is then unchecked."""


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
    return bool(has_package or shutil.which("hipcc") or ctypes.util.find_library("amdhip64"))
