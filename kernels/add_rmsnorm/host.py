"""The host wrapper: everything that the kernel takes on trust is checked here."""

import torch

from ..common.checks import arch_of, check_arch, check_contiguous, check_rank, check_tensor
from .dispatch import select_band
from .kernel import build
from .spec import ACCESS_BYTES, ARCHS, MAX_WIDTH, Spec, Tile


def add_rmsnorm(
    x: torch.Tensor,
    residual: torch.Tensor,
    weight: torch.Tensor,
    out: torch.Tensor,
    eps: float = 1e-6,
    *,
    tile: tuple[int, int] | None = None,
) -> None:
    """Adds `x` to `residual` in place, and writes the RMSNorm of the sum, times `weight`, to `out`.

    x, residual and out are [rows, width], each with any stride between rows; weight is [width]. `out` may be `x`.
    `tile` is (rows, warps), by default the table's.
    """
    check_rank("x", x, ("rows", "width"))
    (rows, width), arch = x.shape, arch_of(x)
    check_arch("add_rmsnorm", arch, ARCHS)
    if not 1 <= width <= MAX_WIDTH:
        raise ValueError(f"the rows have a width of {width}; it must be from 1 to {MAX_WIDTH}")
    if x.dtype not in (torch.bfloat16, torch.float16):
        raise ValueError(f"x is {x.dtype}; it must be bfloat16 or float16")
    matrices = {"x": x, "residual": residual, "out": out}
    for name, tensor in matrices.items():
        check_tensor(name, tensor, (rows, width), x.dtype, x.device)
    check_tensor("weight", weight, (width,), x.dtype, x.device)
    check_contiguous("weight", weight)
    if rows == 0:
        return
    strides = [_row_stride(name, tensor, is_written=name != "x") for name, tensor in matrices.items()]
    _check_apart(matrices, weight)

    sizes = [x.element_size() * elements for elements in (width, *strides)]
    addresses = [tensor.data_ptr() for tensor in (x, residual, weight, out)]
    band = select_band(arch, x.dtype, width)
    vectorized = all(number % ACCESS_BYTES == 0 for number in (*sizes, *addresses))
    spec = Spec(arch, band.max_width, band.tile if tile is None else Tile(*tile), x.dtype, vectorized)
    if rows > spec.largest_batch:
        raise ValueError(f"there are {rows} rows; one launch of {spec.tile} takes {spec.largest_batch}")
    with torch.cuda.device(x.device):
        build(spec)((x, residual, weight, out), rows, width, strides, float(eps))


def _row_stride(name: str, tensor: torch.Tensor, is_written: bool) -> int:
    rows, width = tensor.shape
    stride = tensor.stride(0) if rows > 1 else width
    if width > 1 and tensor.stride(1) != 1:
        raise ValueError(f"{name} has strides {tensor.stride()}; the elements of a row must be adjacent")
    if is_written and stride < width:
        raise ValueError(f"{name} has strides {tensor.stride()}; it is written, so its rows must not overlap")
    if stride >= 2**31:
        raise ValueError(f"{name} has strides {tensor.stride()}; rows must be less than 2^31 elements apart")
    return stride


def _check_apart(matrices: dict[str, torch.Tensor], weight: torch.Tensor) -> None:
    x, out = matrices["x"], matrices["out"]
    tensors = {**matrices, "weight": weight[None]}
    pairs = [("residual", "x"), ("residual", "out"), ("residual", "weight"), ("out", "weight")]
    is_in_place = (out.data_ptr(), out.stride(0)) == (x.data_ptr(), x.stride(0))
    for written, other in pairs + [("out", "x")] * (not is_in_place):
        if _may_overlap(tensors[written], tensors[other]):
            raise ValueError(f"{written} overlaps {other}; only `out` may share memory, by being `x` itself")


def _may_overlap(a: torch.Tensor, b: torch.Tensor) -> bool:
    """Column ranges of one parent interleave, and are apart."""
    first, second = sorted((a, b), key=lambda tensor: tensor.data_ptr())
    (rows, width), stride = first.shape, first.stride(0)
    distance = (second.data_ptr() - first.data_ptr()) // first.element_size()
    if distance >= (rows - 1) * stride + width:
        return False
    return not (stride == second.stride(0) > 0 and width <= distance % stride <= stride - width)
