"""LLVM IR that a user wrote or built: LLVM's verdict on it, with a line, and line tables for findings."""

import linecache
import re
from collections.abc import Sequence
from pathlib import Path

from irguard.findings import CompileError, Frame
from irguard.frontends import session, swallowed
from irguard.frontends.modules import llvm
from irguard.frontends.modules.images import ANY_ARCH, Image
from irguard.ir import DebugWriter
from irguard.ir.layout import NumberedLine, laid_out
from irguard.ir.syntax import NAME
from irguard.model import sha256
from irguard.store import DiskStore

LARGEST_TEXT = 64 << 20
_VERIFIED = '\n!llvm.module.flags = !{!999999999}\n!999999999 = !{i32 2, !"Debug Info Version", i32 3}\n'
"""LLVM verifies what it reads only if it has this flag."""
_SHOWN_LINES = 6


def compile_text(text: str, flags: Sequence[str], file: Path | None = None) -> Image:
    """Raises `CompileError`. The lines are those of `file`, or else of a copy that the user can open."""
    if len(text) > LARGEST_TEXT:
        raise CompileError(f"the IR has {len(text):,} characters; the limit is {LARGEST_TEXT:,}")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    places = _Places(text, file)
    with session.unwatched():
        key = sha256(f"read {llvm.version()} {text}")
        if DiskStore.shared().get(key) is None:
            _verify(text, places)
            DiskStore.shared().put(key, True)
    lines = laid_out(text)
    _check_target(lines, places)
    if not any(line.text.startswith("define ") and " amdgpu_kernel " in line.text for line in lines):
        raise places.error("the IR defines no kernel; a kernel is a `define amdgpu_kernel void @name(...)`", 1)
    has_lines = any(line.text.startswith("  ") and ", !dbg !" in line.text for line in lines)
    wants_lines = session.active is None or session.active.lines
    printed = _with_line_tables(lines, places) if wants_lines and not has_lines else _joined(lines)
    return Image("ir", {ANY_ARCH: printed}, tuple(flags))


class _Places:
    """Where the user finds each line of the text."""

    def __init__(self, text: str, file: Path | None) -> None:
        self._text, self._caller = text, swallowed.calling_line()
        self._start = Frame(str(file.absolute()), 1) if file else None
        if file is None and self._caller and text.strip():
            source = "".join(linecache.getlines(self._caller.file))
            if (offset := source.find(text)) >= 0:
                self._start = Frame(self._caller.file, source.count("\n", 0, offset) + 1)
        self._is_built = self._start is None

    def stack(self, line: int) -> list[Frame]:
        """The copy's name changes with its text, so a waiver names the line that gave the text to irguard."""
        if self._start is None:
            with session.unwatched():
                self._start = Frame(str(DiskStore.shared().file_with(self._text, "kernels.ll")), 1)
        own = Frame(self._start.file, self._start.line + line - 1)
        return [own, self._caller] if self._is_built and self._caller else [own]

    def error(self, message: str, line: int) -> CompileError:
        shown = "".join(self._text.split("\n")[line - 1 : line]).strip()
        return CompileError(f"{message}\nline {line} of the IR: {shown[:200]}", *self.stack(line)[0])


def _verify(text: str, places: _Places) -> None:
    verified = text if '"Debug Info Version"' in text else text + _VERIFIED
    refusal = llvm.refusal(verified)
    if refusal is None:
        return
    if refusal.is_of_verifier:
        details = "\n".join(refusal.message.splitlines()[:_SHOWN_LINES])
        raise places.error(f"the IR does not verify: {details}", _line_of_invalid(text, refusal.message))
    # An unfinished text fails on what is added for the verifier.
    refusal = llvm.refusal(text) or refusal
    last = text.rstrip().count("\n") + 1
    raise places.error(f"the IR does not parse: {refusal.message}", min(refusal.line, last))


def _line_of_invalid(text: str, message: str) -> int:
    """The verifier prints the instructions, blocks or functions that it objects to. The last is the user."""
    lines = laid_out(text)
    printed = [line.strip() for line in message.splitlines()[1:] if line.strip()]
    instructions = [line for line in printed if not re.match(r"(label|ptr|i\d+) ", line)]
    for shown in [*instructions[1:2], *printed]:
        starts = [shown.partition(", !")[0].partition(", align")[0]]
        if named := re.match(rf"(%{NAME} = )|label %({NAME})|ptr (@{NAME})", shown):
            starts.append(named[1] or (f"{named[2]}:" if named[2] else f"{named[3]}("))
        for start in starts:
            if found := [
                it.number for it in lines if it.text.strip().startswith(start) or (start[0] == "@" and start in it.text)
            ]:
                return found[0]
    return 1


def _check_target(lines: Sequence[NumberedLine], places: _Places) -> None:
    for number, text in lines:
        if text.startswith("target triple") and not re.search(r'"amdg(cn|pu)', text):
            raise places.error('the IR is for another target; irguard takes "amdgcn-amd-amdhsa"', number)


def _with_line_tables(lines: Sequence[NumberedLine], places: _Places) -> str:
    writer, annotated, scope = DebugWriter(_joined(lines)), [], ""
    for number, text in lines:
        if text.startswith("define "):
            scope = writer.subprogram(number)
            text = re.sub(r" !dbg !\d+", "", text).removesuffix("{") + f"!dbg {scope} {{"
        elif text.startswith("  "):
            text += f", !dbg {writer.add(writer.location(places.stack(number), scope))}"
        annotated.append(NumberedLine(number, text))
    return f"{_joined(annotated)}{writer}"


def _joined(lines: Sequence[NumberedLine]) -> str:
    return "".join(f"{line.text}\n" for line in lines)
