"""Takes a program through the back end to machine code, with no GPU, no ROCm and no linker."""

import faulthandler
import json
import os
import resource
import tempfile
from collections.abc import Callable
from typing import Any

from irguard import forks
from irguard.frontends.assembly import kernel_resources
from irguard.frontends.flydsl import mlir
from irguard.frontends.flydsl.device_library import math_calls, with_stand_ins
from irguard.frontends.flydsl.internals import internal
from irguard.frontends.protocol import CodegenError
from irguard.frontends.rejections import has_error, rejection
from irguard.model import MachineCode, Program


def machine_code(program: Program) -> MachineCode:
    isa, printed, status = in_fork(lambda: _compile(program))
    if not isa or has_error(printed):
        raise CodegenError(rejection(program, printed, status))
    return MachineCode(isa, kernel_resources(isa, program.arch))


def in_fork(compile: Callable[[], str]) -> tuple[str, str, int]:
    """LLVM aborts, exits, and keeps options set. Gives the result or "", what was printed, and the exit status."""
    # Looked up before the fork, so that imports happen once and a moved internal is reported as such.
    for module in ("compiler.jit_function", "compiler.llvm_options", "_mlir.dialects.gpu", "_mlir.passmanager"):
        internal(module)
    with tempfile.TemporaryFile() as output:
        try:
            result, status = forks.run(lambda: _printing_errors(compile), output=output.fileno()), 0
        except forks.Crashed as crash:
            result, status = "", crash.exit_code
        output.seek(0)
        return result, output.read().decode(errors="replace"), status


def _printing_errors(compile: Callable[[], str]) -> str:
    """As LLVM prints its own."""
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        return compile()
    except Exception as error:
        os.write(2, f"error: {error}\n".encode())
        return ""


def _compile(program: Program) -> str:
    options = json.loads(program.options)
    with mlir.new_context(), internal("compiler.llvm_options", "llvm_options")(options["llvm_options"]):
        unlocated = mlir.parse(program.payload.module).operation.get_asm(assume_verified=True)
        source = with_stand_ins(unlocated)
        isa = mlir.assembly_in(run_back_end(source, "isa"))
        if "llvm.inline_asm" in unlocated:
            check_inline_asm(source)
    if calls := math_calls(unlocated):
        # The library's code depends on the target's math flags, and that of the stand-ins does not.
        isa += f"; links {', '.join(calls)} for {options['targets'][0]}\n"
    return isa


def run_back_end(source: str, output_format: str) -> Any:
    module = mlir.parse(source)
    for operation in mlir.top_level(module, "gpu.module"):
        # Older releases attach two targets, and the runtime loads the first.
        operation.attributes["targets"] = internal("_mlir.ir", "ArrayAttr").get([operation.attributes["targets"][0]])
    # With the null device as the path of ROCm, no library is read and no linker is run.
    return mlir.run_pass(module, f"gpu-module-to-binary{{format={output_format} toolkit={os.devnull}}}")


def check_inline_asm(source: str) -> None:
    """Only the assembler reads inline asm. It prints what it rejects, and then the missing linker ends the pass."""
    try:
        run_back_end(source, "bin")
    except internal("_mlir.ir", "MLIRError") as error:
        if "lld invocation failed" not in str(error):
            raise
