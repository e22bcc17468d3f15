"""`irguard.ir_module` and `irguard.hip_module`."""

import operator
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from irguard.findings import CompileError
from irguard.frontends import session, swallowed
from irguard.frontends.modules import arguments, calls, hip, plain
from irguard.frontends.modules import flags as command_line
from irguard.frontends.modules.images import Image
from irguard.frontends.modules.programs import LoadedModule
from irguard.model import Dim3

_LISTED_KERNELS = 20


def ir_module(text: str | Path) -> "KernelModule":
    """The kernels of some LLVM IR for AMDGPU: the text itself, or the `Path` of a file.

    Raises `CompileError` if LLVM does not take it.
    """
    if isinstance(text, str) and "\n" not in text and text.endswith((".ll", ".bc")):
        raise TypeError(f"ir_module takes the IR itself, or a Path: ir_module(Path({text!r}))")
    if not isinstance(text, str | Path):
        raise TypeError(f"ir_module takes the IR as a str, or a Path, and got {type(text).__name__}")
    image = _image_of(text)
    return KernelModule(lambda arch, instance: image, has_templates=False)


def hip_module(source: str | Path, flags: Sequence[str] = ()) -> "KernelModule":
    """The kernels of a HIP C++ file, with `flags` as hipcc takes them. It is compiled at the first launch."""
    if "\n" in os.fspath(source):
        raise TypeError("hip_module takes the path of a file, and got source text")
    if isinstance(flags, str):
        raise TypeError(f"flags is a list, such as {flags.split()!r}")
    path, grouped = _found(Path(source)), command_line.grouped(map(os.fspath, flags))

    def compiled(arch: str, instance: str | None) -> Image:
        if instance is None:
            return hip.compile_file(path, grouped, [arch])
        return hip.compile_text(hip.naming([f"&{instance}"]), path.name, {}, [*grouped, ("-include", str(path))], arch)

    return KernelModule(compiled, has_templates=True)


class KernelModule:
    def __init__(self, compiled: Callable[[str, str | None], Image], has_templates: bool) -> None:
        """`compiled` takes the architecture, and perhaps an instance of a template that the source does not have."""
        self._compiled, self._has_templates = compiled, has_templates
        self._loaded: dict[tuple[str, str | None], LoadedModule] = {}
        self._kernels: dict[tuple[str, str], tuple[LoadedModule, str]] = {}

    def __getitem__(self, name: str) -> "ModuleFunction":
        """A kernel, by its name in the source, such as `scale` or `scale<64>`, or by its symbol."""
        if not isinstance(name, str):
            raise TypeError(f'a kernel is chosen by its name, as in module["scale"], and not by {name!r}')
        return ModuleFunction(self, name)

    def find(self, name: str, arch: str) -> tuple[LoadedModule, str]:
        """The kernel's module and its symbol."""
        if (name, arch) not in self._kernels:
            self._kernels[name, arch] = self._find(name, arch)
        return self._kernels[name, arch]

    def _find(self, name: str, arch: str) -> tuple[LoadedModule, str]:
        module = self._load(arch, None)
        found = [symbol for symbol, known in module.kernels.items() if name in (symbol, known)]
        found = found or [symbol for symbol, known in module.kernels.items() if known.partition("<")[0] == name]
        if len(found) == 1:
            return module, found[0]
        if self._has_templates and not found and ("<" in name or "::" in name):
            # Only clang knows what such a name means. The kernel runs beside the others if the file has it.
            other = self._load(arch, name)
            symbol = hip.symbol_named(other.text, 0)
            return module if symbol in module.kernels else other, symbol
        listed = [
            it if len({module.kernels[each] for each in found}) < len(found) else module.kernels[it]
            for it in found or module.kernels
        ]
        choices = ", ".join([*listed[:_LISTED_KERNELS], *(["..."] if listed[_LISTED_KERNELS:] else [])]) or "none"
        if found:
            raise LookupError(f"{len(found)} kernels are named `{name}`; choose one of {choices}")
        templates = f"; a template is named with its arguments, as in `{name}<64>`" if self._has_templates else ""
        raise LookupError(f"the module has no kernel `{name}`; it has {choices}{templates}")

    def _load(self, arch: str, instance: str | None) -> LoadedModule:
        if (arch, instance) not in self._loaded:
            whole = self._loaded.get((arch, None))
            self._loaded[arch, instance] = LoadedModule(self._compiled(arch, instance), arch, beside=whole)
        return self._loaded[arch, instance]


class ModuleFunction:
    def __init__(self, module: KernelModule, name: str) -> None:
        self._module, self.__name__ = module, name

    def __call__(self, *args: Any, grid: int | Sequence[int], block: int | Sequence[int], lds: int = 0) -> None:
        """Launch it on torch's current stream. `grid` counts workgroups, and `lds` the bytes of dynamic LDS."""
        import torch

        module, symbol = self._module.find(self.__name__, session.active.arch if session.active else _real_arch())
        program, stream = module.program(symbol), torch.cuda.current_stream().cuda_stream
        shape = calls.LaunchShape(stream, _sizes("grid", grid), _sizes("block", block), _size("lds", lds))
        packed = arguments.from_python(self.__name__, program.payload.arguments, args, _address_of)
        calls.submit(module, program, packed, shape)


def _image_of(text: str | Path) -> Image:
    flags = command_line.for_optimiser([])
    if isinstance(text, str):
        return plain.compile_text(text, flags)
    data = (path := _found(text)).read_bytes()
    if data.startswith(b"BC\xc0\xde"):
        raise CompileError(f"{path} is bitcode, and ir_module takes text; llvm-dis makes that")
    return plain.compile_text(data.decode(errors="replace"), flags, path)


def _found(path: Path) -> Path:
    """A relative path is looked for from the working folder, and then beside the file that gives it."""
    caller = swallowed.calling_line()
    places = dict.fromkeys([path.absolute(), *([Path(caller.file).absolute().parent / path] if caller else [])])
    for place in filter(Path.is_file, places):
        return place
    raise FileNotFoundError(f"there is no file {' or '.join(map(str, places))}")


def _real_arch() -> str:
    import torch

    if not (torch.version.hip and torch.cuda.is_available()):
        raise RuntimeError(
            "torch sees no AMD card, so launch it under `pytest --irguard-emulate` or in `irguard.emulate`"
        )
    return str(torch.cuda.get_device_properties(torch.cuda.current_device()).gcnArchName).partition(":")[0]


def _address_of(tensor: Any) -> int:
    if not (tensor.is_cuda or tensor.is_pinned()):
        raise TypeError(f"the tensor is on {tensor.device}, which a kernel cannot reach")
    return int(tensor.data_ptr())


def _sizes(name: str, given: int | Sequence[int]) -> Dim3:
    sizes = [_size(name, size) for size in (given if isinstance(given, Sequence) else [given])]
    if not 1 <= len(sizes) <= 3:
        raise TypeError(f"{name} is {given!r}; it has one, two or three sizes")
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z


def _size(name: str, given: Any) -> int:
    if not hasattr(given, "__index__") or abs(operator.index(given)) >= 2**63:
        raise TypeError(f"{name} takes integers, and got {given!r}")
    return operator.index(given)


swallowed.watch(ModuleFunction, "__call__", lambda function: function)
swallowed.watch(sys.modules[__name__], "_image_of", lambda text: ir_module)
