"""Which kernel stands for each ATen operator on the GPU.

Torch's own record will not do: under a dispatch mode it calls the last kernel that an operator was given, even if its
library has been destroyed.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True)
class Override:
    kernel: Callable[..., Any]
    is_registered: Callable[[], bool]


_overrides: dict[str, list[Override]] = {}
"""By the operator's name, oldest first."""
_ignored: set[str] | None = None
_SUBJECT = "what overrides of ATen operators do"


def add(name: str, override: Override) -> None:
    _overrides[name] = [*(each for each in _overrides.get(name, ()) if each.is_registered()), override]


def kernel_of(name: str) -> Callable[..., Any] | None:
    return next((each.kernel for each in reversed(_overrides.get(name, ())) if each.is_registered()), None)


def is_empty() -> bool:
    """Every operation asks, so the overrides of destroyed libraries are dropped as they are met."""
    while _overrides:
        if kernel_of(name := next(reversed(_overrides))) is not None:
            return False
        _overrides.pop(name, None)
    return True


@contextlib.contextmanager
def ignoring() -> Iterator[set[str]]:
    """Meanwhile torch's own kernels run. If an override might have run, the set that this gives says so."""
    global _ignored
    _ignored = set()
    try:
        yield _ignored
    finally:
        _ignored = None


def is_ignoring() -> bool:
    """Ask only for a call on the card, since asking notes that an override might have run."""
    if _ignored is not None and not is_empty():
        _ignored.add(_SUBJECT)
    return _ignored is not None


def has_kernel(name: str, key: str) -> bool:
    """Whether torch has one for exactly this dispatch key."""
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(name, key))
