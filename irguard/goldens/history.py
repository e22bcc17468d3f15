"""Reads the project's earlier commits from git. Nothing here writes to the repository or its working tree."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


class GitError(Exception):
    pass


@dataclass(frozen=True)
class Repository:
    root: Path
    """The project's root, which may lie below the repository's. Paths are relative to it."""

    def commit(self, revision: str) -> str:
        return self._text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def is_shallow(self) -> bool:
        return self._text("rev-parse", "--is-shallow-repository") == "true"

    def is_checked_out(self, commit: str) -> bool:
        """Whether every tracked file is as it is in the commit. It may say no when only a timestamp differs."""
        return not self._git("diff-index", "--name-only", commit, "--")

    def prefix(self) -> str:
        """The project's root, from the top of the repository."""
        return self._text("rev-parse", "--show-prefix")

    def edited(self) -> dict[str, Path]:
        """The tracked files of the whole repository that differ from HEAD, by their names from its top."""
        top = self._text("rev-parse", "--show-toplevel")
        names = self._text("-C", top, "diff", "--name-only", "--no-renames", "-z", "HEAD", "--").split("\0")
        return {name: Path(top, name) for name in names if name}

    def files(self, commit: str, folder: Path) -> list[Path]:
        listed = self._git("ls-tree", "-rz", "--name-only", commit, "--", self._relative(folder))
        return [self.root / os.fsdecode(name) for name in listed.split(b"\0") if name]

    def contents(self, commit: str, file: Path) -> bytes:
        return self._git("cat-file", "blob", f"{commit}:./{self._relative(file)}")

    def commits_touching(self, commit: str, file: Path, most: int) -> list[str]:
        return self._text("rev-list", f"--max-count={most}", commit, "--", self._relative(file)).split()

    @contextlib.contextmanager
    def checked_out(self, commit: str) -> Iterator[Path]:
        """The project's root in a temporary copy of the commit."""
        top = self._text("rev-parse", "--show-toplevel")
        with tempfile.TemporaryDirectory(prefix="irguard-old-") as folder:
            tree, index = Path(folder).resolve() / "tree", os.path.join(folder, "index")
            self._git("read-tree", commit, GIT_INDEX_FILE=index)
            self._git("-C", top, "checkout-index", "--all", f"--prefix={tree}/", GIT_INDEX_FILE=index)
            yield tree / os.path.relpath(self.root, top)

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def _text(self, *args: str) -> str:
        return os.fsdecode(self._git(*args)).removesuffix("\n")

    def _git(self, *args: str, **variables: str) -> bytes:
        # In a hook, git has set these for the top of the working tree, which need not be the project's root.
        inherited = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
        command = ["git", "--literal-pathspecs", *args]
        try:
            done = subprocess.run(
                command, cwd=self.root, env=inherited | variables, stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise GitError(f"git cannot be run: {error.strerror}") from error
        if done.returncode != 0:
            raise GitError(f"git: {os.fsdecode(done.stderr).strip().partition(os.linesep)[0]}")
        return done.stdout
