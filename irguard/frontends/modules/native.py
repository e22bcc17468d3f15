"""Links a program with ROCm's device library, and launches it on an AMD card."""

import ctypes
import functools
import importlib
import tempfile
from ctypes import byref, c_void_p
from pathlib import Path
from typing import Any

from irguard.findings import CompileError, NeedsHip
from irguard.frontends.modules import linking
from irguard.frontends.modules.clang import find_clang, rocm_root
from irguard.frontends.protocol import packed
from irguard.ir.entities import with_addresses
from irguard.model import Launch, Program, Unsupported
from irguard.model.program import Variables


def launch(launch: Launch, stream: int) -> None:
    """Raises RuntimeError if HIP refuses."""
    if launch.cluster:
        raise Unsupported(
            "a cluster launch", reason=f"`{launch.kernel}` is hashed, but irguard cannot launch it on a card"
        )
    function = _function(launch.program, launch.variables)
    with packed(launch.args) as pointers:
        arguments = (function, *launch.grid, *launch.block, launch.dynamic_lds, c_void_p(stream), pointers)
        if launch.is_cooperative:
            _call("hipModuleLaunchCooperativeKernel", *arguments)
        else:
            _call("hipModuleLaunchKernel", *arguments, None)


def lacks(arch: str) -> list[str]:
    try:
        _runtime()
        _link("", arch, ())
    except (OSError, NeedsHip, CompileError) as error:
        return [f"LLVM IR and HIP C++ need ROCm's runtime, clang and linker on an AMD card: {error}"]
    return []


def code_object(program: Program, variables: Variables) -> bytes:
    llvm_ir = linking.with_library(with_addresses(program.device_ir, variables), is_for_a_card=True)
    return _link(llvm_ir, program.arch, program.payload.flags)


def _link(llvm_ir: str, arch: str, flags: tuple[str, ...]) -> bytes:
    root = rocm_root()
    library = ["-nogpulib"] if "@__oc" not in llvm_ir else [f"--rocm-path={root}"] if root else []
    with tempfile.NamedTemporaryFile(suffix=".hsaco") as file:
        done = find_clang().on_ir(arch, [*flags, *library, "-o", file.name], llvm_ir)
        if done.returncode:
            raise CompileError(f"clang cannot make a code object for {arch}\n{done.stderr.strip()}")
        return Path(file.name).read_bytes()


@functools.cache
def _function(program: Program, variables: Variables) -> c_void_p:
    module, function = c_void_p(), c_void_p()
    _call("hipModuleLoadData", byref(module), code_object(program, variables))
    _call("hipModuleGetFunction", byref(function), module, program.name.encode())
    return function


def _call(name: str, *args: Any) -> None:
    if status := getattr(_runtime(), name)(*args):
        raise RuntimeError(f"{name}: {_runtime().hipGetErrorString(status).decode()}")


@functools.cache
def _runtime() -> ctypes.CDLL:
    """The one that torch has loaded, since streams and memory belong to it."""
    importlib.import_module("torch")
    mapped = (line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    loaded = (path for path in mapped if Path(path).name.startswith("libamdhip64.so") and "irguard-rocm-" not in path)
    library = ctypes.CDLL(next(loaded, "libamdhip64.so"))
    library.hipGetErrorString.restype = ctypes.c_char_p
    return library
