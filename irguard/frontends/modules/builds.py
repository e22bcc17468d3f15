"""How each build by the stand-in for hipcc has ended, as files that the process under test reads."""

import contextlib
import os
import pickle
import re
import time
from pathlib import Path
from typing import NamedTuple

from irguard.files import write_all_atomically
from irguard.findings import CompileError
from irguard.frontends.modules.hip import CompileTimeAssertionFailure

_FOLDER = ".builds"
_REFUSED_FLAG = re.compile(r"error: (unknown argument|unsupported option)|Unknown command line argument")


class Build(NamedTuple):
    source: Path
    error: CompileError | None


def note(rocm: Path, build: Build) -> None:
    write_all_atomically({rocm / _FOLDER / f"{time.time_ns()}-{os.getpid()}.build": pickle.dumps(build)})


def take(rocm: Path) -> list[Build]:
    taken = []
    for path in sorted((rocm / _FOLDER).glob("*.build")):
        with contextlib.suppress(FileNotFoundError):  # another thread or a fork has taken it
            data = path.read_bytes()
            path.unlink()
            taken.append(pickle.loads(data))
    return taken


def is_refusal(error: Exception) -> bool:
    """Whether the code may pass over it, and compile the same source with other flags."""
    return isinstance(error, CompileTimeAssertionFailure) or bool(_REFUSED_FLAG.search(str(error)))
