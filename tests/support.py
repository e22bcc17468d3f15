"""Temporary projects, driven through the real command line."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from tests import warm

REPOSITORY = Path(__file__).resolve().parents[1]
FLAVORS = {"llvm23": "flydsl==0.3.0", "llvm24-fly04": "flydsl==0.4.2", "llvm24": "flydsl==0.5.0"}
OLDER_FLAVORS = ("llvm23", "llvm24-fly04")
_SECONDS = 900


@dataclass
class Report:
    code: int
    out: str
    err: str

    @property
    def entries(self):
        """The entries of `--json`, by id."""
        assert self.out.startswith("{"), self
        return {entry["id"]: entry for entry in json.loads(self.out)["entries"]}

    @property
    def statuses(self):
        return {name: entry["status"] for name, entry in self.entries.items()}

    def entry(self, prefix):
        """The one entry whose id is `prefix`, or starts with `prefix/`."""
        found = [entry for name, entry in self.entries.items() if f"{name}/".startswith(f"{prefix}/")]
        assert len(found) == 1, (prefix, list(self.entries))
        return found[0]

    def kinds(self, prefix):
        return {finding["kind"] for finding in self.entry(prefix)["findings"]}

    def messages(self, prefix):
        return "\n".join(finding["message"] for finding in self.entry(prefix)["findings"])


class Project:
    def __init__(self, root, suites=("suites",), flavors=None, **settings):
        self.root = Path(root)
        self.configure(suites, flavors, **settings)

    def configure(self, suites=("suites",), flavors=None, **settings):
        """With no flavors there is one, `installed`."""
        lines = ["[tool.irguard]", f"suites = {json.dumps(list(suites))}"]
        lines += [f"{name.replace('_', '-')} = {json.dumps(value)}" for name, value in settings.items()]
        if flavors:
            lines.append("[tool.irguard.flavors]")
            lines += [f"{name} = {v if v.startswith('{') else json.dumps(v)}" for name, v in flavors.items()]
        self.write("pyproject.toml", "\n".join(lines) + "\n")

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
        return file

    def edit(self, path, old, new):
        file = self.root / path
        assert old in file.read_text(), f"{old!r} is not in {path}"
        file.write_text(file.read_text().replace(old, new))

    def line_of(self, path, text):
        (number,) = [n for n, line in enumerate((self.root / path).read_text().splitlines(), 1) if text in line]
        return number

    def goldens(self):
        """Every byte under goldens/."""
        files = (path for path in (self.root / "goldens").rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in files}

    def python(self, *args, env=None):
        args, environment = list(map(str, args)), {**os.environ, **(env or {})}
        settings = [path.read_bytes() for path in self.root.rglob("pyproject.toml") if path.is_file()]
        has_flavors = any(b"flavors" in text for text in settings)
        done = warm.run(args, self.root, environment, timeout=_SECONDS, has_flavors=has_flavors) or subprocess.run(
            [sys.executable, *args], cwd=self.root, env=environment, capture_output=True, text=True, timeout=_SECONDS
        )
        return Report(done.returncode, done.stdout, done.stderr)

    def irguard(self, *args, env=None):
        return self.python("-m", "irguard", *args, env=env)

    def git(self, *args):
        identity = ["-c", "user.name=irguard tests", "-c", "user.email=tests@example.invalid"]
        done = subprocess.run(["git", *identity, *args], cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout
