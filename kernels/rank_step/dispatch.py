"""Running the ranks side by side, each on a stream of its own."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import torch

from ..common.host import CompiledLauncher
from .spec import RANKS


class Rank(NamedTuple):
    launcher: CompiledLauncher
    pointers: list[Any]


@functools.cache
def _streams(device: torch.device) -> list[torch.cuda.Stream]:
    return [torch.cuda.Stream(device) for _ in range(RANKS)]


def _compile(ranks: Sequence[Rank], stream: torch.cuda.Stream) -> None:
    """Traces each rank in its own thread. Compiling launches, so it is given no rows: its peers are not ready."""

    def compile_rank(rank: Rank) -> None:
        with torch.cuda.device(stream.device):
            rank.launcher(*rank.pointers, 0, 0, 0, stream)

    with ThreadPoolExecutor(RANKS) as threads:
        list(threads.map(compile_rank, ranks))


def launch_ranks(ranks: Sequence[Rank], device: torch.device, rows: int, k: int, max_polls: int) -> None:
    """Launches every rank after the work on the current stream, which then waits for them all."""
    current = torch.cuda.current_stream(device)
    if not all(rank.launcher.is_compiled for rank in ranks):
        _compile(ranks, current)
    for rank, stream in zip(ranks, _streams(device), strict=True):
        stream.wait_stream(current)
        rank.launcher(*rank.pointers, rows, k, max_polls, stream)
    for stream in _streams(device):
        current.wait_stream(stream)
