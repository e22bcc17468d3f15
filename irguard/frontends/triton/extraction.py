"""Reads a `Program` out of what Triton compiled."""

import hashlib
import json
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from irguard.frontends.debug_info import plain_ir, plain_isa, with_denormal_mode
from irguard.frontends.triton import device_library
from irguard.frontends.triton.arguments import KernelParameter
from irguard.frontends.triton.internals import TRITON
from irguard.ir.debug import DebugWriter
from irguard.model import Program, Target
from irguard.model.grouping import group_by_key

# Not hashed as options: each is in the launcher's text, or is the same for a whole toolchain and architecture.
_NOT_OPTIONS = (
    *("hash", "name", "target", "triton_version", "shared", "tensordesc_meta", "ir_override"),
    *("allowed_dot_input_precisions", "supported_fp8_dtypes", "deprecated_fp8_dot_operand_dtypes"),
)
_SHF_ALLOC, _SHT_NOBITS = 2, 8  # from elf.h


@dataclass(frozen=True)
class CompiledCode:
    """What only this front end reads of a program. Do not rename it: the pickles of cached programs name it."""

    threads: int
    shared: int
    clusters: int
    isa: str = field(repr=False)
    """AMD's assembly. NVIDIA's is disassembled when it is asked for."""
    binary: bytes = field(repr=False)
    refusal: str
    """What keeps irguard from launching it on a real card, if anything does."""
    is_cooperative: bool = False


def extract(
    metadata: Any, files: Mapping[str, str], parameters: Sequence[KernelParameter], target: Target, lines: bool
) -> Program:
    stages = by_stage(files)
    code = CompiledCode(
        threads=metadata.num_warps * target.wave_size,
        shared=metadata.shared,
        clusters=metadata.num_ctas,
        isa="" if target.is_nvidia else plain_isa(stages["amdgcn"].read_text()),
        binary=stages["cubin" if target.is_nvidia else "hsaco"].read_bytes(),
        refusal=next(_refusals(metadata), ""),
        is_cooperative=metadata.launch_cooperative_grid,
    )
    ir = stages["llir"].read_text()
    device_ir = plain_ir(ir)
    if lines and "ttgir" in stages:
        ir = device_library.marked(ir, stages["ttgir"].read_text())
    return Program(
        frontend="triton",
        name=metadata.name,
        arch=target.arch,
        device_ir=device_ir,
        launcher="".join(f"{line}\n" for line in _launcher(metadata, parameters, code)),
        options=json.dumps(_options(metadata), indent=1, sort_keys=True) + "\n",
        annotated_ir=text_to_run(ir, metadata.name, parameters, lines),
        specialization=_specialization(metadata, parameters),
        binary_digest=_digest_of_loaded_sections(code.binary),
        computes_in_masked_lanes=True,
        payload=code,
    )


def by_stage(files: Mapping[str, str]) -> dict[str, Path]:
    """The files of a compiled kernel, by their suffix."""
    return {Path(name).suffix[1:]: Path(path) for name, path in files.items()}


def text_to_run(ir: str, kernel: str, parameters: Sequence[KernelParameter], lines: bool) -> str:
    """A program's `annotated_ir`."""
    return with_denormal_mode(_annotated(ir, kernel, parameters) if lines else plain_ir(ir))


def _digest_of_loaded_sections(elf: bytes) -> str:
    """The others hold line tables, and with them the source's path."""
    table, entry_size, count = struct.unpack_from("<Q10xHH", elf, 40)
    digest = hashlib.sha256()
    for index in range(count):
        kind, flags, start, size = struct.unpack_from("<4xIQ8xQQ", elf, table + index * entry_size)
        if flags & _SHF_ALLOC and kind != _SHT_NOBITS:
            digest.update(elf[start : start + size])
    return digest.hexdigest()


def _annotated(ir: str, kernel: str, parameters: Sequence[KernelParameter]) -> str:
    """Adds the parameters' names, and blanks the files of Triton's own library, so that no finding points there."""
    library = rf'!DIFile\(filename: "[^"]*", (?=directory: "{re.escape(TRITON.folder())}[/"])'
    ir = re.sub(library, '!DIFile(filename: "", ', ir)
    passed = [parameter for parameter in parameters if not parameter.is_constant]
    # A descriptor takes several places, and the first is its tensor's.
    known = next((place + 1 for place, parameter in enumerate(passed) if parameter.is_descriptor), len(passed))
    names = DebugWriter(ir)
    names.name_parameters(kernel, {place: parameter.name for place, parameter in enumerate(passed[:known])})
    return f"{ir}{names}"


def _refusals(metadata: Any) -> Iterator[str]:
    if getattr(metadata, "tensordesc_meta", None):
        yield "a tensor descriptor that the host encodes for the hardware"
    if metadata.num_ctas > 1:
        yield "a cluster launch"
    if metadata.launch_cooperative_grid:
        yield "a cooperative launch"


def _launcher(metadata: Any, parameters: Sequence[KernelParameter], code: CompiledCode) -> Iterator[str]:
    """No names, so that a rename moves no hash. Constants are left out too: what they do is in the IR."""
    yield f"launch {metadata.name} with {code.threads} threads"
    yield f"dynamic LDS: {code.shared} bytes"
    for parameter in parameters:
        if not parameter.is_constant:
            yield f"argument {'.'.join(map(str, parameter.path))}: {parameter.assumed}"
    for descriptor in getattr(metadata, "tensordesc_meta", None) or ():
        yield f"descriptor: {json.dumps(descriptor, sort_keys=True)}"


def _options(metadata: Any) -> dict[str, Any]:
    """They include the variables in force that Triton knows to change its code."""
    options = {name: value for name, value in metadata._asdict().items() if name not in _NOT_OPTIONS}
    # By contents, so that the hash is the same wherever a library lies.
    libraries = options["extern_libs"] or ()
    options["extern_libs"] = {name: hashlib.sha256(Path(path).read_bytes()).hexdigest() for name, path in libraries}
    return options


def _specialization(metadata: Any, parameters: Sequence[KernelParameter]) -> str:
    alike = group_by_key((it.assumed, it.name) for it in parameters if not it.is_constant)
    constants = [f"{parameter.name}={parameter.assumed}" for parameter in parameters if parameter.is_constant]
    constants += [f"num_warps={metadata.num_warps}", f"num_stages={metadata.num_stages}"]
    groups = [f"{', '.join(names)}: {assumed}" for assumed, names in alike.items()]
    return "; ".join([*groups, ", ".join(constants)])
