"""Turns what LLVM's back end printed about a program into a finding."""

import re
import signal

from irguard.ir import Location, Module
from irguard.model import Finding, Kind, Program

_ERROR = re.compile(r"^(?:\S+: )?error: |^LLVM ERROR: |Assertion .* failed|^UNREACHABLE", re.M)
_TOO_MUCH_LDS = re.compile(r"local memory \((\d+)\) exceeds limit \((\d+)\)")
# How the back end names an intrinsic that it cannot select, a math function that it lacks, and a line of inline asm.
_REJECTED = re.compile(r"intrinsic %(llvm\.[\w.]+)|no libcall available for f(\w+)|^\s*(\S.*)\n\s*\^", re.M)
_MESSAGE_LINES = 8
_MESSAGE_COLUMNS = 300


def has_error(printed: str) -> bool:
    """Some errors are only printed, and the back end then returns assembly all the same."""
    return _ERROR.search(printed) is not None


def rejection(program: Program, printed: str, status: int) -> Finding:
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
