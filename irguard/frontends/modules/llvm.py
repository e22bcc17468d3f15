"""The LLVM that reads and compiles plain IR: the flavor's clang if it names one, or else the one inside FlyDSL."""

import contextlib
import re
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from irguard.frontends.flydsl import codegen, internals, llvm_text
from irguard.frontends.modules import flags as command_line
from irguard.frontends.modules.clang import Clang, named_clang
from irguard.model import target_for

_OF_THE_PARSER = re.compile(r"<stdin>:(\d+):\d+: error: (.*)")
_OF_THE_VERIFIER = re.compile(r"\s*(?:error: invalid LLVM IR input: )?(.*?)(?:\n(?:LLVM ERROR|fatal error)|\Z)", re.S)


class ParseFailure(NamedTuple):
    message: str
    line: int
    """The verifier gives none."""
    is_of_verifier: bool


class Assembly(NamedTuple):
    text: str
    """Empty if the back end failed."""
    printed: str
    exit_status: int


def version() -> str:
    if clang := named_clang():
        return clang.version
    with flydsl():
        return internals.identify().llvm


def refusal(llvm_ir: str) -> ParseFailure | None:
    if clang := named_clang():
        done = clang.on_ir("gfx942", ["-nogpulib", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"], llvm_ir)
        is_read, printed = done.returncode == 0, done.stderr
    else:
        with flydsl():
            result, printed, _ = codegen.in_fork(lambda: llvm_text.read(llvm_ir))
        is_read = bool(result)
    if is_read:
        return None
    if parser := _OF_THE_PARSER.search(printed):
        return ParseFailure(parser[2], int(parser[1]), is_of_verifier=False)
    verifier = _OF_THE_VERIFIER.match(printed)
    return ParseFailure(verifier[1].strip() if verifier else printed, 0, is_of_verifier=True)


def assembly(llvm_ir: str, arch: str, flags: Sequence[str], clang: Clang | None) -> Assembly:
    if clang is not None:
        done = clang.on_ir(arch, [*flags, "-nogpulib", "-S", "-fno-verbose-asm"], llvm_ir)
        if done.returncode == 0 and " asm " in llvm_ir:  # only the assembler reads it
            checked = clang.on_ir(arch, [*flags, "-nogpulib", "-c"], llvm_ir)
            done = checked if checked.returncode else done
        return Assembly("" if done.returncode else done.stdout, done.stderr, done.returncode)
    level = {"-O0": 0, "-O1": 1, "-O3": 3, "-Ofast": 3}.get(command_line.level(flags), 2)
    options = dict(_llvm_option(flag[1]) for flag in command_line.grouped(flags) if flag[0] == "-mllvm")
    wave_size = target_for(arch).wave_size
    with flydsl():
        return Assembly(*codegen.in_fork(lambda: llvm_text.compile_to_isa(llvm_ir, arch, wave_size, level, options)))


def compile_to_ptx(llvm_ir: str, chip: str) -> str:
    with flydsl():
        return llvm_text.compile_to_ptx(llvm_ir, chip)


@contextlib.contextmanager
def flydsl() -> Iterator[None]:
    """A flavor that pins only Triton hides FlyDSL from the project's code, but irguard itself may use it."""
    is_hidden = "flydsl" in sys.modules and sys.modules["flydsl"] is None
    if is_hidden:
        del sys.modules["flydsl"]
    try:
        yield
    finally:
        if is_hidden:
            sys.modules["flydsl"] = None  # type: ignore[assignment]


def _llvm_option(word: str) -> tuple[str, bool | int | str]:
    name, has_value, value = word.lstrip("-").partition("=")
    if not has_value or value in ("true", "false"):
        return name, value != "false"
    return name, int(value) if value.isdecimal() else value
