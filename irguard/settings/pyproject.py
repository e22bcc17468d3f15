"""Finds and reads `[tool.irguard]`."""

import sys
from pathlib import Path
from typing import Any

from irguard.model import CannotStart

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def parse_section(text: str, pyproject: Path) -> Any:
    """`[tool.irguard]`, or None if the text has none."""
    try:
        tool = tomllib.loads(text).get("tool")
    except ValueError as error:
        raise CannotStart(f"{pyproject}: {error}") from error
    except RecursionError:
        raise CannotStart(f"{pyproject}: its arrays or tables are nested too deeply to read") from None
    return tool.get("irguard") if isinstance(tool, dict) else None


def read_section(pyproject: Path) -> Any:
    try:
        return parse_section(pyproject.read_text(encoding="utf-8-sig"), pyproject)
    except (OSError, UnicodeDecodeError) as error:
        raise CannotStart(f"{pyproject}: {error}") from error


def find_root(start: Path) -> Path | None:
    """The nearest folder, from `start` upwards, whose pyproject.toml has irguard's settings."""
    for folder in (start, *start.parents):
        pyproject = folder / "pyproject.toml"
        if pyproject.is_file() and read_section(pyproject) is not None:
            return folder
    return None
