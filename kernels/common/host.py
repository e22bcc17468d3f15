"""The host side of a FlyDSL launch: pointer arguments, and launchers that compile once."""

from collections.abc import Callable
from typing import Any

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

ELEMENT_TYPES = {
    torch.float16: fx.Float16,
    torch.bfloat16: fx.BFloat16,
    torch.float32: fx.Float32,
    torch.uint8: fx.Uint8,
    torch.int32: fx.Int32,
    torch.int64: fx.Int64,
}


def pointer(tensor: torch.Tensor) -> Any:
    """A tensor as a bare pointer argument. FlyDSL's tensor arguments hold their sizes in 32 bits."""
    return flyc.from_c_void_p(ELEMENT_TYPES[tensor.dtype], tensor.data_ptr())


def null_pointer(dtype: torch.dtype) -> Any:
    return flyc.from_c_void_p(ELEMENT_TYPES[dtype], None)


class CompiledLauncher:
    """A `flyc.jit` function that is traced on its first call only.

    Its first parameter is a `Constexpr[str]` that gets `variant`. FlyDSL 0.3 leaves captured dataclasses out of its
    disk cache's key, so without one, every spec would get the code of the first.
    """

    def __init__(self, function: Callable[..., None], variant: str) -> None:
        self._function = function
        self._variant = variant
        self._compiled: Callable[..., None] | None = None

    @property
    def is_compiled(self) -> bool:
        return self._compiled is not None

    def __call__(self, *args: Any) -> None:
        if self._compiled is None:
            self._compiled = flyc.compile(self._function, self._variant, *args)  # compiling also launches
        else:
            self._compiled(self._variant, *args)
