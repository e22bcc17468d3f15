"""Results of earlier jobs, each valid for as long as everything that it depended on has the same contents."""

import functools
import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from irguard.files import PACKAGE
from irguard.isolation.dependencies import Dependency, FileVersion, Observations, Source, listing, look_at
from irguard.model import sha256
from irguard.store import DiskStore, T

# Two edits within one tick of a file system's clock leave the same timestamps, so a recent file is always read.
_SETTLED_AFTER_NS = 3 * 10**9
_SOURCES = {source.value: source for source in Source}


class _Record(NamedTuple):
    groups: frozenset[str]
    """The names of the sets of dependencies that must all hold."""
    value: Any


class ResultCache:
    """Looks at each dependency once, so one instance serves one run."""

    def __init__(self, store: DiskStore, environment: Mapping[str, str]) -> None:
        """`environment` is the one that workers start with."""
        self._environment = environment
        self._store = store
        self.uncached_reasons: set[str] = set()
        """Why some results could not be kept."""
        self._known_contents: dict[str, tuple[tuple[int, ...], str]] = store.get("file contents, 1") or {}
        self._contents_to_keep: dict[str, tuple[tuple[int, ...], str]] = {}
        self._list_folder = functools.cache(listing)
        self._states: dict[Dependency, tuple[object, str]] = {}
        self._holding: dict[str, bool] = {}
        self._records: dict[str, _Record] = {}
        self._to_bundle: list[Sequence[str]] = []
        self._lock = threading.Lock()
        own_files = sorted(_sources_in(PACKAGE))
        self._irguard = sha256(repr([self._state(Dependency(Source.FILE, path))[1] for path in own_files]))

    def get_all(self, keys: Sequence[str]) -> list[Any]:
        """The result for each key, or None. Keys that were asked for together before take one read in all."""
        if keys[1:]:
            if (bundle := self._valid(self._bundle_key(keys))) is not None:
                return list(bundle.value)
            self._to_bundle.append(keys)
        found = [self._valid(f"{self._irguard} result {key}") for key in keys]
        self._records.update((key, record) for key, record in zip(keys, found, strict=True) if record is not None)
        return [None if record is None else record.value for record in found]

    def put(self, key: str, groups: Sequence[str | None], value: Any) -> None:
        if None in groups:
            return
        self._records[key] = record = _Record(frozenset(filter(None, groups)), value)
        if error := self._store.put(f"{self._irguard} result {key}", record):
            self.uncached_reasons.add(f"{self._store.folder} cannot be written ({error.strerror})")

    def save_bundles(self) -> None:
        """Of the keys that `get_all` had to read one by one, if each has a result by now."""
        for keys in self._to_bundle:
            records = [self._records[key] for key in keys if key in self._records]
            if len(records) == len(keys):
                groups = frozenset[str]().union(*(record.groups for record in records))
                self._store.put(self._bundle_key(keys), _Record(groups, [record.value for record in records]))
        self._to_bundle, self._records = [], {}

    def remember(self, key: str, make: Callable[[], T]) -> T:
        """For a value that depends on nothing but its key and irguard's own code."""
        return self._store.remember(f"{self._irguard} value {key}", make)

    def group(self, observations: Observations) -> str | None:
        """Store a set of dependencies and name it; None if it is incomplete, or one changed while it was in use."""
        if observations.unrepeatable:
            self.uncached_reasons.add(observations.unrepeatable)
            return None
        states = []
        with self._lock:
            for dependency, seen in sorted(observations.seen.items(), key=lambda item: item[0]):
                look, digest = self._state(dependency)
                if look != seen and dependency.source not in (Source.VARIABLE, Source.ENVIRONMENT):
                    self.uncached_reasons.add(f"{dependency.name} changed while it was in use")
                    return None
                states.append((dependency.source.value, dependency.name, digest))
        name = sha256(repr(states))
        if name not in self._holding:
            self._store.put(f"{self._irguard} dependencies {name}", states)
        self._holding[name] = True
        return name

    def save(self) -> None:
        if self._contents_to_keep:
            merged = {**self._known_contents, **self._contents_to_keep}
            self._store.put("file contents, 1", {path: it for path, it in merged.items() if os.path.exists(path)})

    def _bundle_key(self, keys: Sequence[str]) -> str:
        return f"{self._irguard} results {sha256(repr(keys))}"

    def _valid(self, key: str) -> _Record | None:
        record: _Record | None = self._store.get(key)
        return record if record is not None and all(map(self._holds, record.groups)) else None

    def _holds(self, group: str) -> bool:
        if group not in self._holding:
            states = self._store.get(f"{self._irguard} dependencies {group}")
            if states is None:
                return False
            self._holding[group] = all(
                self._state(Dependency(_SOURCES[source], name))[1] == digest for source, name, digest in states
            )
        return self._holding[group]

    def _state(self, dependency: Dependency) -> tuple[object, str]:
        """How it looks, and a digest of its contents. Variables may hold secrets, so no value is ever stored."""
        if dependency not in self._states:
            look = self._look_at(dependency)
            if isinstance(look, FileVersion):
                digest, was_read = self._contents(dependency.name, look)
                look = "changed while it was read" if was_read and look_at(dependency) != look else look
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

    def _contents(self, path: str, version: FileVersion) -> tuple[str, bool]:
        """Their digest, and whether the file had to be read for it."""
        known_version, digest = self._known_contents.get(path, ((), ""))
        if is_new := known_version != version:
            hasher = hashlib.sha256()
            try:
                with open(path, "rb") as file:
                    while block := file.read(1 << 20):
                        hasher.update(block)
            except OSError as error:
                return f"unreadable: {error.errno}", True
            digest = hasher.hexdigest()
            if time.time_ns() - version.changed_ns > _SETTLED_AFTER_NS:
                self._contents_to_keep[path] = tuple(version), digest
        return digest, is_new


def _sources_in(folder: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.name.endswith(".py"):
            yield entry.path
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources_in(entry.path)
