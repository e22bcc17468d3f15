"""Stands for a full disk."""

import contextlib
import resource


@contextlib.contextmanager
def full_at(size):
    """Writing past this many bytes of any file raises OSError, since Python ignores the signal."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
