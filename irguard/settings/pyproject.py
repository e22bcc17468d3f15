"""Finds, reads and adds to `[tool.irguard]`."""

import contextlib
import sys
from pathlib import Path
from typing import Any

from irguard.files import decode_text, locked, write_all_atomically
from irguard.model import CannotStart

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def read_section(pyproject: Path) -> Any:
    """`[tool.irguard]`, or None if the file has none."""
    try:
        tool = tomllib.loads(pyproject.read_text(encoding="utf-8-sig")).get("tool")
    except (OSError, ValueError) as error:
        raise CannotStart(f"{pyproject}: {error}") from error
    except RecursionError:
        raise CannotStart(f"{pyproject}: its arrays or tables are nested too deeply to read") from None
    return tool.get("irguard") if isinstance(tool, dict) else None


def find_root(start: Path) -> Path | None:
    """The nearest folder, from `start` upwards, whose pyproject.toml has irguard's settings."""
    for folder in (start, *start.parents):
        pyproject = folder / "pyproject.toml"
        if pyproject.is_file() and read_section(pyproject) is not None:
            return folder
    return None


def as_toml(additions: dict[str, Any]) -> str:
    import tomlkit  # slow to import, and only writing needs it

    return tomlkit.dumps({"tool": {"irguard": additions}})


def add(root: Path, additions: dict[str, Any], comment: str = "") -> None:
    """Add keys, and items of lists, to `[tool.irguard]`. The rest of the file stays as it is."""
    pyproject = (root / "pyproject.toml").resolve()
    try:
        with locked(root):
            text, newline = decode_text(pyproject.read_bytes() if pyproject.exists() else b"", "utf-8")
            body = text.removeprefix("\ufeff")  # TOML has no BOM, but the file keeps it
            text = text.removesuffix(body) + _with_additions(body, additions) + comment
            write_all_atomically({pyproject: text.replace("\n", newline).encode()})
    except (OSError, ValueError) as error:
        raise CannotStart(f"{pyproject} cannot be changed, and nothing was written: {error}") from error


def _with_additions(text: str, additions: dict[str, Any]) -> str:
    import tomlkit

    # Floats are compared as text, since a NaN does not equal itself.
    wanted = _merged(tomllib.loads(text, parse_float=str), {"tool": {"irguard": additions}})
    # At the end of the file, new tables separate no comment from its subject. TOML does not always allow them there.
    for candidate in (
        f"{text.rstrip()}\n\n{as_toml(additions)}".lstrip("\n"),
        _merged(tomlkit.parse(text), {"tool": {"irguard": additions}}).as_string(),
    ):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(candidate, parse_float=str) == wanted:
                return str(candidate)
    raise ValueError(f"add this by hand:\n{as_toml(additions)}")


def _merged(table: Any, additions: dict[str, Any]) -> Any:
    for key, value in additions.items():
        if key not in table:
            table[key] = value
        elif isinstance(value, list) and isinstance(table[key], list):
            table[key].extend([item for item in value if item not in table[key]])  # another run may have added it
        elif isinstance(value, dict) and isinstance(table[key], dict):
            _merged(table[key], value)
        else:
            raise ValueError(f"it already has another `{key}`")
    return table
