"""A case's tensors in a device's memory, each between two guard bands."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch

from irguard.authoring.case import Output, Scratch, State, TensorSpec
from irguard.card.poison import poison
from irguard.card.tape import TensorRef
from irguard.devices.base import Device
from irguard.model import Region

GUARD_BYTES = 4096
_PIECE, _PIECE_ON_THE_CPU = 1 << 24, 1 << 18
"""Elements handled at a time, which bounds every temporary."""

_SHORT_NAMES = {"bfloat": "bf", "float": "f", "uint": "u", "int": "i"}


@dataclass(frozen=True)
class Round:
    """One launch of a case."""

    data: int
    """Seeds the inputs."""
    fill: int
    """Chooses the poison."""
    fresh_state: bool
    is_captured: bool = False
    """The wrapper is told that a graph is being captured."""


def describe(shape: tuple[int, ...], dtype: torch.dtype) -> str:
    name = str(dtype).removeprefix("torch.")
    prefix = next((long for long in _SHORT_NAMES if name.startswith(long)), "")
    return f"{' x '.join(map(str, shape)) or 'scalar'}, {_SHORT_NAMES.get(prefix, '')}{name.removeprefix(prefix)}"


@dataclass(frozen=True, eq=False)
class Buffer:
    """`raw` is every byte, guards included; `argument` is the part that the wrapper gets."""

    name: str
    spec: TensorSpec
    device: Device
    raw: torch.Tensor = field(repr=False)
    argument: TensorRef
    guard_bytes: int

    @classmethod
    def allocate(cls, name: str, spec: TensorSpec, device: Device) -> "Buffer":
        raw = device.allocate(math.prod(spec.shape) * spec.dtype.itemsize + 2 * GUARD_BYTES)
        whole = _between_guards(raw, spec)
        argument = whole if spec.view is None else spec.view(whole)
        if not isinstance(argument, torch.Tensor) or argument.untyped_storage() is not raw.untyped_storage():
            raise ValueError(f"view= of `{name}` does not return a view of the tensor that it is given")
        buffer = cls(name, spec, device, raw, TensorRef.of(argument), GUARD_BYTES)
        start, size = buffer.argument.span
        device.describe(Region(name, buffer.description, raw.data_ptr(), raw.numel(), start, start + size))
        return buffer

    @classmethod
    def adopt(cls, name: str, spec: TensorSpec, device: Device, argument: TensorRef) -> "Buffer":
        """An output that the wrapper allocated. It has no guard bands, and the rest of its storage is the wrapper's."""
        raw = TensorRef.over(argument.storage).tensor()
        return cls(name, spec, device, raw, argument, 0)

    @property
    def description(self) -> str:
        return describe(self.argument.shape, self.argument.dtype)

    def argument_in(self, raw: torch.Tensor) -> torch.Tensor:
        """The argument's elements in a copy of `raw`."""
        ref = self.argument
        return TensorRef(raw.untyped_storage(), ref.dtype, ref.offset, ref.shape, ref.strides).tensor()

    def poisoned(self, round: Round) -> torch.Tensor:
        """`raw` as it would be had nothing written the argument."""
        raw = self.raw.clone()
        poison(self.argument_in(raw), round.fill)
        return raw

    def prepare(self, case: str, round: Round, *, first: bool) -> None:
        """Put there what this round starts from. State and scratch keep what the last launch left."""
        spec = self.spec
        if (isinstance(spec, Scratch) and not first) or (isinstance(spec, State) and not round.fresh_state):
            return
        is_given = spec.value is not None or spec.init is not None
        if isinstance(spec, Output) or (isinstance(spec, Scratch) and not is_given):
            if self.device.computes_results:
                poison(self.raw.view(self.argument.dtype) if self.guard_bytes else self.argument.tensor(), round.fill)
            self.device.mark(*self.argument.span, initialized=False)
            return
        if self.device.computes_results:
            poison(self.raw[:GUARD_BYTES].view(spec.dtype), round.fill)
            poison(self.raw[-GUARD_BYTES:].view(spec.dtype), round.fill)
        whole = _between_guards(self.raw, spec)
        seed = int.from_bytes(hashlib.sha256(repr((case, self.name, round.data)).encode()).digest()[:7], "little")
        if spec.value is not None:
            whole.copy_(spec.value.detach())
        elif spec.init is not None:
            made = spec.init(spec.shape, torch.Generator().manual_seed(seed))
            if not isinstance(made, torch.Tensor) or made.shape != whole.shape:
                gave = f"shape {tuple(made.shape)}" if isinstance(made, torch.Tensor) else repr(made)
                raise ValueError(f"init= of `{self.name}` gave {gave}; it must give a tensor of shape {spec.shape}")
            whole.copy_(made)
        elif self.device.computes_results:
            _fill_at_random(whole.view(-1), seed)
        self.device.mark(*self.argument.span, initialized=True)


def pieces(*tensors: torch.Tensor) -> Iterator[tuple[int, tuple[torch.Tensor, ...]]]:
    """The same flat part of each tensor, and where it starts. The first tensor's device sets the size."""
    flats, size = [tensor.reshape(-1) for tensor in tensors], _PIECE_ON_THE_CPU if tensors[0].is_cpu else _PIECE
    for start in range(0, max(len(flats[0]), 1), size):
        yield start, tuple(flat[start : start + size].contiguous() for flat in flats)


def _between_guards(raw: torch.Tensor, spec: TensorSpec) -> torch.Tensor:
    return raw[GUARD_BYTES:-GUARD_BYTES].view(spec.dtype).view(spec.shape)


def _fill_at_random(flat: torch.Tensor, seed: int) -> None:
    # Small tensors come from the CPU's generator, so that every device sees the same data.
    source = flat.device if flat.numel() > _PIECE else torch.device("cpu")
    generator = torch.Generator(source).manual_seed(seed)
    for piece in flat.split(_PIECE):
        if piece.dtype.is_floating_point:
            piece.copy_(torch.randn(piece.shape, generator=generator, device=source, dtype=torch.float32))
        else:
            octets = piece.view(torch.uint8)
            top = 2 if piece.dtype == torch.bool else 256
            octets.copy_(torch.randint(top, octets.shape, generator=generator, device=source, dtype=torch.uint8))
