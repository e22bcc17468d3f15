"""Finds, reads and adds to `[tool.irguard]`."""

import contextlib
import copy
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from irguard.files import locked, write_all_atomically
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


def add(root: Path, additions: dict[str, Any]) -> None:
    with changing(root) as pyproject:
        write_all_atomically({pyproject: with_additions(pyproject, additions)})


@contextlib.contextmanager
def changing(root: Path) -> Iterator[Path]:
    """Gives the project's pyproject.toml, which no other irguard changes until the block ends."""
    pyproject = Path(os.path.realpath(root / "pyproject.toml"))
    try:
        with locked(pyproject.parent):
            yield pyproject
    except (OSError, ValueError) as error:
        raise CannotStart(f"{pyproject} cannot be changed, and nothing was written: {error}") from error


def with_additions(pyproject: Path, additions: dict[str, Any], comment: str = "") -> bytes:
    """The file with more keys, and more items of lists, in `[tool.irguard]`. The rest of it stays as it is."""
    text = pyproject.read_bytes().decode() if pyproject.exists() else ""
    body = text.removeprefix("\ufeff")  # TOML has no BOM, but the file keeps it
    new = text.removesuffix(body) + _extended(body, additions) + comment
    is_crlf = 0 < text.count("\n") == text.count("\r\n")
    return (re.sub(r"\r?\n", "\r\n", new) if is_crlf else new).encode()


def _extended(text: str, additions: dict[str, Any]) -> str:
    # Floats are compared as text, since a NaN does not equal itself.
    old = tomllib.loads(text, parse_float=str)
    wanted = _merged(copy.deepcopy(old), {"tool": {"irguard": additions}})
    if wanted == old:
        return text
    for candidate in _candidates(text, additions):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(candidate, parse_float=str) == wanted and _only_inserts(text, candidate):
                return candidate
    raise ValueError(f"add this by hand:\n{as_toml(additions)}")


def _candidates(text: str, additions: dict[str, Any]) -> Iterator[str]:
    import tomlkit

    # At the end of the file, new tables separate no comment from its subject. TOML does not always allow them there.
    line_ends = text[len(text.rstrip()) :].count("\n") if text else 2
    yield text + "\n" * (2 - line_ends) + as_toml(additions)
    with contextlib.suppress(tomlkit.exceptions.TOMLKitError):
        yield _merged(tomlkit.parse(text), {"tool": {"irguard": additions}}).as_string()


def _only_inserts(old: str, new: str) -> bool:
    """Whether all the old text is still there in its order, spaces apart."""
    rest = iter(new)
    return all(character in rest for character in old if not character.isspace())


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
