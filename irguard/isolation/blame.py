"""Turns an exception, or what a dead worker left in its log, into a finding at the user's source line."""

import re
import signal
import traceback
from collections.abc import Sequence

from irguard.files import PACKAGE
from irguard.model import Finding, Kind, LaunchError

_LIBRARY = re.compile(r"^<|/lib/python3[^/]*/(?!site-packages/)|/site-packages/torch/")
_DUMP = re.compile(r"^(Fatal Python error|Stack \(most recent|(Current t|T)hread 0x)", re.MULTILINE)
_SHOWN_LINES = 8
_SHOWN_COLUMNS = 400

libraries: tuple[str, ...] = (PACKAGE,)
"""Folders whose lines are never blamed. A worker adds its compilers' here."""


def from_exception(error: BaseException) -> Finding:
    if isinstance(error, LaunchError) and error.finding.file:
        return error.finding
    frames = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)][::-1]
    if isinstance(error, SyntaxError) and error.filename:
        frames.insert(0, (error.filename, error.lineno or 0))
    if located := re.search(r'"?(/[^":\n]+\.py)"?:(\d+):\d+', str(error)):
        frames.insert(0, (located[1], int(located[2])))  # MLIR names the line that made an operation
    message = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    if isinstance(error, SystemExit):
        message = f"the code exited early, with sys.exit({error.code!r})"
    finding = error.finding if isinstance(error, LaunchError) else Finding(Kind.ERROR, _clipped(message.splitlines()))
    return Finding(finding.kind, finding.message, *_users_frame(frames, libraries))


def from_death(log: str, exit_code: int, timeout: float | None, libraries: tuple[str, ...]) -> Finding:
    """`timeout` is given if the worker was killed for passing it."""
    if timeout is not None:
        cause = f"hung: no result after {timeout:g} s"
    elif exit_code < 0:
        cause = f"the worker was killed by {signal.Signals(-exit_code).name}"
    else:
        cause = f"the worker exited early, with status {exit_code}"
    dump = _DUMP.search(log)
    output, stacks = (log[: dump.start()], log[dump.start() :]) if dump else (log, "")
    stacks = stacks.partition("Current thread")[2] + stacks
    frames = [(file, int(line)) for file, line in re.findall(r'File "(.+)", line (\d+)', stacks)]
    last_words = [line for line in output.splitlines() if line.strip()][-_SHOWN_LINES + 1 :]
    return Finding(Kind.ERROR, _clipped([cause, *last_words]), *_users_frame(frames, libraries))


def _users_frame(
    innermost_first: Sequence[tuple[str, int]], libraries: tuple[str, ...]
) -> tuple[str | None, int | None]:
    for file, line in innermost_first:
        if not file.startswith(libraries) and not _LIBRARY.search(file):
            return file, line
    return None, None


def _clipped(lines: Sequence[str]) -> str:
    shown = [line if len(line) <= _SHOWN_COLUMNS else f"{line[:_SHOWN_COLUMNS]}..." for line in lines[:_SHOWN_LINES]]
    return "\n".join(shown + [f"... and {len(lines) - _SHOWN_LINES} more lines"] * (len(lines) > _SHOWN_LINES))
