"""The card's random numbers. They are the CPU's, so a seed gives other numbers than on a GPU."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from irguard.card.patching import answered, patched
from irguard.card.virtual_cuda import DEVICE

_HostGenerator = torch.Generator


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
