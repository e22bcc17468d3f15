"""A project for the length of one command: its settings, its goldens and its workers."""

import os
from pathlib import Path

from irguard import goldens
from irguard.goldens import Damaged, FileKey, Golden, GoldenFile
from irguard.progress import Progress
from irguard.selection import EntryId
from irguard.settings import Settings
from irguard.toolchain.workers import Workers


class Project:
    def __init__(self, settings: Settings, progress: Progress, *, jobs: int | None = None, cached: bool = True) -> None:
        self.settings = settings
        self.progress = progress
        self.workers = Workers(settings, progress, jobs=jobs, cached=cached)
        self._golden_files: dict[FileKey, GoldenFile | Damaged | None] = {}

    def __enter__(self) -> "Project":
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()

    def golden_file(self, key: FileKey) -> GoldenFile | Damaged | None:
        if key not in self._golden_files:
            self._golden_files[key] = goldens.read(self.settings.goldens, key)
        return self._golden_files[key]

    def golden(self, entry: EntryId) -> Golden | None:
        file = self.golden_file((entry.suite, entry.flavor))
        return file.entries.get(entry) if isinstance(file, GoldenFile) else None


def shown(path: str | Path, root: Path) -> str:
    """A path as reports give it: from the project's root, if it lies there."""
    return os.fspath(path).removeprefix(os.path.join(root, ""))
