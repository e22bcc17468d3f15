"""Golden LLVM IR, numeric gates and sanitizers for GPU kernels in Triton, FlyDSL, HIP C++ and LLVM IR."""

# This runs before the command line can answer Ctrl-C, so it imports nothing.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from irguard.authoring.case import Case, Indices, Input, Output, Scratch, State
    from irguard.authoring.sizes import Size
    from irguard.authoring.spaces import space
    from irguard.authoring.suites import suite
    from irguard.authoring.tables import table
    from irguard.findings import CompileError, LaunchError, NeedsHip, Unsupported
    from irguard.frontends.modules.api import hip_module, ir_module
    from irguard.model import ExpectedError

__all__ = [
    "Case",
    "CompileError",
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
    "hip_module",
    "ir_module",
    "provide_rocm",
    "space",
    "suite",
    "table",
]

_HOMES = {
    **dict.fromkeys(("Case", "Indices", "Input", "Output", "Scratch", "State"), "authoring.case"),
    **dict.fromkeys(("CompileError", "LaunchError", "NeedsHip", "Unsupported"), "findings"),
    **dict.fromkeys(("hip_module", "ir_module"), "frontends.modules.api"),
    "ExpectedError": "model",
    "Size": "authoring.sizes",
    "space": "authoring.spaces",
    "suite": "authoring.suites",
    "table": "authoring.tables",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The command line and every pytest import this package, and need none of these."""
        if name not in _HOMES:
            raise AttributeError(f"module 'irguard' has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module(f"irguard.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def emulate(arch: str, *, sanitize: bool = True) -> "AbstractContextManager[None]":
    """Run kernel launches on CPU tensors, as a card of this architecture would run them.

    A fault, an unsupported instruction or a sanitizer's finding raises `LaunchError`.
    """
    from irguard.subjects.block import emulating  # imports torch, which the command line never does

    return emulating(arch, sanitize)


def provide_rocm() -> None:
    """For a `setup` hook: give suites the ROCm that emulated tests always have, with its stand-ins for HIP."""
    from irguard.subjects.setup import provide_rocm

    provide_rocm()
