"""Results of earlier jobs, each valid for as long as everything that it depended on has the same contents."""

import functools
import hashlib
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from irguard.files import PACKAGE
from irguard.isolation.dependencies import Dependency, FileVersion, Observations, Source, listing, look_at
from irguard.isolation.store import DiskStore, T
from irguard.model import sha256

# Two edits within one tick of a file system's clock leave the same timestamps, so young files are always read.
_SETTLED_AFTER_NS = 3 * 10**9


class ResultCache:
    """Looks at each dependency once, so one instance serves one run."""

    def __init__(self, store: DiskStore, environment: Mapping[str, str]) -> None:
        """`environment` is the one that workers start with."""
        self._environment = environment
        self._store = store
        self.obstacles: set[str] = set()
        """Why some results could not be kept."""
        self._known_contents: dict[str, tuple[tuple[int, ...], str]] = store.get("file contents, 1") or {}
        self._contents_to_keep: dict[str, tuple[tuple[int, ...], str]] = {}
        self._list_folder = functools.cache(listing)
        self._states: dict[Dependency, tuple[object, str]] = {}
        self._holding: dict[str, bool] = {}
        self._lock = threading.Lock()
        own_files = sorted(str(path) for path in Path(PACKAGE).rglob("*.py"))
        self._irguard = sha256(repr([self._state(Dependency(Source.FILE, path))[1] for path in own_files]))

    def get(self, key: str) -> Any:
        record = self._store.get(f"{self._irguard} result {key}")
        if record is None:
            return None
        groups, value = record
        return value if all(map(self._holds, groups)) else None

    def put(self, key: str, groups: Sequence[str | None], value: Any) -> None:
        if None not in groups and (error := self._store.put(f"{self._irguard} result {key}", (tuple(groups), value))):
            self.obstacles.add(f"{self._store.folder} cannot be written ({error.strerror})")

    def remember(self, key: str, make: Callable[[], T]) -> T:
        """For a value that depends on nothing but its key and irguard's own code."""
        return self._store.remember(f"{self._irguard} value {key}", make)

    def group(self, observations: Observations) -> str | None:
        """Store a set of dependencies and name it; None if it is incomplete, or one changed while it was in use."""
        if observations.unrepeatable:
            self.obstacles.add(observations.unrepeatable)
            return None
        states = []
        with self._lock:
            for dependency, seen in sorted(observations.seen.items(), key=lambda item: item[0]):
                look, digest = self._state(dependency)
                if look != seen and dependency.source not in (Source.VARIABLE, Source.ENVIRONMENT):
                    self.obstacles.add(f"{dependency.name} changed while it was in use")
                    return None
                states.append((dependency.source.value, dependency.name, digest))
        name = sha256(repr(states))
        if name not in self._holding:
            self._store.put(f"{self._irguard} dependencies {name}", states)
        self._holding[name] = True
        return name

    def save(self) -> None:
        if any(self._known_contents.get(path) != known for path, known in self._contents_to_keep.items()):
            merged = {**self._known_contents, **self._contents_to_keep}
            self._store.put("file contents, 1", {path: known for path, known in merged.items() if Path(path).exists()})

    def _holds(self, group: str) -> bool:
        if group not in self._holding:
            states = self._store.get(f"{self._irguard} dependencies {group}")
            if states is None:
                return False
            self._holding[group] = all(
                self._state(Dependency(Source(source), name))[1] == digest for source, name, digest in states
            )
        return self._holding[group]

    def _state(self, dependency: Dependency) -> tuple[object, str]:
        """How it looks, and a digest of its contents. Variables may hold secrets, so no value is ever stored."""
        if dependency not in self._states:
            look = self._look_at(dependency)
            if isinstance(look, FileVersion):
                digest = self._contents(dependency.name, look)
                look = look if look_at(dependency) == look else "changed while it was read"
            else:
                digest = hashlib.sha256(ascii(look).encode()).hexdigest()
            self._states[dependency] = look, digest
        return self._states[dependency]

    def _look_at(self, dependency: Dependency) -> object:
        if dependency.source is Source.VARIABLE:
            return self._environment.get(dependency.name)
        if dependency.source is Source.ENVIRONMENT:
            return sorted(self._environment.items())
        return look_at(dependency, self._list_folder)

    def _contents(self, path: str, version: FileVersion) -> str:
        known_version, digest = self._known_contents.get(path, ((), ""))
        if known_version != tuple(version):
            hasher = hashlib.sha256()
            try:
                with open(path, "rb") as file:
                    while block := file.read(1 << 20):
                        hasher.update(block)
            except OSError as error:
                return f"unreadable: {error.errno}"
            digest = hasher.hexdigest()
        if time.time_ns() - version.changed_ns > _SETTLED_AFTER_NS:
            self._contents_to_keep[path] = tuple(version), digest
        return digest
