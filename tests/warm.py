"""Imports torch once for the workers of all the commands that the tests run, as that is most of a small command.

    python warm.py serve SOCKET     forks a first worker for each client, until its standard input closes
    python warm.py FOLDER ARGS...   is `python -m irguard ARGS...`, with its first workers from the servers in FOLDER

A fork holds only what a new worker would have imported itself, and never anything of another command.
"""

import contextlib
import gc
import importlib
import os
import pickle
import re
import select
import signal
import socket
import sys

HASH_SEEDS = ("1", "2")
_READ_AT_START = re.compile(r"PYTHON(?!HASHSEED).*|LD_.*|(PY)?TORCH.*|HSA_.*|.*_VISIBLE_DEVICES")


def read_at_start(environment):
    """A command that sets any of these its own way needs new workers."""
    return {name: value for name, value in environment.items() if _READ_AT_START.fullmatch(name)}


def serve(listener):
    gc.disable()
    from irguard.isolation import server
    from irguard.isolation.pages import gather_pages
    from irguard.jobs.worker.stages import IMPORTED_WITH_TORCH

    for module in IMPORTED_WITH_TORCH:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    gather_pages()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client = listener.accept()[0]
        message, (connection, log), _, _ = socket.recv_fds(client, 1 << 20, 2)
        if os.fork() == 0:
            environment, folder, scratch = pickle.loads(message)
            os.setsid()
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)
            for stream, target in enumerate((os.open(os.devnull, os.O_RDONLY), log, log)):
                os.dup2(target, stream)
            client.send(str(os.getpid()).encode())
            client.close()
            listener.close()
            server.main(connection, scratch)
        client.close()
        os.close(connection)
        os.close(log)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


class Forked:
    """Stands for the `Popen` of a first worker."""

    def __init__(self, address, environment, connection, log, scratch):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
            client.connect(address)
            socket.send_fds(client, [pickle.dumps((environment, os.getcwd(), str(scratch)))], [connection, log])
            self.pid = int(client.recv(32))

    def wait(self):
        return -signal.SIGKILL


def use_servers(folder):
    from irguard.isolation import process

    spawn = process.spawn

    def fork_or_spawn(python, environment, *rest):
        seed = environment["PYTHONHASHSEED"]
        if python == sys.executable and seed in HASH_SEEDS:
            return Forked(os.path.join(folder, seed), environment, *rest)
        return spawn(python, environment, *rest)

    process.spawn = fork_or_spawn


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        del sys.path[0]
        serve(socket.socket(fileno=int(sys.argv[2])))
    else:
        sys.path[0] = os.getcwd()
        use_servers(sys.argv[1])
        from irguard.cli import main

        sys.exit(main(sys.argv[2:]))
