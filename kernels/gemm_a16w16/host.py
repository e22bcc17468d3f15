"""The host wrapper: everything that the kernel takes on trust is checked here."""

import functools

import torch

from ..common.checks import arch_of, check_contiguous, check_rank, check_tensor
from ..common.host import null_pointer, pointer
from .kernel import build
from .spec import OUT_ALIGNMENT, Problem, Spec, Tile, UnsupportedShapeError
from .splitk import SEMAPHORE_WORDS


def gemm_a16w16(
    a: torch.Tensor,
    b: torch.Tensor,
    out: torch.Tensor,
    bias: torch.Tensor | None = None,
    *,
    tile: Tile,
    semaphores: torch.Tensor | None = None,
) -> None:
    """Writes a @ b.T + bias to `out`. a is [M, K], b [N, K], out [M, N] and bias [N]; rows may be strided.

    Split-K launches that can overlap must not share `semaphores`. By default each stream has its own, which is enough
    unless graphs captured on one stream are replayed at the same time: give each of those its `new_semaphores`.
    """
    check_operands(a, b, out, bias)
    if out.numel() == 0:
        return
    spec, problem = plan(a, b, out, bias, tile)
    stream = torch.cuda.current_stream(a.device)
    if semaphores is not None:
        check_tensor("semaphores", semaphores, (SEMAPHORE_WORDS,), torch.int64, a.device)
        check_contiguous("semaphores", semaphores)
    elif tile.split_k > 1:
        semaphores = _semaphores_of(a.device, stream.cuda_stream)
    bias_pointer = null_pointer(a.dtype) if bias is None else pointer(bias)
    semaphore_pointer = null_pointer(torch.int64) if semaphores is None else pointer(semaphores)
    build(spec)(pointer(a), pointer(b), bias_pointer, pointer(out), semaphore_pointer, *problem, stream)


def new_semaphores(device: torch.device) -> torch.Tensor:
    return torch.zeros(SEMAPHORE_WORDS, dtype=torch.int64, device=device)


@functools.cache
def _semaphores_of(device: torch.device, stream: int) -> torch.Tensor:
    return new_semaphores(device)


def check_operands(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, bias: torch.Tensor | None) -> None:
    """Raises ValueError unless the arguments are a GEMM at all."""
    check_rank("a", a, ("M", "K"))
    check_rank("b", b, ("N", "K"))
    (m, k), n = a.shape, b.shape[0]
    check_tensor("b", b, (n, k), a.dtype, a.device)
    check_tensor("out", out, (m, n), torch.float32 if out.dtype == torch.float32 else a.dtype, a.device)
    if bias is not None:
        check_tensor("bias", bias, (n,), a.dtype, a.device)


def plan(
    a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, bias: torch.Tensor | None, tile: Tile
) -> tuple[Spec, Problem]:
    """The kernel and its size arguments. Raises UnsupportedShapeError if `tile` cannot run these tensors."""
    problem = Problem(a.shape[0], b.shape[0], a.shape[1], _row_stride(a), _row_stride(b), _row_stride(out))
    spec = Spec(arch_of(a), tile, a.dtype, out.dtype, bias is not None, strided_out=problem.out_stride != problem.n)
    spec.check(problem)
    for name, tensor in (("a", a), ("b", b), ("out", out), ("bias", bias)):
        if tensor is not None and tensor.stride(-1) != 1:
            raise UnsupportedShapeError(f"{name} has strides {tensor.stride()}; its last stride must be 1")
    for name, tensor, alignment in (("a", a, 16), ("b", b, 16), ("out", out, OUT_ALIGNMENT)):
        if excess := tensor.data_ptr() % alignment:
            raise UnsupportedShapeError(
                f"{name} starts {excess} bytes past a boundary; it must be {alignment}-byte aligned"
            )
    return spec, problem


def _row_stride(matrix: torch.Tensor) -> int:
    # torch leaves the stride of a single row arbitrary.
    return matrix.stride(0) if matrix.shape[0] > 1 else matrix.shape[1]
