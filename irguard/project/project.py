"""A project for the length of one command: its settings, its goldens and its workers."""

import hashlib

from irguard.goldens import folder
from irguard.goldens.folder import Recorded
from irguard.goldens.format import Damaged, GoldenFile, parse
from irguard.isolation.pool import CacheUse
from irguard.model import Entry, EntryId, FileKey, Progress
from irguard.project.selection import Selection
from irguard.project.workers import Workers
from irguard.settings import Settings
from irguard.settings.waivers import Waiver


class Project:
    def __init__(
        self,
        settings: Settings,
        progress: Progress,
        *,
        jobs: int | None = None,
        cache: CacheUse = CacheUse.READ_AND_WRITE,
    ) -> None:
        self.settings = settings
        self.progress = progress
        self.workers = Workers(settings, progress, jobs=jobs, cache=cache)
        self.notes: list[str] = []
        """What is to be said of the run as a whole."""
        self._golden_files: dict[FileKey, GoldenFile | Damaged | None] = {}

    def __enter__(self) -> "Project":
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()

    def waivers_for(self, entry: Entry) -> tuple[Waiver, ...]:
        return self.settings.waivers_for(entry.suite.kind.name, entry.id.arch)

    def all_notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.notes, *self.workers.cache_notes())))

    def golden_files(self, selection: Selection) -> dict[FileKey, GoldenFile | Damaged]:
        keys = [key for key in folder.keys_in(self.settings.goldens) if selection.allows_file(key)]
        return {key: file for key in keys if (file := self._golden_file(key))}

    def recorded(self, entry: EntryId) -> Recorded:
        return Recorded(entry, self.settings.goldens, self._golden_file(entry.file))

    def _golden_file(self, key: FileKey) -> GoldenFile | Damaged | None:
        if key not in self._golden_files:
            self._golden_files[key] = folder.read(self.settings.goldens, key, self._parse)
        return self._golden_files[key]

    def _parse(self, data: bytes, key: FileKey) -> GoldenFile | Damaged:
        """Reading YAML would be most of an unchanged `check`."""
        return self.workers.remember(f"golden {key} {hashlib.sha256(data).hexdigest()}", lambda: parse(data, key))
