"""Takes a program through the back end to machine code, with no GPU, no ROCm and no linker."""

import faulthandler
import json
import os
import re
import resource
import signal
import tempfile
from typing import Any

from irguard import forks
from irguard.frontends.assembly import kernel_resources
from irguard.frontends.flydsl import mlir
from irguard.frontends.flydsl.device_library import math_calls, with_stand_ins
from irguard.frontends.flydsl.internals import internal
from irguard.frontends.protocol import CodegenError
from irguard.ir import Location, Module
from irguard.model import Finding, Kind, MachineCode, Program

_ERROR = re.compile(r"^(?:\S+: )?error: |^LLVM ERROR: |Assertion .* failed|^UNREACHABLE", re.M)
_TOO_MUCH_LDS = re.compile(r"local memory \((\d+)\) exceeds limit \((\d+)\)")
# How the back end names an intrinsic that it cannot select, a math function that it lacks, and a line of inline asm.
_REJECTED = re.compile(r"intrinsic %(llvm\.[\w.]+)|no libcall available for f(\w+)|^\s*(\S.*)\n\s*\^", re.M)
_MESSAGE_LINES = 8
_MESSAGE_COLUMNS = 300


def machine_code(program: Program) -> MachineCode:
    # Looked up before the fork, so that imports happen once and a moved internal is reported as such.
    for module in ("compiler.jit_function", "compiler.llvm_options", "_mlir.dialects.gpu", "_mlir.passmanager"):
        internal(module)
    with tempfile.TemporaryFile() as output:
        try:
            isa, status = forks.run(lambda: _try_to_compile(program), output=output.fileno()), 0
        except forks.Crashed as crash:
            isa, status = "", crash.exit_code
        output.seek(0)
        printed = output.read().decode(errors="replace")
    # Some errors are only printed, and the back end then returns assembly all the same.
    if not isa or _ERROR.search(printed):
        raise CodegenError(_finding(program, printed, status))
    return MachineCode(isa, kernel_resources(isa, program.arch))


def _try_to_compile(program: Program) -> str:
    """Only in a fork, since LLVM aborts, exits, and keeps options set. An error is printed, as LLVM prints its own."""
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        return _compile(program)
    except Exception as error:
        os.write(2, f"error: {error}\n".encode())
        return ""


def _compile(program: Program) -> str:
    options = json.loads(program.options)
    with mlir.new_context(), internal("compiler.llvm_options", "llvm_options")(options["llvm_options"]):
        unlocated = mlir.parse(program.payload.module).operation.get_asm(assume_verified=True)
        source = with_stand_ins(unlocated)
        isa = mlir.assembly_in(_run_back_end(source, "isa"))
        if "llvm.inline_asm" in unlocated:
            _check_inline_asm(source)
    if calls := math_calls(unlocated):
        # The library's code depends on the target's math flags, and that of the stand-ins does not.
        isa += f"; links {', '.join(calls)} for {options['targets'][0]}\n"
    return isa


def _run_back_end(source: str, output_format: str) -> Any:
    module = mlir.parse(source)
    for operation in mlir.top_level(module, "gpu.module"):
        # Older releases attach two targets, and the runtime loads the first.
        operation.attributes["targets"] = internal("_mlir.ir", "ArrayAttr").get([operation.attributes["targets"][0]])
    # With the null device as the path of ROCm, no library is read and no linker is run.
    return mlir.run_pass(module, f"gpu-module-to-binary{{format={output_format} toolkit={os.devnull}}}")


def _check_inline_asm(source: str) -> None:
    """Only the assembler reads inline asm. It prints what it rejects, and then the missing linker ends the pass."""
    try:
        _run_back_end(source, "bin")
    except internal("_mlir.ir", "MLIRError") as error:
        if "lld invocation failed" not in str(error):
            raise


def _finding(program: Program, printed: str, status: int) -> Finding:
    if lds := _TOO_MUCH_LDS.search(printed):
        summary = f"`{program.name}` needs {int(lds[1]):,} bytes of static LDS; {program.arch} has {int(lds[2]):,}"
        return Finding(Kind.RESOURCE_LIMIT, f"{summary}\n{_error_text(printed)}")
    how = f"died of {signal.Signals(-status).name} on" if status < 0 else "rejects"
    message = f"the {program.arch} back end {how} `{program.name}`\n{_error_text(printed)}"
    source = _rejected_location(program, printed)
    return Finding(Kind.ERROR, message.rstrip(), source.file, source.line)


def _rejected_location(program: Program, printed: str) -> Location:
    """The first use of what the back end rejected, if the program has line tables."""
    if not (rejected := _REJECTED.search(printed)):
        return Location()
    text = rejected[1] or (f"@llvm.{rejected[2]}." if rejected[2] else rejected[3].split()[0])
    use = re.search(rf"^  .*call .*{re.escape(text)}.*!dbg (!\d+)", program.annotated_ir, re.M)
    return Module(program.annotated_ir).location(use[1]) if use else Location()


def _error_text(printed: str) -> str:
    first = _ERROR.search(printed)
    text = printed[printed.rfind("\n", 0, first.start()) + 1 :] if first else printed
    text = re.split(r"PLEASE submit a bug report|Stack dump|note: .*see current operation", text)[0]
    lines = dict.fromkeys(line.rstrip()[:_MESSAGE_COLUMNS] for line in text.expandtabs().splitlines() if line.strip())
    return "\n".join(list(lines)[:_MESSAGE_LINES])
