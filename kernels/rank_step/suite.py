"""What irguard pins and checks of rank_step: four ranks, traced in threads and run at the same time."""

import torch

import irguard
from irguard import Case, Input, Output, Scratch, Size, State

from . import host
from .reference import rank_step_reference
from .spec import ARCHS, BLOCK_ROWS, MAX_BLOCKS, RANKS, STEP_K, Phase

BUDGET = {"spills": 0, "scratch": 0, "lds": 0, "vgprs": 64, "occupancy": 8}
SIZES = {"rows": Size(1, MAX_BLOCKS * BLOCK_ROWS, BLOCK_ROWS), "k": Size(1, 2**31 - 1, STEP_K)}


def _launch(x: torch.Tensor, weights: torch.Tensor, out: torch.Tensor, **mailbox: torch.Tensor) -> None:
    host.rank_step(x, weights, out, host.Mailbox(**mailbox))


def _reference(x: torch.Tensor, weights: torch.Tensor, out: torch.Tensor, **mailbox: torch.Tensor) -> None:
    """It leaves `timeouts` alone, so a single one fails the case."""
    rank_step_reference(x, weights, out)
    mailbox["stamps"].fill_(Phase.SUMMED)


def step_case(rows: int, k: int) -> Case:
    """Three steps, so that a slot of partials is used again."""
    layout = host.Mailbox.layout(rows)
    return Case(
        "three-steps",
        args={
            "x": Input((RANKS, k), torch.bfloat16),
            "weights": Input((RANKS, rows, k), torch.bfloat16),
            "out": Output((RANKS, rows), torch.bfloat16),
            "partials": Scratch(*layout["partials"]),
            "flags": Scratch(torch.zeros(layout["flags"][0]), torch.int32),
            "timeouts": State(torch.zeros(RANKS), torch.int32),
            "stamps": Output(*layout["stamps"]),
        },
        launch=_launch,
        reference=_reference,
        steps=3,
    )


@irguard.suite(archs=ARCHS, budget=BUDGET, threaded=True, sizes=SIZES)
def rank_step(rows: int = 64, k: int = 128) -> Case:
    return step_case(rows, k)
