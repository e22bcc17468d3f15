"""Builds the C in this folder for this CPU, once, and loads it."""

import ctypes
import functools
import hashlib
import os
import re
import shlex
import subprocess
import tempfile
from ctypes import c_bool, c_char_p, c_int, c_int64, c_void_p
from dataclasses import dataclass
from pathlib import Path

from irguard.store import DiskStore

SWITCH = "IRGUARD_NATIVE"
"""With the value 0, the engine is not used. Results and budgets stay the same."""
SOURCES = Path(__file__).parent
# fmt: off
FLAGS = (
    "-std=gnu11", "-O3", "-march=native", "-mprefer-vector-width=512", "-shared", "-fPIC",
    "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno",
)
# fmt: on
_SIGNATURES = {
    "vm_new": (c_void_p, c_void_p),
    "vm_run": (c_char_p, c_void_p, c_void_p, c_int64, c_int64),
    "vm_compare": (c_char_p, c_void_p, c_void_p),
    "vm_runs": (c_int64, c_void_p, c_int, c_bool, c_void_p, c_int64),
    "vm_commit": (None, c_void_p, c_int),
    "vm_free": (None, c_void_p),
    **dict.fromkeys(("vm_multiply32", "vm_multiply64"), (None, *[c_void_p] * 3, c_int64, *[c_int] * 3, c_void_p)),
}


@dataclass(frozen=True)
class LibraryBuild:
    library: ctypes.CDLL | None
    why_not: str = ""


def library() -> ctypes.CDLL | None:
    return build().library


def build() -> LibraryBuild:
    return (
        LibraryBuild(None, f"{SWITCH} is 0") if os.environ.get(SWITCH) == "0" else _build(os.environ.get("CC") or "cc")
    )


@functools.cache
def _build(compiler: str) -> LibraryBuild:
    command = shlex.split(compiler)
    sources = sorted(SOURCES.glob("*.[ch]"))
    features = re.search(r"(?m)^flags.*", Path("/proc/cpuinfo").read_text())
    digest = hashlib.sha256(repr((compiler, FLAGS, features and features[0])).encode())
    for source in sources:
        digest.update(source.read_bytes())

    with tempfile.TemporaryDirectory(prefix="irguard-vm-") as folder:
        built = Path(folder, "vm.so")

        def compile() -> bytes:
            files = [source for source in sources if source.suffix == ".c"]
            subprocess.run([*command, *FLAGS, *files, "-o", built], check=True, capture_output=True, text=True)
            return built.read_bytes()

        try:
            built.write_bytes(DiskStore.shared().remember(f"vm {digest.hexdigest()}", compile))
            loaded = ctypes.CDLL(str(built))
        except subprocess.CalledProcessError as error:
            return LibraryBuild(None, f"`{compiler}` cannot build it: {error.stderr.strip()[-500:]}")
        except FileNotFoundError:
            return LibraryBuild(None, f"there is no C compiler `{compiler}`")
        except OSError as error:
            return LibraryBuild(None, str(error))
    for name, (result, *arguments) in _SIGNATURES.items():
        getattr(loaded, name).restype, getattr(loaded, name).argtypes = result, arguments
    return LibraryBuild(loaded)
