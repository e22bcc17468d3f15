"""`irguard init`: the settings, and a suite that works or the tests that are there."""

import os
import re
import textwrap
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from irguard.model import CannotStart
from irguard.render.text import printable
from irguard.settings import existing_tests
from irguard.settings.pyproject import add, as_toml, read_section

_PACKAGE = "irguard_suites"
_FLAVORS = """
# Left out, irguard uses the compilers in this environment.
# [tool.irguard.flavors]
# llvm24 = "flydsl==0.5.0"
# triton39 = "triton==3.9.0"
"""
_ARCH = "gfx950"
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_USES_A_GPU = re.compile(rb"""\.cuda\b|["']cuda(:0)?["']|\b(import|from) (flydsl|triton)\b""")


def initialize(root: Path, *, tests: Sequence[str] | None = None) -> str:
    """`tests` are those to pin in place of an example suite. If it is empty, they are searched for."""
    pins_tests = tests is not None
    pyproject, example = root / "pyproject.toml", root / _PACKAGE / "example.py"
    section = read_section(pyproject) if pyproject.exists() else None
    # Pinning only adds a table, which may join a project's suites. Waivers may well have come before either.
    if section is not None and (not isinstance(section, dict) or _is_set_up(section, pins_tests)):
        raise CannotStart(f"{pyproject} already has [tool.irguard]\nnext: irguard list")
    folders = _checked(tests, root) if tests else gpu_test_folders(root)
    pinning = {"tests": {"paths": folders, "archs": [_ARCH]}}
    if pins_tests:
        if not folders:
            raise CannotStart(f"no test_*.py under {root} uses a GPU\nnext: irguard init")
        add(root, pinning, _FLAVORS if section is None else "")
        lines = [f"added [tool.irguard.tests] to {pyproject}", printable(f"it pins {', '.join(folders)} on {_ARCH}")]
        if not tests:
            lines.append("  every test there is emulated, so in a large project start with fewer paths")
        return "\n".join([*lines, "next: irguard bless --write"])
    if example.exists():
        raise CannotStart(f"{example} exists, and would be overwritten; move it first")
    try:
        example.parent.mkdir(parents=True, exist_ok=True)
        example.with_name("__init__.py").touch()
        example.write_bytes((resources.files(__package__) / "example_suite.txt").read_bytes())
    except OSError as error:
        raise CannotStart(str(error)) from error
    hint = "\n" + textwrap.indent(as_toml(pinning), "# ") if folders else ""
    add(root, {"suites": [_PACKAGE], "require": "run"}, _FLAVORS + hint)
    lines = [f"added [tool.irguard] to {pyproject}", f"wrote {example}"]
    if folders:
        lines += [
            printable(f"found GPU tests in {', '.join(folders)}"),
            f"  to run them with no GPU: pytest --irguard-emulate {_ARCH}",
            "  to pin them too, under [tool.irguard.tests]: irguard init --tests",
        ]
    return "\n".join([*lines, "next: irguard bless --write"])


def _checked(paths: Sequence[str], root: Path) -> list[str]:
    try:
        existing_tests.parse({"paths": list(paths), "archs": [_ARCH]}, root)
    except ValueError as error:
        raise CannotStart(str(error)) from error
    return [os.path.relpath(path, root) if os.path.isabs(path) else path for path in paths]


def _is_set_up(section: dict[str, object], pins_tests: bool) -> bool:
    return "tests" in section if pins_tests else section.keys() != {"waivers"}


def gpu_test_folders(root: Path) -> list[str]:
    """The outermost folders that hold a test file which uses a GPU. In the root itself, the files."""
    found = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not _is_not_the_projects(Path(folder, name))]
        files = [Path(folder, name) for name in names if _TEST_FILE.fullmatch(name)]
        files = [file for file in files if os.access(file, os.R_OK) and _USES_A_GPU.search(file.read_bytes())]
        if files and Path(folder) != root:
            files, subfolders[:] = [Path(folder)], []
        found += [path.relative_to(root).as_posix() for path in files]
    return sorted(found)


def _is_not_the_projects(folder: Path) -> bool:
    is_vendored = folder.name in ("build", "node_modules", "site-packages", "third_party", "3rdparty")
    return is_vendored or folder.name.startswith(".") or (folder / "pyvenv.cfg").exists()
