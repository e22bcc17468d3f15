"""The README and the tutorial, followed as a reader would follow them.

A block that starts with `# FILE` is that file. A `diff` block edits files. A `console` block is commands, each with
lines that it must print, in order; `...` stands for others.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support import REPOSITORY
from tests.triton_gate.support import as_if_installed

pytestmark = pytest.mark.slow
IDENTITY = {
    f"GIT_{role}_{part}": "tests@example.invalid" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


def blocks_of(page):
    tokens = MarkdownIt().parse((REPOSITORY / page).read_text(encoding="utf-8"))
    return [token for token in tokens if token.type == "fence"]


def follow(project, blocks):
    """Returns each command's exit status."""
    project.git("init", "-q")
    (project.root / "pyproject.toml").unlink()
    statuses = []
    for block in blocks:
        if block.info == "console":
            statuses += [run(project, *step.splitlines()) for step in re.split(r"(?m)^\$ ", block.content)[1:]]
        elif block.info == "diff":
            for edit in re.split(r"(?m)^--- ", block.content)[1:]:
                file, *lines = edit.splitlines(keepends=True)
                old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
                project.edit(file.strip(), old, new)
        elif file := re.match(r"# (\S+)\n", block.content):
            project.write(file[1], block.content)
    return statuses


def run(project, command, *shown):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, **as_if_installed(), **IDENTITY, "PATH": path}
    done = subprocess.run(
        command, shell=True, cwd=project.root, env=environment, capture_output=True, text=True, timeout=900
    )
    printed = iter(done.stdout.splitlines())
    for line in shown:
        assert line in ("", "...") or line in printed, f"$ {command}\nlacks {line!r}:\n{done.stdout}{done.stderr}"
    return done.returncode


def test_the_tutorial(project):
    assert follow(project, blocks_of("docs/tutorial.md")) == [1, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 0]
    assert run(project, "pytest -q pyproject.toml") == 0


def test_the_readme(project):
    kernel_and_test = [block for block in blocks_of("docs/tutorial.md") if block.info == "python"][:2]
    assert follow(project, kernel_and_test + blocks_of("README.md")) == [1, 0, 0, 0, 0, 0]
