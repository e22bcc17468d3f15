"""Servers that have done the slow imports, and fork the tests' Python processes. Importing is most of a small command.

A fork holds nothing of another command, and little that a new process would not have imported itself. Whatever a fork
cannot stand for gets a new process, and some tests always start their own.
"""

import atexit
import contextlib
import ctypes
import functools
import gc
import importlib
import importlib.machinery
import os
import pathlib
import pickle
import re
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile

from irguard.isolation import process, server

_HASH_SEEDS = ("1", "2")
_READ_AT_START = re.compile(r"PYTHON(?!HASHSEED|PATH).*|LD_.*|(PY)?TORCH_.*|HSA_.*|.*_VISIBLE_DEVICES")
_COMMANDS = [
    f"irguard.commands.{name}" for name in ("bless.command", "explore", "listing", "show", "waive", "diff.command")
]
_FOR_COMMANDS = ("irguard.cli", "concurrent.futures.thread", "platformdirs", "yaml", *_COMMANDS)
_FOR_FLYDSL = ("irguard.frontends.flydsl.frontend", "flydsl.compiler", "flydsl.expr", "irguard.subjects.suites.running")
_MADV_COLLAPSE = 25
_HUGE_PAGE = 2 << 20
_spawn = process.spawn


def run(args, cwd, environment, *, timeout, has_flavors):
    """Like `subprocess.run` of `python ARGS`, with the output captured. None if no fork can stand for that."""
    is_emulated = args[1:3] == ["irguard", "emulate"] or "--irguard-emulate" in " ".join(args)
    if args[0] != "-m" or not (is_emulated or args[1] == "irguard" or args[1].startswith("tests.")):
        return None
    name = "torch-1" if is_emulated else "command"
    folder, started_with = _servers()
    if _read_at_start(environment) != started_with or "PYTHONHASHSEED" in environment:
        return None
    task = ("module", args[1:], folder, "torch" if has_flavors else "flydsl")
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        if not (fork := _Fork.ask(os.path.join(folder, name), task, environment, cwd, [out.fileno(), err.fileno()])):
            return None
        try:
            code = fork.wait(timeout)
        except BaseException:
            os.killpg(fork.pid, signal.SIGKILL)
            raise
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(args, code, out.read(), err.read())


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if _READ_AT_START.fullmatch(name)}


class _Fork:
    """Stands for a `Popen`."""

    def __init__(self, connection, pid):
        self._connection, self.pid = connection, pid

    @classmethod
    def ask(cls, address, task, environment, cwd, descriptors):
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        connection.connect(address)
        socket.send_fds(connection, [pickle.dumps((task, dict(environment), cwd))], descriptors)
        if pid := connection.recv(32):
            return cls(connection, int(pid))
        connection.close()
        return None

    def wait(self, timeout=None):
        with self._connection:
            self._connection.settimeout(timeout)
            return int(self._connection.recv(32))


@functools.cache
def _servers():
    """Starts them. Gives the folder of their sockets, and the variables that they read as they started."""
    from irguard.project.workers import worker_environment  # which no worker imports

    folder = tempfile.mkdtemp(prefix="irguard-tests-")
    atexit.register(shutil.rmtree, folder)
    for seed, names in [("random", ["command"]), *((s, [f"torch-{s}", f"flydsl-{s}"]) for s in _HASH_SEEDS)]:
        listeners = [_listening(os.path.join(folder, name)) for name in names]
        environment = {name: value for name, value in worker_environment(os.environ).items() if name != "PYTHONPATH"}
        started = subprocess.Popen(
            [sys.executable, "-u", __file__, *(str(listener.fileno()) for listener in listeners)],
            env={**environment, **process.ONE_THREAD, "PYTHONHASHSEED": seed},
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno() for listener in listeners],
        )
        atexit.register(started.communicate)
        for listener in listeners:
            listener.close()
    return folder, _read_at_start(os.environ)


def _listening(address):
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(address)
    listener.listen()
    return listener


def main():
    """With one socket it serves commands. With two it serves workers, and on the second they have FlyDSL."""
    del sys.path[0]
    gc.disable()
    listener, *others = (socket.socket(fileno=int(number)) for number in sys.argv[1:])
    modules = importlib.import_module("irguard.jobs.worker.stages").IMPORTED_WITH_TORCH if others else _FOR_COMMANDS
    _import(modules)
    if others and os.fork() == 0:
        listener, others = others[0], [listener]
        _import(_FOR_FLYDSL)
    for other in others:
        other.close()
    gc.freeze()
    gc.enable()
    _gather_pages()
    _serve(listener)()


def _gather_pages():
    """Moves the heap into huge pages, so that a fork copies, and an exit frees, 1/512 as many page table entries.

    It takes about what forty forks save. Linux before 6.1 refuses, which does no harm.
    """
    advise = ctypes.CDLL(None).madvise
    advise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
    for mapping in pathlib.Path("/proc/self/maps").read_text().splitlines():
        addresses, permissions, _, _, _, *name = mapping.split()
        if permissions == "rw-p" and name in ([], ["[heap]"]):
            start, end = (int(address, 16) for address in addresses.split("-"))
            for page in range(start + -start % _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE):
                advise(page, _HUGE_PAGE, _MADV_COLLAPSE)


def _import(modules):
    for module in modules:
        importlib.import_module(module)


def _serve(listener):
    """Until its standard input closes. It returns only in a fork, with that fork's task."""
    packages = {name for name in sys.modules if "." not in name} - {"__main__"} | {"sitecustomize"}
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if os.fork() == 0:
                listener.close()
                return _answer(client, packages)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    os._exit(0)


def _answer(client, packages):
    """Forks once more, so that this process can tell the client how that one ended."""
    message, descriptors, _, _ = socket.recv_fds(client, 1 << 20, 3)
    (role, *arguments), environment, cwd = pickle.loads(message)
    first = [os.path.join(cwd, path) for path in environment.get("PYTHONPATH", "").split(":") if path]
    if any(_hides(folder, packages) for folder in [*first, *[cwd] * (role == "module")]):
        os._exit(0)
    if pid := os.fork():
        for descriptor in descriptors:
            os.close(descriptor)
        with contextlib.suppress(OSError):
            client.send(str(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])).encode())
        os._exit(0)
    os.setsid()
    client.send(str(os.getpid()).encode())
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.path[:0] = first
    for stream, target in enumerate([os.open(os.devnull, os.O_RDONLY), *descriptors[:2]]):
        os.dup2(target, stream)
        os.close(target)
    return functools.partial(_be_a_module if role == "module" else _be_a_worker, *arguments, *descriptors[2:])


def _hides(folder, packages):
    """Whether a new process would find, in this folder, another copy of something that is imported already."""
    for name in packages & {name.partition(".")[0] for name in (os.listdir(folder) if os.path.isdir(folder) else ())}:
        found = importlib.machinery.PathFinder.find_spec(name, [os.fspath(folder)])
        if found and found.origin and found.origin != getattr(sys.modules.get(name), "__file__", None):
            return True
    return False


def for_a_new_pytest():
    """The variables with which the gate of a new pytest, and of xdist's, has forks for workers."""
    repository = os.path.dirname(os.path.dirname(__file__))
    return {"PYTHONPATH": repository, "PYTEST_PLUGINS": __name__, "IRGUARD_TEST_SERVERS": _servers()[0]}


def pytest_configure():
    _fork_workers(os.environ["IRGUARD_TEST_SERVERS"], "flydsl")


def _fork_workers(folder, kind_of_worker):
    def fork_or_spawn(python, environment, connection, log, scratch):
        seed, task = environment["PYTHONHASHSEED"], ("worker", str(scratch))
        address, descriptors = os.path.join(folder, f"{kind_of_worker}-{seed}"), [log, log, connection]
        is_served = python == sys.executable and seed in _HASH_SEEDS
        fork = is_served and _Fork.ask(address, task, environment, os.getcwd(), descriptors)
        return fork or _spawn(python, environment, connection, log, scratch)

    process.spawn = fork_or_spawn


def _be_a_module(args, folder, kind_of_worker):
    _fork_workers(folder, kind_of_worker)
    sys.path.insert(0, os.getcwd())
    sys.argv[:] = args
    runpy.run_module(args[0], run_name="__main__", alter_sys=True)


def _be_a_worker(scratch, connection):
    server.main(connection, scratch)


if __name__ == "__main__":
    main()
