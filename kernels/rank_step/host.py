"""The host wrapper: everything that the kernels take on trust is checked here."""

from typing import NamedTuple

import torch

from ..common.checks import arch_of, check_aligned, check_contiguous, check_rank, check_tensor
from ..common.host import pointer
from .dispatch import Rank, launch_ranks
from .kernel import build
from .spec import RANKS, STEP_K, Spec, blocks_for

MAX_POLLS = 1 << 22


class Mailbox(NamedTuple):
    """What the ranks share from one step to the next. After a timeout, start again with a new one."""

    partials: torch.Tensor
    flags: torch.Tensor
    timeouts: torch.Tensor
    """For each rank, how many waits it gave up. Unless all are 0, `out` is not to be trusted."""
    stamps: torch.Tensor
    """The last `Phase` that each workgroup of each rank reached."""

    @staticmethod
    def layout(rows: int) -> dict[str, tuple[tuple[int, ...], torch.dtype]]:
        blocks = blocks_for(rows)
        return {
            "partials": ((2, RANKS, rows), torch.float32),
            "flags": ((blocks, RANKS), torch.int32),
            "timeouts": ((RANKS,), torch.int32),
            "stamps": ((RANKS, blocks), torch.int32),
        }

    @classmethod
    def empty(cls, rows: int, device: torch.device | str) -> "Mailbox":
        return cls(*(torch.zeros(shape, dtype=dtype, device=device) for shape, dtype in cls.layout(rows).values()))


def rank_step(
    x: torch.Tensor, weights: torch.Tensor, out: torch.Tensor, mailbox: Mailbox, *, max_polls: int = MAX_POLLS
) -> None:
    """Gives every rank r `out[r] = sum over ranks s of weights[s] @ x[s]`.

    x is [4, K], weights [4, rows, K] and out [4, rows]. A rank polls a peer `max_polls` times before it gives up.
    """
    check_rank("weights", weights, ("ranks", "rows", "K"))
    _, rows, k = weights.shape
    specs = [Spec(arch_of(weights), rank, weights.dtype) for rank in range(RANKS)]
    if k % STEP_K or not 0 < k < 2**31:
        raise ValueError(f"K is {k}; it must be a positive multiple of {STEP_K}, below 2^31")
    if not 0 <= max_polls < 2**31:
        raise ValueError(f"max_polls is {max_polls}; it must be from 0 to 2^31 - 1")
    tensors = {"x": x, "weights": weights, "out": out, **mailbox._asdict()}
    shapes = {"x": (RANKS, k), "weights": (RANKS, rows, k), "out": (RANKS, rows)}
    layout = {name: (shape, weights.dtype) for name, shape in shapes.items()} | Mailbox.layout(rows)
    for name, tensor in tensors.items():
        check_tensor(name, tensor, *layout[name], weights.device)
        check_contiguous(name, tensor)
    check_aligned("x", x, 16)
    check_aligned("weights", weights, 16)

    def rank_of(spec: Spec) -> Rank:
        r = spec.rank
        own = x[r], weights[r], out[r], mailbox.partials, mailbox.flags, mailbox.timeouts[r], mailbox.stamps[r]
        return Rank(build(spec), [pointer(tensor) for tensor in own])

    launch_ranks([rank_of(spec) for spec in specs], weights.device, rows, k, max_polls)
