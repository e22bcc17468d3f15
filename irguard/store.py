"""A folder of checksummed values. Whatever is missing or damaged reads as absent, and is made again."""

import contextlib
import hashlib
import os
import pickle
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from irguard.files import write_all_atomically

T = TypeVar("T")
_DIGEST_BYTES = 32


def cache_folder() -> Path:
    if folder := os.environ.get("IRGUARD_CACHE_DIR"):
        return Path(folder).absolute()
    import platformdirs

    return platformdirs.user_cache_path("irguard")


@dataclass(frozen=True)
class DiskStore:
    folder: Path
    prefix: str = ""
    """Of every key."""
    is_write_only: bool = False

    @classmethod
    def shared(cls) -> "DiskStore":
        """The one in the user's cache."""
        return cls(cache_folder() / "store")

    def get(self, key: str) -> Any:
        """The value, or None."""
        if self.is_write_only:
            return None
        path = self._path(key := self.prefix + key)
        try:
            data = path.read_bytes()
        except OSError:
            return None
        checksum, payload = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
        if checksum != _checksum(key, payload):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # `prune` drops the least recently used
        with contextlib.suppress(ImportError, AttributeError):  # another release wrote it, with other classes
            return pickle.loads(zlib.decompress(payload))
        return None

    def put(self, key: str, value: Any, *, compresses: bool = True) -> OSError | None:
        """A full or read-only cache costs time, never a result, so the error is only returned."""
        key, payload = self.prefix + key, zlib.compress(pickle.dumps(value, protocol=5), level=int(compresses))
        try:
            write_all_atomically({self._path(key): _checksum(key, payload) + payload})
        except OSError as error:
            return error
        return None

    def remember(self, key: str, make: Callable[[], T]) -> T:
        value: T | None = self.get(key)
        if value is None:
            value = make()
            self.put(key, value)
        return value

    def file_with(self, text: str, name: str) -> Path:
        """A file for the user to open. It is pruned like any value."""
        path = self.folder / "texts" / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}-{name}"
        with contextlib.suppress(OSError):
            write_all_atomically({path: text.encode()})
        return path

    def prune(self, limit_bytes: int) -> None:
        files = []
        for file in (file for folder in _inside(self.folder) for file in _inside(folder)):
            try:
                status = file.stat()
            except OSError:
                continue
            files.append((status.st_mtime_ns, status.st_size, file.path))
        excess = sum(size for _, size, _ in files) - limit_bytes
        for _, size, path in sorted(files):
            if excess <= 0:
                break
            Path(path).unlink(missing_ok=True)
            excess -= size

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(key.encode()).hexdigest()
        return self.folder / name[:2] / name[2:]


def _inside(folder: os.PathLike[str]) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()
