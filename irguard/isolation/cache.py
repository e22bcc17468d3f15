"""Results of earlier jobs, each valid for as long as everything that it depended on has the same contents."""

import functools
import hashlib
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from irguard.files import PACKAGE
from irguard.isolation import moves
from irguard.isolation.dependencies import VARIABLES, Dependency, FileVersion, Observations, Source, listing, look_at
from irguard.model import sha256
from irguard.store import DiskStore, T

# Two edits within one tick of a file system's clock leave the same timestamps, so a recent file is always read.
_SETTLED_AFTER_NS = 3 * 10**9
_SOURCES = {source.value: source for source in Source}
_MOST_CHECKOUTS = 16
_NOWHERE = f"{os.devnull}/absent"
_NAMES_FOLDERS = re.compile(r"/(site|dist)-packages/([^/]*\.pth|__editable__[^/]*\.py)$")
"""An editable install writes the checkout's path into these files."""


class _Group(NamedTuple):
    """A set of dependencies."""

    name: str
    root: str
    """Of the checkout that used them."""


class _Record(NamedTuple):
    groups: frozenset[_Group]
    """They must all hold."""
    value: Any


class ResultCache:
    """Looks at each dependency once, so one instance serves one run."""

    def __init__(self, store: DiskStore, environment: Mapping[str, str], root: str, *, reads: bool) -> None:
        """`environment` is the one that workers start with. No key may name `root`, which is the project's folder."""
        self._environment, self._store, self._root, self._reads = environment, store, root, reads
        self.uncached_reasons: set[str] = set()
        """Why some results could not be kept."""
        self._known_contents: dict[str, tuple[tuple[int, ...], str]] = store.get("file contents, 1") or {}
        self._contents_to_keep: dict[str, tuple[tuple[int, ...], str]] = {}
        self._list_folder = functools.cache(listing)
        self._states: dict[tuple[Dependency, str], tuple[object, str]] = {}
        self._holding: dict[_Group, bool] = {}
        self._records: dict[str, _Record] = {}
        self._to_bundle: list[Sequence[str]] = []
        self._has_put = False
        self._lock = threading.Lock()
        own_files = sorted(_sources_in(PACKAGE))
        self._irguard = sha256(repr([self._state(Dependency(Source.FILE, path), root)[1] for path in own_files]))

    def get_all(self, keys: Sequence[str]) -> list[Any]:
        """The result for each key, or None. Keys that were asked for together before take one read in all."""
        if keys[1:]:
            if self._reads and (bundle := self._valid(self._bundle_key(keys))) is not None:
                return list(bundle.value)
            self._to_bundle.append(keys)
        if not self._reads:
            return [None] * len(keys)
        found = [self._valid(self._key(key, self._root)) or self._from_another_checkout(key) for key in keys]
        self._records.update((key, record) for key, record in zip(keys, found, strict=True) if record is not None)
        return [None if record is None else record.value for record in found]

    def put(self, key: str, groups: Sequence[str | None], value: Any) -> None:
        if None not in groups:
            self._put(key, _Record(frozenset(_Group(name, self._root) for name in groups if name), value))

    def by_content(self, depends_on: Sequence[object]) -> DiskStore:
        """For what workers keep under keys of their own."""
        prefix = f"{self._irguard} by content {sha256(repr(depends_on))} "
        return DiskStore(self._store.folder, prefix, is_write_only=not self._reads)

    def save_bundles(self) -> None:
        """Of the keys that `get_all` had to read one by one, if each has a result by now."""
        for keys in self._to_bundle:
            records = [self._records[key] for key in keys if key in self._records]
            if len(records) == len(keys):
                groups = frozenset[_Group]().union(*(record.groups for record in records))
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
            for dependency, seen in observations.seen.items():
                look, digest = self._state(dependency, self._root)
                if look != seen and dependency.source not in VARIABLES:
                    self.uncached_reasons.add(f"{dependency.name} changed while it was in use")
                    return None
                states.append((dependency.source.value, moves.without_root(dependency.name, self._root), digest))
        group = _Group(sha256(repr(states := sorted(states))), self._root)
        if not self._holding.get(group):
            self._store.put(f"{self._irguard} dependencies {group.name}", states)
        self._holding[group] = True
        return group.name

    def save(self) -> None:
        if self._contents_to_keep:
            merged = {**self._known_contents, **self._contents_to_keep}
            self._store.put("file contents, 1", {path: it for path, it in merged.items() if os.path.exists(path)})
        if self._has_put:
            self._store.put("checkouts", [self._root, *self._other_roots][:_MOST_CHECKOUTS])

    @functools.cached_property
    def _other_roots(self) -> list[str]:
        """The latest first."""
        return [root for root in self._store.get("checkouts") or () if root != self._root]

    @functools.cached_property
    def _fixed_folders(self) -> tuple[str, ...]:
        on_path = self._environment.get("PYTHONPATH", "").split(os.pathsep)
        folders = (sys.prefix, sys.base_prefix, str(self._store.folder.parent), *filter(os.path.isabs, on_path))
        return tuple(os.path.join(folder, "") for folder in folders)

    def _key(self, key: str, root: str) -> str:
        """Each checkout has its own, so that two which differ do not replace each other's results."""
        return f"{self._irguard} result {root} {key}"

    def _bundle_key(self, keys: Sequence[str]) -> str:
        return self._key(f"bundle {sha256(repr(keys))}", self._root)

    def _put(self, key: str, record: _Record) -> None:
        self._records[key], self._has_put = record, True
        if error := self._store.put(self._key(key, self._root), record):
            self.uncached_reasons.add(f"{self._store.folder} cannot be written ({error.strerror})")

    def _from_another_checkout(self, key: str) -> _Record | None:
        for root in self._other_roots:
            if (record := self._valid(self._key(key, root))) is not None:
                self._put(key, moved := record._replace(value=moves.after_move(record.value, root, self._root)))
                return moved
        return None

    def _valid(self, key: str) -> _Record | None:
        record: _Record | None = self._store.get(key)
        return record if record is not None and all(map(self._holds, record.groups)) else None

    def _holds(self, group: _Group) -> bool:
        if group not in self._holding:
            states = self._store.get(f"{self._irguard} dependencies {group.name}")
            if states is None:
                return False
            self._holding[group] = all(
                self._is_unchanged(Dependency(_SOURCES[source], moves.with_root(name, group.root)), digest, group.root)
                for source, name, digest in states
            )
        return self._holding[group]

    def _is_unchanged(self, dependency: Dependency, digest: str, root: str) -> bool:
        """Since the checkout at `root` used it."""
        if root == self._root or dependency.source in VARIABLES:
            return self._state(dependency, self._root)[1] == digest

        def digest_at(path: str) -> str:
            return self._state(dependency._replace(name=path), root if path == dependency.name else self._root)[1]

        likely, other = moves.paths_after_move(dependency.name, root, self._root, self._fixed_folders)
        look, digest_from_here = self._state(dependency._replace(name=likely), self._root)
        if digest_from_here != digest or digest_at(other) not in (digest, digest_at(_NOWHERE)):
            return False
        is_installed = likely.startswith((f"{sys.prefix}/", f"{sys.base_prefix}/")) or _NAMES_FOLDERS.search(likely)
        return bool(is_installed) or not isinstance(look, FileVersion) or not moves.names_folder(likely, root)

    def _state(self, dependency: Dependency, root: str) -> tuple[object, str]:
        """How it looks, and a digest of its contents. Variables may hold secrets, so no value is ever stored."""
        if (dependency, root) not in self._states:
            look = self._look_at(dependency)
            if isinstance(look, FileVersion) and not _NAMES_FOLDERS.search(dependency.name):
                digest, was_read = self._contents(dependency.name, look)
                look = "changed while it was read" if was_read and look_at(dependency) != look else look
            else:
                text = ascii(Path(dependency.name).read_bytes() if isinstance(look, FileVersion) else look)
                digest = sha256(moves.without_root(text, root))
            self._states[dependency, root] = look, digest
        return self._states[dependency, root]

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
        if entry.name.endswith((".py", ".c", ".h", ".ll")):
            yield entry.path
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources_in(entry.path)
