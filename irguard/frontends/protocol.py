"""What irguard needs of a compiler."""

import contextlib
import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from irguard.model import Call, Compiler, Finding, Launch, MachineCode, Program

FALSE_ASSUMPTIONS = range(3 << 48, 4 << 48)
"""Where a program that tests assumptions stores to say that one is false. No host address is so high."""


class CodegenError(Exception):
    """The back end refused a program."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class Programs(Protocol):
    """What reads a front end's programs and calls."""

    def identify(self) -> Compiler: ...

    def launches(self, call: Call) -> tuple[Launch, ...]: ...

    def launcher_lines(self, launcher: str) -> list[str]:
        """A program's `launcher`, laid out for a diff."""


class Capture(Programs, Protocol):
    """Hooks a compiler, so that what it compiles and launches comes to irguard.

    Importing a front end must not import its compiler, since the parent process calls `launcher_lines`.
    """

    def load(self) -> list[Path]:
        """Import and hook the compiler, for any architecture. Returns its native libraries, for the cache."""

    def folder(self) -> str:
        """Where the compiler's package is. No finding is blamed on a line in there."""

    def capturing(self, arch: str, stream_type: type | None) -> contextlib.AbstractContextManager[None]:
        """Inside this block, compile for `arch`, and report each program and each call to the current `Session`."""

    def take_over_process(self, lines: bool) -> None:
        """Patch the compiler for good: for exact source lines if `lines`, and otherwise for faster tracing."""

    def interleave_threads(self, patched: bool) -> None:
        """Make tracing threads take turns. `patched` also fixes the compiler's own `thread_bug`."""


class BackEnd(NamedTuple):
    machine_code: Callable[[Program], MachineCode]
    """Raises `CodegenError`."""
    compile_to_ptx: Callable[[str, str], str]
    """From NVPTX IR and the name of a chip."""
    for_large_tensors: Callable[[Program], Program] = lambda program: program
    """The code that the same call would get if its tensors were large. It takes the same arguments."""
    testing_assumptions: Callable[[Launch, bool], Launch | None] = lambda launch, keeps_stores: None
    """The launch with code that tests what its source tells the compiler to assume, if anything."""
    before_optimiser: Callable[[Program], Program] | None = None
    """For a compiler whose IR has been through LLVM's optimiser: the IR that went in. Raises `Unsupported`."""


class NativeLaunch(NamedTuple):
    launch: Callable[[Call, Mapping[int, int] | None], None]
    """Runs the compiler's own code object. The mapping, if any, replaces each of the call's streams by another."""
    lacks: Callable[[str], list[str]] = lambda arch: []
    """What `launch` needs beyond torch and the compiler's own package, and this machine has not got."""


class Frontend(NamedTuple):
    programs: Programs
    """For one of `frontends.PACKAGES`, it is a `Capture`."""
    back_end: BackEnd
    native: NativeLaunch


@contextlib.contextmanager
def packed(args: Sequence[bytes]) -> Iterator[Any]:
    """An array of pointers to copies of the arguments, as C launch functions take them."""
    copies = [ctypes.create_string_buffer(arg) for arg in args]
    yield (ctypes.c_void_p * len(copies))(*map(ctypes.addressof, copies))
