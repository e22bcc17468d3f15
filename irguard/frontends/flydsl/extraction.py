"""Reads a `Program` out of an MLIR module that is ready for its last pass."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irguard.frontends.flydsl import mlir
from irguard.frontends.flydsl.internals import FLYDSL, internal
from irguard.frontends.flydsl.line_tables import annotate
from irguard.model import Program

_TYPE_TOKEN = re.compile(r"(packed )?\(|\)|(?:array|vector)<(\d+) ?x|>|<|ptr(?:<\d+>)?|(?:bf|f|i)(\d+)\w*")


@dataclass(frozen=True)
class Payload:
    """What only this front end reads of a program. Do not rename it: the pickles of cached programs name it."""

    module: str
    """The whole MLIR module, as FlyDSL would hand it to `gpu-module-to-binary`."""
    parameter_sizes: tuple[int, ...]
    """Bytes of each argument of the host function."""
    stream_parameters: tuple[int, ...]
    kernel_parameter_sizes: dict[str, tuple[int, ...]]


def extract(
    module: Any,
    *,
    arch: str,
    binary_pass: str,
    llvm_options: Mapping[str, Any],
    explicit_names: tuple[str, ...],
    lines: bool,
) -> Program:
    host = [view.operation for view in module.body.operations if view.operation.name != "gpu.module"]
    entry = next(op for op in host if "llvm.emit_c_interface" in op.attributes)
    parameters = list(entry.regions[0].blocks[0].arguments)
    body = [view.operation for block in entry.regions[0].blocks for view in block.operations]
    launches = [op.opview for op in body if op.name == "gpu.launch_func"]
    streams = [launch.asyncObject for launch in launches if launch.asyncObject is not None]
    options = {
        "targets": [_without_paths(str(target)) for target in _gpu_module(module).attributes["targets"]],
        "binary": binary_pass,
        "llvm_options": dict(llvm_options),
    }
    kernels = {
        launch.kernel.value[-1]: tuple(_size_of(str(operand.type)) for operand in launch.kernelOperands)
        for launch in launches
    }
    device_ir = _translate(module)
    payload = Payload(
        module=module.operation.get_asm(enable_debug_info=lines, assume_verified=True),
        parameter_sizes=tuple(_size_of(str(parameter.type)) for parameter in parameters),
        stream_parameters=tuple(index for index, parameter in enumerate(parameters) if parameter in streams),
        kernel_parameter_sizes=kernels,
    )
    return Program(
        frontend="flydsl",
        name=entry.attributes["sym_name"].value,
        arch=arch,
        device_ir=device_ir,
        launcher="".join(op.get_asm(use_local_scope=True, assume_verified=True) + "\n" for op in host),
        options=json.dumps(options, indent=1, sort_keys=True) + "\n",
        annotated_ir=annotate(payload.module, _translate) if lines else device_ir,
        payload=payload,
        # Names may be left over from an earlier trace that was never compiled.
        explicit_names=tuple(name for name in explicit_names if name in kernels),
    )


def _gpu_module(module: Any) -> Any:
    found = mlir.top_level(module, "gpu.module")
    if len(found) != 1:
        raise FLYDSL.lacks(f"single `gpu.module` in a lowered launcher (it has {len(found)})")
    return found[0]


def _translate(module: Any) -> str:
    return str(internal("_mlir._mlir_libs._mlirDialectsLLVM", "translate_module_to_llvmir")(_gpu_module(module)))


def _without_paths(target: str) -> str:
    """Name each linked bitcode library by its contents, so that the hash is the same wherever it lies."""

    def by_contents(path: re.Match[str]) -> str:
        return f'"sha256:{hashlib.sha256(Path(path[1]).read_bytes()).hexdigest()}"'

    return re.sub(r"link = \[[^\]]*\]", lambda link: re.sub(r'"([^"]*)"', by_contents, link[0]), target)


def _size_of(llvm_type: str) -> int:
    """Bytes that a value of an LLVM-dialect type takes in the host's memory."""
    return _layout(list(_TYPE_TOKEN.finditer(llvm_type))[::-1])[0]


def _layout(tokens: list[re.Match[str]]) -> tuple[int, int]:
    """Size and alignment of the type at the top of the stack, which is consumed."""
    token = tokens.pop()
    if token[0] == "<":
        packed = bool(tokens.pop()[1])
        size, alignment = 0, 1
        while tokens[-1][0] != ")":
            field_size, field_alignment = _layout(tokens)
            field_alignment = 1 if packed else field_alignment
            size += -size % field_alignment + field_size
            alignment = max(alignment, field_alignment)
        del tokens[-2:]
        return size + -size % alignment, alignment
    if token[2]:
        size, alignment = _layout(tokens)
        tokens.pop()
        size *= int(token[2])
        return size, size if token[0].startswith("vector") else alignment
    size = (int(token[3]) + 7) // 8 if token[3] else 8
    return size, size
