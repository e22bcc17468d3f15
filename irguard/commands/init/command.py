"""`irguard init`: the settings, and a suite that works or the tests that are there."""

import os
import re
import textwrap
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from irguard.files import uninterrupted, write_all_atomically
from irguard.model import CannotStart
from irguard.render.text import printable
from irguard.settings import existing_tests
from irguard.settings.pyproject import as_toml, changing, read_section, with_additions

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
_FilesAndReport = tuple[dict[Path, bytes], list[str]]


def initialize(root: Path, *, tests: Sequence[str] | None = None) -> str:
    """`tests` are those to pin in place of an example suite. If it is empty, they are searched for."""
    if tests is None:
        try:
            root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CannotStart(str(error)) from error
    pyproject = root / "pyproject.toml"
    with changing(root):
        section = read_section(pyproject) if pyproject.exists() else None
        # Pinning only adds a table, which may join a project's suites. Waivers may well have come before either.
        if section is not None and (not isinstance(section, dict) or _is_set_up(section, tests is not None)):
            raise CannotStart(f"{pyproject} already has [tool.irguard]\nnext: irguard list")
        if tests is None:
            contents, lines = _with_example(pyproject)
        else:
            contents, lines = _with_pinned_tests(pyproject, tests, _FLAVORS if section is None else "")
        with uninterrupted():
            write_all_atomically(contents)
    return "\n".join([*lines, "next: irguard bless --write"])


def _with_pinned_tests(pyproject: Path, tests: Sequence[str], comment: str) -> _FilesAndReport:
    root = pyproject.parent
    folders = _checked(tests, root) if tests else gpu_test_folders(root)
    if not folders:
        raise CannotStart(f"no test_*.py under {root} uses a GPU\nnext: irguard init")
    lines = [f"added [tool.irguard.tests] to {pyproject}", printable(f"it pins {', '.join(folders)} on {_ARCH}")]
    if not tests:
        lines.append("  every test there is emulated, so in a large project start with fewer paths")
    return {pyproject: with_additions(pyproject, _pinning(folders), comment)}, lines


def _with_example(pyproject: Path) -> _FilesAndReport:
    example = pyproject.parent / _PACKAGE / "example.py"
    if os.path.lexists(example):
        raise CannotStart(f"{example} exists, and would be overwritten; move it first")
    lines, comment = [f"added [tool.irguard] to {pyproject}", f"wrote {example}"], _FLAVORS
    if folders := gpu_test_folders(pyproject.parent):
        comment += "\n" + textwrap.indent(as_toml(_pinning(folders)), "# ")
        lines += [
            printable(f"found GPU tests in {', '.join(folders)}"),
            f"  to run them with no GPU: pytest --irguard-emulate {_ARCH}",
            "  to pin them too, under [tool.irguard.tests]: irguard init --tests",
        ]
    contents = {
        pyproject: with_additions(pyproject, {"suites": [_PACKAGE], "require": "run"}, comment),
        example: (resources.files(__package__) / "example_suite.txt").read_bytes(),
    }
    if not os.path.lexists(package := example.with_name("__init__.py")):
        contents[package] = b""
    return contents, lines


def _pinning(folders: Sequence[str]) -> dict[str, object]:
    return {"tests": {"paths": folders, "archs": [_ARCH]}}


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
