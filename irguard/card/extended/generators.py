"""The card's random numbers. They are the CPU's, so a seed gives other numbers than on a GPU."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from irguard.card.extended import arithmetic
from irguard.card.operators import Intercepting, mutated_by, traits_of
from irguard.card.patching import answered, in_every_thread, patched
from irguard.card.tape import tensors_in
from irguard.card.virtual_cuda import DEVICE

_HostGenerator = torch.Generator
_ONLY_ON_A_GPU = re.compile("attention|cudnn|miopen|fused")


class _AnyGenerator(type(_HostGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _HostGenerator)


class Generator(_HostGenerator, metaclass=_AnyGenerator):
    device = DEVICE

    def __new__(cls, device: Any = "cpu") -> Any:
        return super().__new__(cls) if torch.device(device).type == "cuda" else _HostGenerator(device)

    def __init__(self, device: Any = "cpu") -> None:
        pass


@contextlib.contextmanager
def answering() -> Iterator[None]:
    shared = torch.default_generator
    answers: dict[str, Any] = {
        **dict.fromkeys(("manual_seed", "manual_seed_all"), lambda seed: shared.manual_seed(int(seed))),
        **dict.fromkeys(("seed", "seed_all"), shared.seed),
        "initial_seed": shared.initial_seed,
        "get_rng_state": lambda device=None: shared.get_state(),
        "get_rng_state_all": lambda: [shared.get_state()],
        "set_rng_state": lambda new_state, device=None: shared.set_state(new_state),
        "set_rng_state_all": lambda new_states: shared.set_state(*new_states),
    }
    with (
        patched(torch, Generator=Generator),
        patched(torch.cuda, default_generators=(shared,)),
        answered(torch.cuda, **answers),
        answered(torch.cuda.random, **answers),
    ):
        yield


def drawing_on_the_host() -> contextlib.AbstractContextManager[None]:
    """Gives a real GPU the numbers that the emulated card has."""
    return in_every_thread(lambda: Intercepting(_on_the_host))


def _on_the_host(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    traits = traits_of(op)
    if not traits.is_random or _ONLY_ON_A_GPU.search(traits.name) or torch.cuda.is_current_stream_capturing():
        return op(*args, **kwargs)
    operands = tensors_in((args, kwargs))
    device = torch.device(kwargs.get("device") or next((tensor.device for tensor in operands), "cpu"))
    copies = {id(tensor): tensor.cpu() for tensor in operands}
    host_args, host_kwargs = tree_map_only(torch.Tensor, lambda tensor: copies[id(tensor)], (args, kwargs))
    if "device" in kwargs:
        host_kwargs["device"] = torch.device("cpu")
    result = arithmetic.compute(op, host_args, host_kwargs)
    mutated = {id(copies[id(tensor)]): tensor.copy_(copies[id(tensor)]) for tensor in mutated_by(op, args, kwargs)}
    return tree_map_only(torch.Tensor, lambda it: mutated[id(it)] if id(it) in mutated else it.to(device), result)
