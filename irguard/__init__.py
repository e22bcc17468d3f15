"""Golden LLVM IR, numeric gates and sanitizers for FlyDSL and Triton kernels."""

import contextlib

from irguard.authoring.case import Case, Indices, Input, Output, Scratch, State
from irguard.authoring.sizes import Size
from irguard.authoring.spaces import space
from irguard.authoring.suites import suite
from irguard.authoring.tables import table
from irguard.emulation.hip import NeedsHip
from irguard.findings import LaunchError, Unsupported
from irguard.model import ExpectedError

__all__ = [
    "Case",
    "ExpectedError",
    "Indices",
    "Input",
    "LaunchError",
    "NeedsHip",
    "Output",
    "Scratch",
    "Size",
    "State",
    "Unsupported",
    "emulate",
    "provide_rocm",
    "space",
    "suite",
    "table",
]


def emulate(arch: str, *, sanitize: bool = True) -> contextlib.AbstractContextManager[None]:
    """Run kernel launches on CPU tensors, as a card of this architecture would run them.

    A fault, an unsupported instruction or a sanitizer's finding raises `LaunchError`.
    """
    from irguard.emulation.block import emulating  # imports torch, which the command line never does

    return emulating(arch, sanitize)


def provide_rocm() -> None:
    """For a `setup` hook: give suites the `rocminfo`, `hipconfig` and version file that emulated tests always have."""
    from irguard.emulation.setup import provide_rocm

    provide_rocm()
