"""Reading text, atomic writes, locks and relative paths."""

import contextlib
import fcntl
import io
import os
import signal
from collections.abc import Iterator, Mapping
from pathlib import Path

PACKAGE = f"{Path(__file__).absolute().parent}{os.sep}"


def decode_text(data: bytes, encoding: str = "utf-8-sig") -> tuple[str, str]:
    """The text, with `\\n` for each line end, and the line end to write it back with."""
    file = io.TextIOWrapper(io.BytesIO(data), encoding=encoding)
    return file.read(), "\r\n" if "\r\n" in (file.newlines or ()) else "\n"


def write_all_atomically(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are written, so a full disk changes none."""
    temporaries = {path: path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp") for path in contents}
    try:
        for path, temporary in temporaries.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary.write_bytes(contents[path])
            if path.exists():
                temporary.chmod(path.stat().st_mode)
        for path, temporary in temporaries.items():
            temporary.replace(path)
    finally:
        for temporary in temporaries.values():
            with contextlib.suppress(OSError):
                temporary.unlink()


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back the signals that ask a program to stop, and deliver them afterwards. Main thread only."""
    held: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {stop: signal.signal(stop, lambda number, _: held.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in held:
            signal.raise_signal(number)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it leaves no file behind and dies with its holder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def shown(path: str | Path, root: Path) -> str:
    """A path as reports give it: from the project's root, if it lies there."""
    return os.fspath(path).removeprefix(os.path.join(root, ""))
