"""`[tool.irguard.flavors]`."""

import os
import re
from pathlib import Path
from typing import Any

from irguard import frontends
from irguard.frontends.flavors import CLANG_VARIABLE, Flavor

_PIN = re.compile(rf"\s*({'|'.join(frontends.PACKAGES)})\s*==\s*(\d[\w.+!]*)\s*", re.I)
_KEYS = ("packages", "python", "clang", "env")
_FORMS = (
    'a flavor is one release, such as "flydsl==0.5.0", '
    'a list with one release of each compiler, such as ["flydsl==0.5.0", "triton==3.9.0"], '
    'an environment, such as { python = "/opt/flydsl/bin/python" }, '
    'a clang, such as { clang = "clang-22" }, or variables, such as { env = { LLVM_FLAVOR = "llvm22" } }'
)


def parse(table: Any, root: Path) -> dict[str, Flavor]:
    if table is None:
        return {"installed": Flavor("installed")}
    if not isinstance(table, dict) or not table:
        raise ValueError(f"flavors is {table!r}; it is a table of at least one flavor, or is left out")
    for name in table:
        if not re.fullmatch(r"\w[\w.+-]*", name):
            raise ValueError(f"a flavor is named {name!r}; a name has only letters, digits and `_.+-`")
    return {name: _flavor(name, value, root) for name, value in table.items()}


def _flavor(name: str, value: Any, root: Path) -> Flavor:
    def expect(holds: object, rule: str = _FORMS) -> None:
        if not holds:
            raise ValueError(f"flavor {name} is {value!r}; {rule}")

    table = value if isinstance(value, dict) else {"packages": value}
    expect(table and table.keys() <= {*_KEYS})
    expect(not {"packages", "python"} <= table.keys(), "another Python has its own packages, so give only one of them")
    releases = _releases(table["packages"]) if "packages" in table else ()
    expect(releases or "packages" not in table)
    expect(all(_is_text(table[key]) and table[key] for key in ("python", "clang") if key in table))
    variables = table.get("env", {})
    is_environment = isinstance(variables, dict) and all(re.fullmatch(r"\w+", key) for key in variables)
    expect(is_environment and all(map(_is_text, variables.values())), "`env` gives each variable a string")
    if clang := table.get("clang"):
        variables = {**variables, CLANG_VARIABLE: _path(clang, root) if os.sep in clang else clang}
    python = _path(table["python"], root) if "python" in table else None
    return Flavor(name, releases, python, tuple(sorted(variables.items())))


def _releases(value: Any) -> tuple[tuple[str, str], ...]:
    """Empty unless every item is a pin, each of another package."""
    items = value if isinstance(value, list) else [value]
    pins = {pin[1].lower(): pin[2] for item in items if isinstance(item, str) and (pin := _PIN.fullmatch(item))}
    return tuple(sorted(pins.items())) if len(pins) == len(items) else ()


def _path(written: str, root: Path) -> str:
    return str(root / os.path.expanduser(written))


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value
