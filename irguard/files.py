"""Reading text, atomic writes, locks and relative paths."""

import contextlib
import fcntl
import io
import itertools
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
    """No file is replaced until all are written, so a full disk changes none, and leaves no new file or folder.

    A file keeps its mode and, where that is allowed, its owner. A symbolic link stays, and its target is written.
    """
    with contextlib.ExitStack() as undo:
        staged = {}
        for path, data in contents.items():
            if path.exists() and not path.is_file():
                path.write_bytes(data)  # a pipe or a device must not be replaced
            else:
                target = Path(os.path.realpath(path))
                staged[target] = _staged(target, data, undo)
        # New files go first: only they need room in a folder, and only they can be taken back.
        for target in sorted(staged, key=Path.exists):
            if not target.exists():
                undo.callback(_remove, target)
            staged[target].replace(target)
        undo.pop_all()


def _staged(target: Path, data: bytes, undo: contextlib.ExitStack) -> Path:
    """A temporary file that is ready to take the target's place."""
    for folder in reversed(list(itertools.takewhile(lambda each: not each.exists(), target.parents))):
        folder.mkdir(exist_ok=True)
        undo.callback(_remove, folder)
    temporary = target.with_name(f".irguard-{os.urandom(6).hex()}.tmp")
    undo.callback(_remove, temporary)
    with temporary.open("xb") as file:
        with contextlib.suppress(FileNotFoundError):
            old = target.stat()
            for user, group in ((-1, old.st_gid), (old.st_uid, -1)):
                with contextlib.suppress(OSError):  # only root may give a file away
                    os.fchown(file.fileno(), user, group)
            os.fchmod(file.fileno(), old.st_mode)
        file.write(data)
    return temporary


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        (path.rmdir if path.is_dir() else path.unlink)()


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
