"""A kernel's LLVM IR as it was before LLVM's optimiser, which still has the integer arithmetic of its source."""

import re
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from irguard.frontends import session as sessions
from irguard.frontends.debug_info import plain_ir
from irguard.frontends.triton.arguments import KernelParameter
from irguard.frontends.triton.extraction import by_stage, text_to_run
from irguard.frontends.triton.internals import internal
from irguard.frontends.triton.variants import Variants, options_of
from irguard.model import Program, Unsupported

_LIBRARY_SETTING = re.compile(r"^(@__oclc_\w+) = .* constant (i\d+) (\d+)", re.M)


class _SecondLowering(threading.local):
    skips_optimiser = False


_variants, _lowering = Variants(), _SecondLowering()


def register(
    program: Program, source: Any, metadata: Any, files: Mapping[str, str], parameters: Sequence[KernelParameter]
) -> None:
    stages = by_stage(files)
    if "ttgir" in stages and not _may_be_overridden(metadata):
        _variants.register(program, partial(_lower, program, stages["ttgir"].read_text(), source, metadata, parameters))


def before_optimiser(program: Program) -> Program:
    if (variant := _variants.of(program)) is None:
        raise Unsupported(f"`{program.name}` was given as LLVM IR, or may be overridden with some")
    return variant


def optimise_unless_skipped(session: sessions.Session, original: Any, /, *args: Any, **kwargs: Any) -> None:
    """The hook on Triton's call of LLVM's optimiser."""
    if not _lowering.skips_optimiser:
        original(*args, **kwargs)


def _may_be_overridden(metadata: Any) -> bool:
    override = getattr(metadata, "ir_override", None) or ""
    return bool(internal("knobs", "compilation").override) or override.endswith(".llir")


def _lower(program: Program, ttgir: str, source: Any, metadata: Any, parameters: Sequence[KernelParameter]) -> Program:
    """Only the stage that makes LLVM IR runs. So the layouts and LDS are the kernel's, and no machine code is made."""
    session, ir = sessions.current(), internal("_C.libtriton", "ir")
    backend, context = internal("compiler", "make_backend")(metadata.target), ir.context()
    stages: dict[str, Any] = {}
    _lowering.skips_optimiser = True
    try:
        with session.unwatched(), tempfile.NamedTemporaryFile("w", suffix=".ttgir") as file:
            file.write(ttgir)
            file.flush()
            backend.add_stages(stages, backend.parse_options(options_of(metadata)), source.language)
            ir.load_dialects(context)
            backend.load_dialects(context)
            module = ir.parse_mlir_module(file.name, context)
            module.context = context
            text = stages["llir"](module, metadata._asdict())
    except RuntimeError as error:
        raise Unsupported(f"Triton did not lower `{program.name}` a second time", reason=str(error)) from error
    finally:
        _lowering.skips_optimiser = False
    text = _with_constant_settings(text)
    annotated_ir = text_to_run(text, metadata.name, parameters, session.lines)
    return replace(program, device_ir=plain_ir(text), annotated_ir=annotated_ir)


def _with_constant_settings(ir: str) -> str:
    """The device library loads its settings. As constants they let the decoder drop its code for other cards."""
    for name, type, value in _LIBRARY_SETTING.findall(ir):
        ir = re.sub(rf"= load {type}, ptr addrspace\(4\) {name},.*", f"= add {type} {value}, 0", ir)
    return ir
