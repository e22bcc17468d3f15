"""Files that an option names for a command to write."""

from pathlib import Path

from irguard.model import CannotStart


def require_writable(path: Path | None, option: str) -> None:
    """Asked before the work, so that none is wasted."""
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise CannotStart(f"{option} {path} is not a file in a folder that exists")


def write_output(path: Path, option: str, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise CannotStart(f"{option} {path} cannot be written: {error.strerror}") from error
