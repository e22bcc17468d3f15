"""How many cores a job's launches may use: its own, and a share of those that have no job.

The pool keeps the number in a file, which a worker reads at each launch. So it grows as other jobs end, and is no part
of a job or of its key in the cache.
"""

import os
from pathlib import Path

from irguard.isolation import folders

MOST_FOR_A_LAUNCH = 8
"""Each takes memory for a batch of workgroups."""
_FILE = "cores"


def share(cores: int, users: int) -> int:
    return max(min(cores // max(users, 1), MOST_FOR_A_LAUNCH), 1)


def offer(scratch: Path, cores: int) -> None:
    """As one byte, written in place, so that a reader never finds the file empty."""
    with open(os.open(scratch / _FILE, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.write(bytes([cores]))


def offered() -> int:
    return (folders.current.scratch / _FILE).read_bytes()[0]
