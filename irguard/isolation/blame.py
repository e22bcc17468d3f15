"""Turns an exception, or what a dead worker left in its log, into a finding at the user's source line."""

import os
import re
import signal
import traceback
from collections.abc import Sequence
from typing import cast

from irguard.files import PACKAGE
from irguard.model import Finding, Kind, LaunchError, UserMistake

_LIBRARY = re.compile(r"^<|/lib/python3[^/]*/(?!site-packages/)|/(site|dist)-packages/(torch|numpy|ml_dtypes)/")
_DUMP = re.compile(r"^(Fatal Python error|Stack \(most recent|(Current t|T)hread 0x)", re.MULTILINE)
# ROCm prints one of these and aborts, where CUDA would return an error.
_PAGE_FAULT = re.compile("Memory access fault by GPU|HSA_STATUS_ERROR_MEMORY_(APERTURE_VIOLATION|FAULT)")
VERBOSE = "IRGUARD_VERBOSE"
"""While this variable is set, an error's message has its whole traceback."""
_SHOWN_LINES = 8
_SHOWN_COLUMNS = 400

libraries: tuple[str, ...] = (PACKAGE,)
"""Folders whose lines are never blamed. A worker adds its compilers' after irguard's own."""
hidden: tuple[str, ...] = ()
"""The packages that this worker's flavor keeps from being imported."""


def hidden_package(error: BaseException) -> str | None:
    """The hidden package that the code failed to import, if that is what the error is."""
    package = str(error.name).partition(".")[0] if isinstance(error, ModuleNotFoundError) else None
    return package if package in hidden else None


def from_exception(error: BaseException) -> Finding:
    if isinstance(error, LaunchError) and error.finding.file:
        return error.finding
    if finding := getattr(error, "irguard_finding", None):
        return cast(Finding, finding)
    frames = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)][::-1]
    if isinstance(error, SyntaxError) and error.filename:
        frames.insert(0, (error.filename, error.lineno or 0))
    if located := re.search(r'"?(/[^":\n]+\.py)"?:(\d+):\d+', str(error)):
        frames.insert(0, (located[1], int(located[2])))  # MLIR names the line that made an operation
    message = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    if package := hidden_package(error):
        message = f"the code imports {package}, which this flavor does not pin\n"
        message += "add it to the flavor's list of pins, or keep the suite to other flavors with flavors="
    if isinstance(error, SystemExit):
        message = f"the code exited early, with sys.exit({error.code!r})"
    whole = "".join(traceback.format_exception(error)) if os.environ.get(VERBOSE) else ""
    # A front end marks those of its compiler's exceptions that are findings of another kind.
    plain = Finding(getattr(error, "irguard_kind", Kind.ERROR), _clipped(message.splitlines(), whole))
    finding = error.finding if isinstance(error, LaunchError) else plain
    kind = UserMistake if _is_user_mistake(error) else Finding
    return kind(finding.kind, finding.message, *_users_frame(frames, libraries))


def _is_user_mistake(error: BaseException) -> bool:
    """Whether it is a bug in the user's Python, and not a config that a compiler or a wrapper refuses."""
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, NameError | SyntaxError) or not frames:
        return True
    # A config that cannot be built often shows as a division by a tile size of 0.
    if isinstance(error, LaunchError | ArithmeticError) or any(
        frame.filename.startswith(libraries[1:]) for frame in frames
    ):
        return False
    # An older release of a compiler may simply lack what the suite asks for.
    if isinstance(error, ImportError | AttributeError):
        owner = error.path if isinstance(error, ImportError) else getattr(error.obj, "__file__", None)
        package = str(error.name).partition(".")[0]
        return not any(str(owner).startswith(folder) or folder.endswith(f"/{package}/") for folder in libraries[1:])
    return not (is_users(frames[-1].filename) and re.search(r"\b(raise|assert)\b", frames[-1].line or ""))


def is_users(file: str) -> bool:
    return _users_frame([(file, 0)], libraries)[0] is not None


def caller() -> tuple[str | None, int | None]:
    """The innermost line of the user's that is running now."""
    return _users_frame([(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None)], libraries)


def from_timeout(log: str, seconds: float, setting: str, is_busy: bool, libraries: tuple[str, ...]) -> Finding:
    if is_busy:
        sampling = ", or give a production-size case sampled=True" if setting == "run-timeout" else ""
        cause = [
            f"timed out: still computing after {seconds:g} s",
            f"it is slow, or loops for ever; to give it longer, raise `{setting}` in [tool.irguard]{sampling}",
        ]
    else:
        cause = [f"hung: no result after {seconds:g} s (`{setting}`), and it is waiting, not computing"]
    return UserMistake(Kind.ERROR, *_from_log(log, cause, libraries))


def from_death(log: str, exit_code: int, libraries: tuple[str, ...]) -> Finding:
    if _PAGE_FAULT.search(log):
        cause = ["a kernel touched memory that is not mapped", "the emulator can say which line did"]
        return Finding(Kind.OUT_OF_BOUNDS, *_from_log(log, cause, libraries))
    is_killed = exit_code < 0
    how = f"was killed by {signal.Signals(-exit_code).name}" if is_killed else f"exited early, with status {exit_code}"
    return Finding(Kind.ERROR, *_from_log(log, [f"the worker {how}"], libraries))


def _from_log(log: str, cause: list[str], libraries: tuple[str, ...]) -> tuple[str, str | None, int | None]:
    """The cause with the worker's last output, and the user's line in the stack that it dumped."""
    dump = _DUMP.search(log)
    output, stacks = (log[: dump.start()], log[dump.start() :]) if dump else (log, "")
    stacks = stacks.partition("Current thread")[2] + stacks
    frames = [(file, int(line)) for file, line in re.findall(r'File "(.+)", line (\d+)', stacks)]
    last_lines = [line for line in output.splitlines() if line.strip()][-_SHOWN_LINES + len(cause) :]
    return _clipped([*cause, *last_lines], log if os.environ.get(VERBOSE) else ""), *_users_frame(frames, libraries)


def is_library(file: str, libraries: tuple[str, ...]) -> bool:
    return file.startswith(libraries) or _LIBRARY.search(file) is not None


def _users_frame(
    innermost_first: Sequence[tuple[str, int]], libraries: tuple[str, ...]
) -> tuple[str | None, int | None]:
    for file, line in innermost_first:
        if not is_library(file, libraries):
            return file, line
    return None, None


def _clipped(lines: Sequence[str], whole: str) -> str:
    if whole:
        return f"{lines[0]}\n{whole.rstrip()}"
    shown = [line if len(line) <= _SHOWN_COLUMNS else f"{line[:_SHOWN_COLUMNS]}..." for line in lines[:_SHOWN_LINES]]
    if len(lines) > _SHOWN_LINES:
        shown.append(f"... and {len(lines) - _SHOWN_LINES} more lines; --verbose shows them")
    return "\n".join(shown)
