"""Inside a worker: notes every module, file, folder and variable that is used, for the result cache."""

import contextlib
import functools
import importlib.machinery
import os
import pathlib
import re
import shutil
import site
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from irguard.isolation import blame
from irguard.isolation.dependencies import VARIABLES, Dependency, Observations, Source, look_at

_UNREPEATABLE_EVENTS = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"), "starts a process"),
    "socket.connect": "opens a socket",
    "sqlite3.connect": "opens a database",
}
_UNREPEATABLE_FILES = ("/dev/", "/proc/", "/sys/")
_BYTECODE = re.compile(r"__pycache__|\.cpython-\d+[^/]*\.pyc")
_OF_PROCESSES = re.compile("/proc(?!/driver)(/.*)?(?<!/environ)")
"""Like the clock, these are not seen. Packages that torch imports, such as filelock, read them."""

_reported: set[Dependency] = set()
_has_taken = False
_observations = Observations()
_ignored_folders: tuple[str, ...] = ()
_thread = threading.local()


def note(source: Source, name: str) -> None:
    dependency = Dependency(source, name)
    if dependency in _reported or getattr(_thread, "paused", False):
        return
    if _OF_PROCESSES.fullmatch(name):
        return
    _reported.add(dependency)
    if source in VARIABLES:
        _observations.seen[dependency] = None  # what counts is the value that the worker was started with
    elif name.startswith(_UNREPEATABLE_FILES) and source is Source.FILE and not name.startswith("/dev/shm/"):
        if name != os.devnull:
            _note_unrepeatable(f"reads {name}")
    elif not f"{name}{os.sep}".startswith(_ignored_folders) and not _BYTECODE.search(name):
        with paused():
            _observations.seen[dependency] = look_at(dependency)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """For irguard's own use of files and processes, in this thread."""
    outer, _thread.paused = getattr(_thread, "paused", False), True
    try:
        yield
    finally:
        _thread.paused = outer


def take() -> Observations:
    """What has been used since the last call, here or before the fork that made this process."""
    global _observations, _has_taken
    # New modules come after this one, which is moved to the end. To look at the others would copy their pages.
    for name in list(iter(reversed(sys.modules).__next__, __name__) if _has_taken else sys.modules):
        if isinstance(file := getattr(sys.modules[name], "__dict__", {}).get("__file__"), str):
            note(Source.FILE, os.path.abspath(file))
    sys.modules[__name__], _has_taken = sys.modules.pop(__name__), True
    taken, _observations = _observations, Observations()
    return taken


def note_interpreter(packages: Sequence[str]) -> None:
    """What decides which copy of these packages this Python finds."""
    note(Source.FILE, sys.executable)
    for variable in ("PYTHONPATH", "PYTHONHOME", "PYTHONOPTIMIZE", "PYTHONNOUSERSITE", "PYTHONUSERBASE"):
        note(Source.VARIABLE, variable)
    for folder in _site_folders():
        note(Source.LISTING, folder)
        for hook in (*pathlib.Path(folder).glob("*.pth"), *pathlib.Path(folder).glob("__editable__*.py")):
            note(Source.FILE, str(hook))
    for package in packages:
        _Finder.find_spec(package)


def start(ignored_folders: Sequence[str], library_folders: Sequence[str]) -> None:
    """Watch from now on, for the rest of the process and in its forks."""
    global _ignored_folders
    _ignored_folders = tuple(os.path.join(folder, "") for folder in ignored_folders)
    _compile_sources_afresh((*library_folders, *_site_folders(), sysconfig.get_path("stdlib")))
    sys.meta_path.insert(0, _Finder)
    sys.addaudithook(_audit)
    for name in ("stat", "lstat", "access", "readlink"):
        _watch(os, name, lambda path=None, *args, dir_fd=None, **kwargs: _note_path(Source.PATH, path, dir_fd))
    # Python 3.10's `pathlib` has its own references to those.
    for name in ("stat", "readlink"):
        _watch(pathlib.Path, name, lambda path, **kwargs: _note_path(Source.PATH, path))
    # The audit event of an `open` leaves out `dir_fd`.
    _watch(os, "open", lambda path, flags, *args, dir_fd=None, **kwargs: _note_open(path, flags, dir_fd))
    environ = type(os.environ)
    _watch(environ, "__getitem__", lambda _, name: note(Source.VARIABLE, os.fsdecode(name)))
    for name in ("__iter__", "__len__", "__repr__"):
        _watch(environ, name, lambda _: note(Source.ENVIRONMENT, ""))


def _site_folders() -> list[str]:
    """An environment that is layered on another one reaches its packages through a .pth file."""
    layered = [folder for folder in sys.path if os.path.basename(folder) in ("site-packages", "dist-packages")]
    return [*site.getsitepackages(), site.getusersitepackages(), *layered]


def _watch(owner: Any, name: str, notice: Callable[..., None]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        notice(*args, **kwargs)
        return original(*args, **kwargs)

    setattr(owner, name, watched)
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if original in supported:
            supported.add(watched)


def _note_path(source: Source, path: Any, dir_fd: int | None = None) -> None:
    if isinstance(path, str | bytes | os.PathLike):
        note(source, os.path.join(os.getcwd() if dir_fd is None else _path_of(dir_fd), os.fsdecode(path)))


def _path_of(descriptor: int) -> str:
    with paused():
        return os.readlink(f"/proc/self/fd/{descriptor}")


def _note_open(path: Any, flags: int, dir_fd: int | None = None) -> None:
    if flags & os.O_ACCMODE != os.O_WRONLY:
        _note_path(Source.FILE, path, dir_fd)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        _note_open(args[0], args[2])
    elif event in ("os.listdir", "os.scandir"):
        # The import system lists whole folders, of which `_Finder` has noted the part that matters.
        if not (caller := sys._getframe(1).f_code.co_filename).startswith("<frozen importlib"):
            source = Source.DISTRIBUTIONS if re.search("/importlib[/_]metadata/", caller) else Source.LISTING
            _note_path(source, _path_of(args[0]) if isinstance(args[0], int) else args[0] or ".")
    elif event == "ctypes.dlopen":
        _note_path(Source.FILE, args[0])
    elif event in _UNREPEATABLE_EVENTS and not getattr(_thread, "paused", False) and not _starts_our_tool(event, args):
        _note_unrepeatable(_UNREPEATABLE_EVENTS[event])


def _starts_our_tool(event: str, args: tuple[Any, ...]) -> bool:
    """Such as the emulated card's `rocminfo`, which always says the same. What its hipcc reads is not seen."""
    with paused():
        program = event in ("subprocess.Popen", "os.posix_spawn") and shutil.which(os.fsdecode(args[0]))
    return bool(program and program.startswith(_ignored_folders) and re.search(r"/irguard-rocm-(?!.*/hipcc$)", program))


def _note_unrepeatable(action: str) -> None:
    file, line = blame.caller()
    _observations.unrepeatable = _observations.unrepeatable or f"{f'{file}:{line}' if file else 'a library'} {action}"


class _Finder:
    """Finds nothing, but notes where the real finders will look: a new file there could change what they find."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> None:
        for folder in sys.path if path is None else path:
            if os.path.splitext(folder)[1] in (".zip", ".egg", ".whl"):
                _note_path(Source.FILE, folder)
            else:
                _note_path(Source.MODULE, os.path.join(folder, name.rpartition(".")[2]))


def _compile_sources_afresh(library_folders: Sequence[str]) -> None:
    """Python trusts a .pyc whose source has the same size and the same second. An edit can keep both."""
    loader = importlib.machinery.SourceFileLoader
    cached_code = loader.get_code
    libraries = tuple(os.path.join(folder, "") for folder in library_folders)

    def get_code(self: Any, fullname: str) -> Any:
        path = self.get_filename(fullname)
        _note_path(Source.FILE, path)
        return (
            cached_code(self, fullname)
            if path.startswith(libraries)
            else self.source_to_code(self.get_data(path), path)
        )

    loader.get_code = get_code  # type: ignore[method-assign]
