"""Gives LLVM IR as text to the LLVM inside FlyDSL. Only what the module lists in `@llvm.used` is compiled."""

import contextlib
import re
import tempfile
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from irguard.frontends.flydsl import codegen, mlir
from irguard.frontends.flydsl.internals import internal

# The wheel has no reader for LLVM IR, but a GPU target links libraries, and a library may be IR as text.
_LINKING = """module attributes {{gpu.container_module}} {{
  gpu.module @kernels [#{vendor}.target<{settings}, link = ["{library}"]>] {{}}
}}"""
_NVPTX_LAYOUT = 'target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"\n'


def compile_to_ptx(llvm_ir: str, chip: str) -> str:
    with (
        mlir.new_context(),
        _linking(_NVPTX_LAYOUT + llvm_ir, "nvvm", f'O = 3, chip = "{chip}", features = "+ptx80"') as source,
    ):
        return mlir.assembly_in(mlir.run_pass(mlir.parse(source), "gpu-module-to-binary{format=isa}"))


def read(llvm_ir: str) -> str:
    """For `codegen.in_fork`. It parses the text, and verifies it if a module flag gives the debug info's version.

    The parser's error is raised as clang would print it.
    """
    with mlir.new_context():
        if (message := _parser_error(llvm_ir)) is None:
            return "read"
        line = _line_of(llvm_ir.rstrip().split("\n"), message)
        raise ValueError(f"<stdin>:{line}:1: error: {message}")


def _parser_error(llvm_ir: str) -> str | None:
    try:
        with _linking(llvm_ir, "rocdl", 'O = 0, chip = "gfx942"') as source:
            codegen.run_back_end(source, "llvm")
    except internal("_mlir.ir", "MLIRError") as error:
        return next(iter(re.findall(r"Failed loading file from .*?, error: (.*)", str(error))), str(error))
    return None


def _line_of(lines: Sequence[str], message: str) -> int:
    """MLIR drops the line. LLVM reads in one pass, so the shortest start of the text that fails alike ends there."""

    def fails(count: int) -> bool:
        # If it is only the end that fails, then one of two different ends fails otherwise.
        return all(_parser_error("\n".join([*lines[:count], end])) == message for end in ("", "ret void } define"))

    end = min(bisect_left(range(1, len(lines) + 1), True, key=fails) + 1, len(lines))
    if undefined := re.search(r"undefined \w+(?: named)? '([%@!$]?)([^']+)'", message):
        # That shows only at the end of the function, or of the module.
        use = re.compile(rf'[{undefined[1] or "%"}]"?{re.escape(undefined[2])}(?![-\w.$])')
        headers = (place for place in range(end) if lines[place].lstrip().startswith("define"))
        start = max(headers, default=0) if undefined[1] == "%" else 0
        return next((at + 1 for at in range(start, len(lines)) if use.search(lines[at].partition(";")[0])), end)
    return end


def compile_to_isa(llvm_ir: str, arch: str, wave_size: int, level: int, options: Mapping[str, object]) -> str:
    """For `codegen.in_fork`."""
    settings = f'O = {level}, chip = "{arch}"' + (", flags = {no_wave64}" if wave_size == 32 else "")
    with (
        mlir.new_context(),
        _linking(llvm_ir, "rocdl", settings) as source,
        internal("compiler.llvm_options", "llvm_options")(options),
    ):
        isa = mlir.assembly_in(codegen.run_back_end(source, "isa"))
        if " asm " in llvm_ir:
            codegen.check_inline_asm(source)
    return isa


@contextlib.contextmanager
def _linking(llvm_ir: str, vendor: str, settings: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.ll")
        library.write_text(llvm_ir, encoding="utf-8")
        yield _LINKING.format(vendor=vendor, settings=settings, library="".join(f"\\{it:02X}" for it in bytes(library)))
