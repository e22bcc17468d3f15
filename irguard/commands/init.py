"""`irguard init`: the settings, and a suite that works."""

from importlib import resources
from pathlib import Path

from irguard.authoring.pyproject import read_section
from irguard.model import CannotStart

_PACKAGE = "irguard_suites"
_SETTINGS = f"""[tool.irguard]
suites = ["{_PACKAGE}"]
require = "run"

# Left out, the one flavor is the FlyDSL in this environment.
# [tool.irguard.flavors]
# llvm23 = "flydsl==0.3.0"
# llvm24 = "flydsl==0.5.0"
"""


def initialize(root: Path) -> str:
    pyproject, example = root / "pyproject.toml", root / _PACKAGE / "example.py"
    if pyproject.exists() and read_section(pyproject) is not None:
        raise CannotStart(f"{pyproject} already has [tool.irguard]\nnext: irguard list")
    if example.exists():
        raise CannotStart(f"{example} exists, and would be overwritten; move it first")
    try:
        existing = pyproject.read_bytes() if pyproject.exists() else b""
        example.parent.mkdir(parents=True, exist_ok=True)
        example.with_name("__init__.py").touch()
        example.write_bytes((resources.files(__package__) / "example_suite.txt").read_bytes())
        gap = "" if not existing else "\n" if existing.endswith(b"\n") else "\n\n"
        with pyproject.open("a", newline="\r\n" if b"\r\n" in existing else "\n") as file:
            file.write(gap + _SETTINGS)
    except OSError as error:
        raise CannotStart(str(error)) from error
    return f"added [tool.irguard] to {pyproject}\nwrote {example}\nnext: irguard bless --write"
