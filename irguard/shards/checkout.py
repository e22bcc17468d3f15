"""Says which code and settings a run is of, in the same way at any path."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from irguard.goldens.history import GitError, Repository
from irguard.model import CannotStart, sha256
from irguard.settings.pyproject import read_section


@dataclass(frozen=True)
class Checkout:
    commit: str
    folder: str
    """The project's root, from the top of the repository."""
    settings: str
    edits: dict[str, str]
    """A digest of each tracked file that differs from the commit."""

    @classmethod
    def at(cls, root: Path) -> "Checkout":
        repository, pyproject = Repository(root), root / "pyproject.toml"
        try:
            commit, folder, edited = repository.commit("HEAD"), repository.prefix(), repository.edited()
        except GitError as error:
            raise CannotStart(f"shards are matched by their git commit, and {root} has none ({error})") from error
        section = read_section(pyproject) if pyproject.is_file() else None
        edits = {name: _digest(file) for name, file in edited.items()}
        return cls(commit, folder, sha256(json.dumps(section, sort_keys=True, default=str)), edits)

    def difference_from(self, here: "Checkout") -> str | None:
        if self.commit != here.commit:
            return f"is of commit {self.commit[:12]}, and this checkout is at {here.commit[:12]}"
        if self.folder != here.folder:
            return f"is of the project in ./{self.folder} of the repository; name that folder with --project"
        if self.settings != here.settings:
            return "was made with other settings in [tool.irguard] than this checkout has"
        if differing := sorted(name for name, _ in self.edits.items() ^ here.edits.items()):
            return f"was made with another {differing[0]} than this checkout has, though at the same commit"
        return None


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else "no file"
