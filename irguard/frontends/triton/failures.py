"""Where Triton raises when a kernel does not compile, or the card refuses it."""

import importlib
from typing import Any

from irguard.frontends import swallowed
from irguard.frontends.triton.internals import internal


def refusals() -> tuple[type[Exception], ...]:
    """For these, Triton's autotuner passes over a config."""
    return (
        internal("runtime.errors", "OutOfResources"),
        internal("runtime.errors", "PTXASError"),
        internal("compiler.errors", "CompileTimeAssertionFailure"),
    )


def watch() -> None:
    swallowed.watch(internal("runtime.jit", "JITFunction"), "run", lambda kernel: kernel.fn, _is_refusal)
    swallowed.watch(internal("runtime.autotuner", "Autotuner"), "run", lambda tuner: tuner.base_fn, _is_refusal)
    # For code that compiles and loads its kernels by itself.
    for module in (internal("compiler"), importlib.import_module("triton")):
        swallowed.watch(module, "compile", _function_of_source, _is_refusal)
    compiled = internal("compiler", "CompiledKernel")
    swallowed.watch(compiled, "_init_handles", lambda kernel: _function_of_source(kernel.src), _is_refusal)


def _is_refusal(error: Exception) -> bool:
    """Each back end has options of its own, so code for several may try a launch with one, and then without."""
    return isinstance(error, refusals()) or (isinstance(error, KeyError) and "but unrecognised" in str(error))


def _function_of_source(source: Any) -> Any:
    """A source that is a file of IR has none."""
    return getattr(source, "fn", None)
