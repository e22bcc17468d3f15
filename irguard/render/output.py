"""Files that an option names for a command to write."""

from pathlib import Path

from irguard.model import CannotStart

FORMATS = {
    "html": "also write the report as one HTML page",
    "sarif": "also write the findings as SARIF",
    "json-file": "also write the results as JSON",
    "coverage": "also write the kernel lines that ran, as LCOV",
}
"""Of a run's report, by the name of the option."""


def require_writable(path: Path | None, option: str) -> None:
    """Asked before the work, so that none is wasted."""
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise CannotStart(f"{option} {path} is not a file in a folder that exists")
    if path and path.suffix == ".py":  # the option has taken the test or the script that follows it
        raise CannotStart(f"{option} {path} would write over Python source; name a file for it to write")


def empty_earlier(path: Path | None, option: str) -> None:
    """A run that does not finish must not leave an earlier run's results."""
    if path and path.is_file():
        write_output(path, option, "")


def write_output(path: Path, option: str, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise CannotStart(f"{option} {path} cannot be written: {error.strerror}") from error
