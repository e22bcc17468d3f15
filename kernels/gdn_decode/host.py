"""The host wrapper: everything that the kernel takes on trust is checked here."""

import torch

from ..common.checks import arch_of, check_aligned, check_contiguous, check_rank, check_tensor
from ..common.host import pointer
from .dispatch import select_tile
from .kernel import build
from .spec import ACCESS_BYTES, Spec, Tile

IDLE = -1


def gdn_decode(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    a: torch.Tensor,
    b: torch.Tensor,
    dt_bias: torch.Tensor,
    a_log: torch.Tensor,
    read_indices: torch.Tensor,
    write_indices: torch.Tensor,
    state: torch.Tensor,
    out: torch.Tensor,
    *,
    normalize_qk: bool = True,
    tile: tuple[int, int, int] | None = None,
    check_indices: bool = True,
) -> None:
    """Decodes one token for each sequence: reads its page of `state`, writes `out` and the new page.

    q, k are [B, 1, HK, DK]; v, out [B, 1, HV, DV]; a, b [B, 1, HV]; dt_bias and the f32 a_log [HV]; state
    [pool, HV, DV, DK]; the i32 indices [B]. A sequence with either index -1 is idle, and nothing of it is written.

    `tile` is (warps, warp_threads_k, blocks_per_v_dim), by default the table's. Checking the indices waits for the
    GPU, which a graph capture cannot do: there, pass `check_indices=False` and call `check_pages` on the host's lists.
    """
    check_rank("q", q, ("B", "1", "HK", "DK"))
    check_rank("state", state, ("pool", "HV", "DV", "DK"))
    batch, _, k_heads, k_dim = q.shape
    pool, v_heads, v_dim, _ = state.shape
    if not 0 < k_heads <= v_heads or v_heads % k_heads:
        raise ValueError(f"there are {v_heads} value heads and {k_heads} key heads; HV must be a multiple of HK")
    chosen = select_tile(batch) if tile is None else Tile(*tile)
    spec = Spec(arch_of(q), chosen, q.dtype, state.dtype, k_dim, v_dim, normalize_qk)

    arguments = {
        "q": (q, (batch, 1, k_heads, k_dim), spec.dtype),
        "k": (k, (batch, 1, k_heads, k_dim), spec.dtype),
        "v": (v, (batch, 1, v_heads, v_dim), spec.dtype),
        "a": (a, (batch, 1, v_heads), spec.dtype),
        "b": (b, (batch, 1, v_heads), spec.dtype),
        "dt_bias": (dt_bias, (v_heads,), spec.dtype),
        "a_log": (a_log, (v_heads,), torch.float32),
        "read_indices": (read_indices, (batch,), torch.int32),
        "write_indices": (write_indices, (batch,), torch.int32),
        "state": (state, (pool, v_heads, v_dim, k_dim), spec.state_dtype),
        "out": (out, (batch, 1, v_heads, v_dim), spec.dtype),
    }
    for name, (tensor, shape, dtype) in arguments.items():
        check_tensor(name, tensor, shape, dtype, q.device)
        check_contiguous(name, tensor)
    for name, tensor in (("q", q), ("k", k), ("state", state)):
        check_aligned(name, tensor, ACCESS_BYTES)
    if check_indices:
        check_pages(read_indices.tolist(), write_indices.tolist(), pool)

    if batch:
        pointers = [pointer(tensor) for tensor, _, _ in arguments.values()]
        build(spec)(*pointers, batch, k_heads, v_heads, torch.cuda.current_stream(q.device))


def check_pages(reads: list[int], writes: list[int], pool: int) -> None:
    """Raises ValueError unless every index is in range, and no live sequence writes a page that another uses."""
    for name, pages in (("read_indices", reads), ("write_indices", writes)):
        for sequence, page in enumerate(pages):
            if not IDLE <= page < pool:
                raise ValueError(f"{name}[{sequence}] is {page}; it must be {IDLE} (idle) or a page below {pool}")
    live = [(sequence, *pages) for sequence, pages in enumerate(zip(reads, writes, strict=True)) if IDLE not in pages]
    writers: dict[int, int] = {}
    for sequence, _, page in live:
        if writers.setdefault(page, sequence) != sequence:
            raise ValueError(f"sequences {writers[page]} and {sequence} both write page {page}; a page has one writer")
    for sequence, page, _ in live:
        if writers.get(page, sequence) != sequence:
            raise ValueError(
                f"sequence {writers[page]} writes page {page}, which sequence {sequence} reads; "
                "only the sequence that writes a page may read it"
            )
