"""Finds a clang and HIP's headers, and runs that clang."""

import functools
import importlib.machinery
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from irguard.findings import NeedsHip
from irguard.frontends import session
from irguard.frontends.flavors import CLANG_VARIABLE

_NEWEST, _OLDEST = 30, 18
_RUNTIME_HEADER = "include/hip/hip_runtime.h"
_GET_CLANG = "install ROCm, which needs no GPU, or a clang of release 18 or later, such as `apt install clang-22`"
_GET_HEADERS = "install ROCm, which needs no GPU, or Triton, whose wheel has the main ones: `pip install triton`"


@dataclass(frozen=True)
class Clang:
    path: str

    def run(self, *args: str | Path, text: str | None = None) -> "subprocess.CompletedProcess[str]":
        command = [self.path, "--driver-mode=g++", *args, "-fno-color-diagnostics"]
        with session.unwatched():
            return subprocess.run(command, input=text or "", capture_output=True, encoding="utf-8", errors="replace")

    @property
    def description(self) -> str:
        """It differs between any two builds."""
        open(self.path, "rb").close()  # each time, since the first may be unwatched, and cached results depend on it
        return self._description

    @functools.cached_property
    def _description(self) -> str:
        done = self.run("--version")
        if done.returncode or "clang version" not in done.stdout:
            raise NeedsHip(f"clang, and {self.path} is none; {_GET_CLANG}")
        return done.stdout.partition("\n")[0]

    @property
    def version(self) -> str:
        return str(re.findall(r"clang version (\d[\w.]*)", self.description)[0])

    def on_ir(self, arch: str, flags: Sequence[str], llvm_ir: str) -> "subprocess.CompletedProcess[str]":
        """The result is printed, unless the flags name a file for it."""
        target = ("--target=amdgcn-amd-amdhsa", f"-mcpu={arch}", "-w", "-Qunused-arguments", "-fno-crash-diagnostics")
        return self.run(*target, "-o", "-", *flags, "-x", "ir", "-", text=llvm_ir)


@dataclass(frozen=True)
class Headers:
    root: Path
    """It has `include/hip`."""
    are_complete: bool
    """Triton's wheel lacks those for half, bfloat16 and fp8, and ROCm's libraries."""

    @functools.cached_property
    def version(self) -> str:
        text = (self.root / "include/hip/hip_version.h").read_text(errors="replace")
        return ".".join(re.findall(r"#define HIP_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", text))


def rocm_root() -> Path | None:
    """The user's own ROCm."""
    named = [os.environ.get(name) for name in ("ROCM_PATH", "ROCM_HOME", "HIP_PATH")]
    tool = shutil.which("hipconfig")
    for root in filter(None, [*named, tool and Path(tool).resolve().parents[1], "/opt/rocm"]):
        # The emulated card's ROCm links to the folders of the real one, or to Triton's headers.
        real = Path(root, "include").resolve().parent
        if (real / _RUNTIME_HEADER).is_file() and real.parts[-2:] != ("backends", "amd"):
            return real
    return None


def named_clang() -> Clang | None:
    """The flavor's, if it names one."""
    if not (name := os.environ.get(CLANG_VARIABLE)):
        return None
    if (path := shutil.which(name)) is None:
        raise NeedsHip(f"{name}, which {CLANG_VARIABLE} names")
    return _clang_at(path)


def find_clang() -> Clang:
    if named := named_clang():
        return named
    root = rocm_root()
    in_rocm = [str(root / folder / "clang") for folder in ("llvm/bin", "lib/llvm/bin")] if root else []
    for name in (*in_rocm, *(f"clang-{release}" for release in range(_NEWEST, _OLDEST - 1, -1)), "clang"):
        if path := shutil.which(name):
            return _clang_at(path)
    raise NeedsHip(f"clang; {_GET_CLANG}")


def find_headers() -> Headers:
    if root := rocm_root():
        return Headers(root, are_complete=True)
    # Triton is not imported, and may be hidden from imports.
    spec = importlib.machinery.PathFinder.find_spec("triton", sys.path)
    for folder in (spec and spec.submodule_search_locations) or ():
        if (root := Path(folder, "backends", "amd").resolve()).joinpath(_RUNTIME_HEADER).is_file():
            return Headers(root, are_complete=False)
    raise NeedsHip(f"HIP's headers; {_GET_HEADERS}")


_clang_at = functools.cache(Clang)
