"""Which GPU this is, and checks on a wrapper's arguments. No compiler is imported here."""

from collections.abc import Sequence

import torch

WAVE_SIZES = {"gfx942": 64, "gfx950": 64, "gfx1201": 32, "gfx1250": 32, "sm_90": 32}
DTYPE_NAMES = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32"}
DTYPES = {name: dtype for dtype, name in DTYPE_NAMES.items()}


def arch_of(tensor: torch.Tensor) -> str:
    """The architecture of the GPU that holds `tensor`, without feature flags such as `:xnack-`."""
    if not tensor.is_cuda:
        raise ValueError(f"a tensor is on {tensor.device}; the kernels take tensors on a GPU")
    properties = torch.cuda.get_device_properties(tensor.device)
    arch = str(getattr(properties, "gcnArchName", "")).partition(":")[0]
    return arch if arch.startswith("gfx") else f"sm_{properties.major}{properties.minor}"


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
