"""Made-up memory figures: the bytes of the live tensors, with no allocator's rounding or caching."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from irguard.card import storage_index
from irguard.card.patching import answered
from irguard.model import Target

_peak = 0


def allocated(device: Any = None) -> int:
    """The peak is the most that this has seen, at a launch or in a query."""
    global _peak
    size = storage_index.memory.size()
    _peak = max(_peak, size)
    return size


def _most(device: Any = None) -> int:
    allocated()
    return _peak


def _reset(device: Any = None) -> None:
    global _peak
    _peak = allocated()


def _statistics(device: Any = None) -> dict[str, int]:
    figures = {"current": allocated(), "peak": _peak}
    kinds = ("allocated", "reserved", "active", "requested")
    return {f"{kind}_bytes.all.{moment}": size for kind in kinds for moment, size in figures.items()}


@contextlib.contextmanager
def answering(target: Target) -> Iterator[None]:
    total = target.memory_gib << 30
    answers: dict[str, Any] = {
        **dict.fromkeys(("memory_allocated", "memory_reserved"), allocated),
        **dict.fromkeys(("max_memory_allocated", "max_memory_reserved"), _most),
        **dict.fromkeys(("reset_peak_memory_stats", "reset_max_memory_allocated", "reset_max_memory_cached"), _reset),
        "reset_accumulated_memory_stats": lambda device=None: None,
        "memory_stats": _statistics,
        "memory_summary": lambda device=None, abbreviated=False: f"{allocated()} bytes on an emulated card",
        "mem_get_info": lambda device=None: (max(total - allocated(), 0), total),
        "set_per_process_memory_fraction": lambda fraction, device=None: None,
    }
    in_general = {name: answer for name, answer in answers.items() if hasattr(torch.accelerator, name)}
    with (
        answered(torch.accelerator, **in_general, empty_cache=lambda: None),
        answered(torch.cuda, **answers, ipc_collect=lambda: None),
        answered(torch.cuda.memory, **answers),
    ):
        yield
