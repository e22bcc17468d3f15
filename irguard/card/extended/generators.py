"""The card's random generators. They have a GPU's state, a seed and an offset, but draw the CPU's numbers."""

import contextlib
import copy
import hashlib
import random
import re
import secrets
import struct
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from irguard.card import placement
from irguard.card.extended import arithmetic
from irguard.card.operators import Intercepting, mutated_by, traits_of
from irguard.card.overrides.kernels import overriding
from irguard.card.patching import answered, in_every_thread, patched
from irguard.card.recording import unobserved
from irguard.card.tape import tensors_in
from irguard.card.virtual_cuda import DEVICE

_HostGenerator = torch.Generator
_ONLY_ON_A_GPU = re.compile("attention|cudnn|miopen|fused")
_STATE = struct.Struct("<QQ")
_STEP = 4
"""A GPU's offset moves by a multiple of this."""
_FIRST_SEED = 67280421310721
_drawing = threading.RLock()


class _Philox:
    """What a draw gives depends on the seed and the offset alone."""

    def __init__(self) -> None:
        self.seed, self.offset = _FIRST_SEED, 0

    def restart(self, seed: int) -> None:
        self.seed, self.offset = seed, 0

    def position(self) -> tuple[int, int]:
        return self.seed, self.offset

    def move_to(self, seed: int, offset: int) -> None:
        self.seed, self.offset = seed, offset

    def clone(self) -> "_Philox":
        return copy.copy(self)

    @contextlib.contextmanager
    def lent_to(self, source: torch.Generator) -> Iterator[None]:
        """Meanwhile the host's generator gives this one's numbers."""
        own = source.get_state()
        source.manual_seed(int.from_bytes(hashlib.sha256(_STATE.pack(self.seed, self.offset)).digest()[:4], "little"))
        start = source.get_state()
        try:
            yield
        finally:
            if not torch.equal(start, source.get_state()):  # attention with no dropout draws nothing
                self.offset += _STEP
            source.set_state(own)


class _HostSequence(_Philox):
    """The numbers of a host generator, as goldens of pinned tests have them. A position names a copy of its state."""

    def __init__(self, sequence: torch.Generator, saved: dict[tuple[int, int], bytes]) -> None:
        self._sequence, self._saved, self.offset = sequence, saved, 0

    def restart(self, seed: int) -> None:
        self._sequence.manual_seed(seed)
        self.offset = 0

    def position(self) -> tuple[int, int]:
        seed, state = self._sequence.initial_seed(), self._state()
        while self._saved.setdefault((seed, self.offset), state) != state:
            self.offset += _STEP
        return seed, self.offset

    def move_to(self, seed: int, offset: int) -> None:
        """At a new offset, as when a kernel has drawn numbers itself, the sequence goes on."""
        if seed != self._sequence.initial_seed():
            self._sequence.manual_seed(seed)
        with unobserved():
            self._sequence.set_state(_bytes(self._saved.setdefault((seed, offset), self._state())))
        self.offset = offset

    def clone(self) -> "_HostSequence":
        clone = _HostSequence(self._sequence.clone_state(), self._saved)
        clone.offset = self.offset
        return clone

    @contextlib.contextmanager
    def lent_to(self, source: torch.Generator) -> Iterator[None]:
        if source is self._sequence:
            yield
            return
        own = source.get_state()
        source.set_state(self._sequence.get_state())
        try:
            yield
        finally:
            self._sequence.set_state(source.get_state())
            source.set_state(own)

    def _state(self) -> bytes:
        with unobserved():
            return self._sequence.get_state().numpy().tobytes()


def _bytes(data: bytes) -> torch.Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


class _AnyGenerator(type(_HostGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _HostGenerator)


class Generator(_HostGenerator, metaclass=_AnyGenerator):
    """To torch it is a host generator, which `drawn` replaces."""

    device = DEVICE
    new_state: Callable[[], _Philox] = _Philox

    def __new__(cls, device: Any = "cpu") -> Any:
        is_cards = type(device) is int or torch.device(device).type == "cuda"
        return super().__new__(cls) if is_cards else _HostGenerator(device)

    def __init__(self, device: Any = "cpu") -> None:
        self.state = Generator.new_state()
        _generators[self._cdata] = self  # type: ignore[attr-defined]

    def manual_seed(self, seed: int) -> "Generator":
        self.state.restart(_HostGenerator().manual_seed(seed).initial_seed())  # torch checks it, and wraps it
        return self

    def seed(self) -> int:
        return self.manual_seed(secrets.randbits(53)).initial_seed()

    def initial_seed(self) -> int:
        return self.state.position()[0]

    def get_offset(self) -> int:
        return self.state.position()[1]

    def set_offset(self, offset: int) -> "Generator":
        return self._move_to(self.initial_seed(), offset)

    def get_state(self) -> torch.Tensor:
        with unobserved():
            return _bytes(_STATE.pack(*self.state.position())).clone()

    def set_state(self, new_state: torch.Tensor) -> "Generator":
        with unobserved():
            if new_state.dtype != torch.uint8 or (placement.is_placed(new_state) and placement.has_host_tensors()):
                raise TypeError("RNG state must be a torch.ByteTensor")
            data = new_state.numpy().tobytes()
        if len(data) not in (_STATE.size // 2, _STATE.size):
            raise RuntimeError("RNG state is wrong size")
        return self._move_to(*_STATE.unpack(data.ljust(_STATE.size, b"\0")))

    def clone_state(self) -> "Generator":
        return _with_state(self.state.clone())

    def graphsafe_get_state(self) -> "Generator":
        return _with_state(self.state)

    def graphsafe_set_state(self, new_state: Any) -> "Generator":
        self.state = new_state.state
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, ("cuda",), self.state.position()

    def __setstate__(self, position: Any) -> None:
        self._move_to(*position)

    def _move_to(self, seed: int, offset: int) -> "Generator":
        if offset % _STEP:
            raise RuntimeError(f"offset must be a multiple of {_STEP}")
        self.state.move_to(seed, offset)
        return self


_generators: "weakref.WeakValueDictionary[int, Generator]" = weakref.WeakValueDictionary()
"""By `_cdata`, since a dispatch mode is given another Python object."""


def _with_state(state: _Philox) -> Generator:
    generator = Generator("cuda")
    generator.state = state
    return generator


@contextlib.contextmanager
def answering(shares_sequence: bool = False) -> Iterator[None]:
    """With `shares_sequence`, the card's default generator and the host's draw from one sequence.

    That is for pinned tests, whose data can choose their launches, and for blocks, which are seeded from outside.
    """
    saved: dict[tuple[int, int], bytes] = {}
    default = _with_state(_HostSequence(torch.default_generator, saved) if shares_sequence else _Philox())
    default.state.move_to(torch.default_generator.initial_seed(), 0)
    answers: dict[str, Any] = {
        **dict.fromkeys(("manual_seed", "manual_seed_all"), lambda seed: default.manual_seed(int(seed))),
        **dict.fromkeys(("seed", "seed_all"), default.seed),
        "initial_seed": default.initial_seed,
        "get_rng_state": lambda device=None: default.get_state(),
        "get_rng_state_all": lambda: [default.get_state()],
        "set_rng_state": lambda new_state, device=None: default.set_state(new_state),
        "set_rng_state_all": lambda new_states: default.set_state(*new_states),
    }
    new_state = (lambda: _HostSequence(_HostGenerator(), saved)) if shares_sequence else _Philox
    with (
        patched(Generator, new_state=new_state),
        patched(torch, Generator=Generator),
        # Without `_initialized`, checkpointing does not save the card's state.
        patched(torch.cuda, default_generators=(default,), _initialized=True),
        answered(torch.cuda, **answers),
        answered(torch.cuda.random, **answers),
    ):
        yield


def drawn(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], on_device: bool) -> Any:
    """Compute an operator. If it is random, its numbers are those of the generator that a card would use."""
    if not traits_of(op).is_random:
        return arithmetic.compute(op, args, kwargs)
    source = next((it for it in (*args, *kwargs.values()) if isinstance(it, _HostGenerator)), None)
    generator: Any
    if source is not None:
        generator = _generators.get(source._cdata)  # type: ignore[attr-defined]
    else:
        source, generator = torch.default_generator, torch.cuda.default_generators[0] if on_device else None
    with _drawing, generator.state.lent_to(source) if generator is not None else contextlib.nullcontext():
        return arithmetic.compute(op, args, kwargs)


def drawing_on_the_host() -> contextlib.AbstractContextManager[None]:
    """Gives a real GPU the numbers that the emulated card has."""
    return in_every_thread(_host_mode)


def _host_mode() -> Intercepting:
    return Intercepting(_on_the_host)


def _on_the_host(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if (override := overriding(op, args, kwargs, _host_mode)) is not None:
        return override()
    traits = traits_of(op)
    if not traits.is_random or _ONLY_ON_A_GPU.search(traits.name) or torch.cuda.is_current_stream_capturing():
        return op(*args, **kwargs)
    operands = tensors_in((args, kwargs))
    device = torch.device(kwargs.get("device") or next((tensor.device for tensor in operands), "cpu"))
    copies = {id(tensor): tensor.cpu() for tensor in operands}
    host_args, host_kwargs = tree_map_only(torch.Tensor, lambda tensor: copies[id(tensor)], (args, kwargs))
    if "device" in kwargs:
        host_kwargs["device"] = torch.device("cpu")
    result = drawn(op, host_args, host_kwargs, device.type == "cuda")
    mutated = {id(copies[id(tensor)]): tensor.copy_(copies[id(tensor)]) for tensor in mutated_by(op, args, kwargs)}
    return tree_map_only(torch.Tensor, lambda it: mutated[id(it)] if id(it) in mutated else it.to(device), result)


def seed_all(seed: int) -> None:
    """Torch's generators, Python's and NumPy's."""
    for seeded in (torch.manual_seed, random.seed, np.random.seed):
        seeded(seed % 2**32)
