"""The host wrapper: everything that the kernel takes on trust is checked here."""

import torch

from ..common.checks import check_aligned, check_contiguous, check_rank, check_tensor
from ..common.host import pointer
from .dispatch import select_spec, select_workgroups
from .kernel import build
from .spec import LINE_BYTES, TILE_BYTES, swizzled_bytes


def scale_swizzle(
    scales: torch.Tensor, row_counts: torch.Tensor, out: torch.Tensor, *, workgroups: int | None = None
) -> None:
    """Pads and reorders each expert's rows of `scales` into the front of `out`, and leaves the rest of it alone.

    scales is [rows, K / 32] E8M0 bytes as uint8, expert after expert; row_counts is [experts] in i32; out is flat uint8
    of at least `swizzled_bytes(rows, K // 32, experts)`. The host never reads the counts. They should not add up to
    more than `rows`; if they do, the kernel still stays within its tensors.
    """
    check_rank("scales", scales, ("rows", "K / 32"))
    check_rank("row_counts", row_counts, ("experts",))
    check_rank("out", out, ("bytes",))
    for name, tensor, dtype in (
        ("scales", scales, torch.uint8),
        ("row_counts", row_counts, torch.int32),
        ("out", out, torch.uint8),
    ):
        check_tensor(name, tensor, tensor.shape, dtype, scales.device)
        check_contiguous(name, tensor)
    check_aligned("out", out, LINE_BYTES)
    (rows, columns), experts = scales.shape, len(row_counts)
    needed = swizzled_bytes(rows, columns, experts)
    if len(out) < needed:
        raise ValueError(f"out has {len(out)} bytes; {rows} x {columns} scales of {experts} experts can need {needed}")
    tiles = needed // TILE_BYTES
    if max(rows, columns, tiles) >= 2**31:
        raise ValueError(f"scales is {rows} x {columns}, in up to {tiles} tiles; each count must be below 2^31")
    if workgroups is not None and workgroups < 1:
        raise ValueError(f"workgroups is {workgroups}; it takes at least one")

    launcher = build(select_spec(scales))
    if tiles and experts:
        workgroups = workgroups or select_workgroups(scales.device, tiles, experts)
        stream = torch.cuda.current_stream(scales.device)
        launcher(pointer(scales), pointer(row_counts), pointer(out), rows, columns, experts, tiles, workgroups, stream)
