"""The host side of a launch: which GPU this is, checks on arguments, and launchers that compile once."""

from collections.abc import Callable, Sequence
from typing import Any

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

WAVE_SIZES = {"gfx942": 64, "gfx950": 64, "gfx1201": 32, "gfx1250": 32}
DTYPE_NAMES = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32"}
DTYPES = {name: dtype for dtype, name in DTYPE_NAMES.items()}
ELEMENT_TYPES = {
    torch.float16: fx.Float16,
    torch.bfloat16: fx.BFloat16,
    torch.float32: fx.Float32,
    torch.uint8: fx.Uint8,
    torch.int32: fx.Int32,
    torch.int64: fx.Int64,
}


def arch_of(tensor: torch.Tensor) -> str:
    """The architecture of the GPU that holds `tensor`, without feature flags such as `:xnack-`."""
    if not tensor.is_cuda:
        raise ValueError(f"a tensor is on {tensor.device}; the kernels take tensors on a GPU")
    return str(torch.cuda.get_device_properties(tensor.device).gcnArchName).partition(":")[0]


def check_arch(family: str, arch: str, supported: Sequence[str]) -> None:
    if arch not in supported:
        raise ValueError(f"{family} was asked for {arch}; it is written for {', '.join(supported)}")


def check_tensor(
    name: str, tensor: torch.Tensor, shape: Sequence[int], dtype: torch.dtype, device: torch.device
) -> None:
    if tensor.shape != tuple(shape):
        raise ValueError(f"{name} has shape {tuple(tensor.shape)}; it must be {tuple(shape)}")
    if tensor.dtype != dtype:
        raise ValueError(f"{name} has dtype {tensor.dtype}; it must be {dtype}")
    if tensor.device != device:
        raise ValueError(f"{name} is on {tensor.device}; it must be on {device}")


def check_rank(name: str, tensor: torch.Tensor, axes: Sequence[str]) -> None:
    if tensor.dim() != len(axes):
        raise ValueError(f"{name} has shape {tuple(tensor.shape)}; it must be [{', '.join(axes)}]")


def check_contiguous(name: str, tensor: torch.Tensor) -> None:
    if not tensor.is_contiguous():
        raise ValueError(f"{name} has strides {tensor.stride()}; it must be contiguous")


def check_aligned(name: str, tensor: torch.Tensor, alignment: int) -> None:
    if excess := tensor.data_ptr() % alignment:
        raise ValueError(f"{name} starts {excess} bytes past a boundary; it must be {alignment}-byte aligned")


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
