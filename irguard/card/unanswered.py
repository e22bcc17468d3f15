"""Names each call of `torch.cuda` that the virtual GPU cannot answer."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import torch

from irguard.card.patching import patched
from irguard.model import Unsupported

# What torch raises for want of a GPU, of its CUDA half, or of the vendor's management library.
_FOR_WANT_OF_A_GPU = (AttributeError, AssertionError, RuntimeError, ImportError)
_NEED_A_GPU = ("CUDAGraph", "MemPool", "CUDAPluggableAllocator", "GreenContext")


class Unanswered(Unsupported, RuntimeError):
    """Code that probes for a feature catches the RuntimeError, as it would torch's."""


def unanswered(name: str) -> Unanswered:
    return Unanswered(name, reason="the emulated card does not answer this call")


@contextlib.contextmanager
def refusing_the_rest() -> Iterator[None]:
    """Answers are patched in over this. What torch can answer without a GPU, it still does."""
    with contextlib.ExitStack() as stack:
        cuda = torch.cuda
        for module in (cuda, cuda.memory, cuda.random, cuda.nvtx, cuda.profiler, cuda.tunable):
            functions = {
                name: _naming(f"{module.__name__}.{name}", value)
                for name, value in vars(module).items()
                if inspect.isfunction(value) and value.__module__.startswith("torch.cuda") and not _is_plumbing(name)
            }
            stack.enter_context(patched(module, **functions))
        for name in vars(torch.cuda).keys() & _NEED_A_GPU:
            stack.enter_context(patched(torch.cuda, **{name: _refused_class(name)}))
        stack.enter_context(patched(torch.cuda, _lazy_init=_refuse_real_memory))
        yield


def _is_plumbing(name: str) -> bool:
    return name.startswith("_") and name not in ("_snapshot", "_dump_snapshot", "_record_memory_history")


def _naming(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def named(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except _FOR_WANT_OF_A_GPU:
            raise unanswered(name) from None

    return named


def _refused_class(name: str) -> type:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise unanswered(f"torch.cuda.{name}")

    return type(name, (), {"__init__": refuse})


def _refuse_real_memory() -> NoReturn:
    raise Unanswered("a torch call that starts the GPU's driver", reason="the emulated card has none")
