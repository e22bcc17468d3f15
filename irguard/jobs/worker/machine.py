"""Says what this machine has."""

import ast
import contextlib
import importlib
import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
import torch

from irguard import frontends, subjects
from irguard.devices import CUDA, ROCM, Card
from irguard.findings import NeedsHip
from irguard.frontends.modules.clang import find_clang, find_headers
from irguard.isolation import blame
from irguard.jobs.machine import Examine, Examined, FindLacks, FindUses, TryCompiler, Uses
from irguard.model import Compiler, Frame
from irguard.model.targets import AssumedCard
from irguard.subjects.compiled import toolchain_in_use

_OLDEST_NVIDIA = (8, 0)


def find_card(job: object = None) -> Card | None:
    """Torch's current GPU. This starts its driver, after which the process must not fork."""
    if not torch.cuda.is_available():
        return None
    properties = torch.cuda.get_device_properties(torch.cuda.current_device())
    if torch.version.hip:
        return Card(ROCM, properties.name, properties.gcnArchName.partition(":")[0])
    arch = f"sm_{properties.major}{properties.minor}"
    if (properties.major, properties.minor) < _OLDEST_NVIDIA:
        raise RuntimeError(
            f"the {properties.name} is {arch}; the cuda device needs sm_80 or later, so use --device emulator"
        )
    return Card(CUDA, properties.name, arch)


def examine(job: Examine) -> Examined:
    toolchain = toolchain_in_use()
    releases = f"Python {platform.python_version()}, torch {torch.__version__}, NumPy {numpy.__version__}"
    properties = None
    if card := find_card():
        found = torch.cuda.get_device_properties(torch.cuda.current_device())
        properties = AssumedCard(found.name, found.multi_processor_count, round(found.total_memory / 2**30))
    names = tuple(compiler.name for compiler in toolchain.compilers)
    return Examined(
        f"{toolchain if names else 'no compiler loaded'}; {releases}", names, card, properties, *_hip_compiler()
    )


def _hip_compiler() -> tuple[str, tuple[str, ...]]:
    found, lacks = [], []
    try:
        found.append(f"clang {(clang := find_clang()).version} at {clang.path}")
    except NeedsHip as lack:
        lacks.append(str(lack))
    try:
        whose = (
            "ROCm's" if (headers := find_headers()).are_complete else "Triton's, with none for half, bfloat16 or fp8"
        )
        found.append(f"the headers of HIP {headers.version} in {headers.root} ({whose})")
    except NeedsHip as lack:
        lacks.append(str(lack))
    return ", and ".join(found), tuple(lacks)


def try_compiler(job: TryCompiler) -> Compiler | None:
    importlib.import_module(job.package)
    if not frontends.is_in_use(job.package):
        return None
    capture = frontends.capture_of(job.package)
    capture.load()
    return capture.identify()


def find_uses(job: FindUses) -> Uses:
    """The source is read, since an import inside a function has not run yet."""
    ran: set[str] = set()

    def note(event: str, args: tuple[Any, ...]) -> None:
        if event == "exec":  # `sys.modules` lacks those that failed or skipped
            ran.add(getattr(args[0], "co_filename", ""))

    sys.addaudithook(note)
    failures = subjects.current.discover(job.sources, ()).failures
    loaded = {*ran, *(str(getattr(module, "__dict__", {}).get("__file__")) for module in list(sys.modules.values()))}
    imports: list[tuple[Frame, bool]] = []
    for path in map(Path, sorted(loaded)):
        if _is_the_projects(path, job.root):
            with contextlib.suppress(OSError, SyntaxError, ValueError):
                found = _imports(ast.parse(path.read_bytes()), job.package, is_optional=False)
                imports += [(Frame(str(path), line), is_optional) for line, is_optional in found]
    return Uses(failures, tuple(imports))


def _is_the_projects(file: Path, root: Path) -> bool:
    is_installed = bool({"site-packages", "dist-packages"} & {*file.parts}) or str(file).startswith(blame.libraries)
    return file.is_relative_to(root) and not is_installed


def _imports(node: ast.AST, package: str, is_optional: bool) -> Iterator[tuple[int, bool]]:
    match node:
        case ast.Import(names=names) if any(alias.name.partition(".")[0] == package for alias in names):
            yield node.lineno, is_optional
        case ast.ImportFrom(module=str(name), level=0) if name.partition(".")[0] == package:
            yield node.lineno, is_optional
        case ast.Call(func=ast.Attribute(attr="importorskip"), args=[ast.Constant(value=name), *_]) if name == package:
            yield node.lineno, True
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, package, is_optional or isinstance(node, ast.If | ast.Try))


def find_lacks(job: FindLacks) -> list[str]:
    return frontends.named(job.frontend).native.lacks(job.arch)
