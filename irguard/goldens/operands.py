"""Names for what a wrapper passes to its kernels and to torch, with no address in them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from irguard.card import placement
from irguard.card.extended.activity import TensorView
from irguard.card.tape import TensorRef
from irguard.cases.buffers import Buffer, describe

_LARGEST_CONSTANT = 256


@dataclass(frozen=True)
class Operand:
    hashed: Any
    shown: str


class OperandNames(ABC):
    """For one call of a wrapper. Streams are numbered in order of use."""

    def __init__(self) -> None:
        self._streams = {0: 0}

    def stream(self, handle: int) -> int:
        return self._streams.setdefault(handle, len(self._streams))

    @abstractmethod
    def of_address(self, word: int) -> Operand | None:
        """None if the word is no address."""

    @abstractmethod
    def of_tensor(self, tensor: Any) -> Operand: ...

    def operand(self, value: Any) -> Operand:
        if isinstance(value, TensorRef | TensorView):
            return self.of_tensor(value)
        if isinstance(value, list | tuple):
            items = [self.operand(item) for item in value]
            return Operand([item.hashed for item in items], f"[{', '.join(item.shown for item in items)}]")
        if isinstance(value, int) and (place := self.of_address(value)):
            return place
        text = repr(value) if isinstance(value, int | float | str | None | torch.dtype) else type(value).__name__
        return Operand(text, text)


class CaseNames(OperandNames):
    """The case's own tensors have their names, and the others are numbered in order of use."""

    def __init__(self, buffers: Mapping[str, Buffer]) -> None:
        super().__init__()
        self._storages: dict[torch.UntypedStorage, tuple[Operand, int]] = {}
        for position, (name, buffer) in enumerate(buffers.items()):
            self._storages.setdefault(buffer.argument.storage, (Operand(position, name), buffer.guard_bytes))
        self._temporaries = 0

    def of_address(self, word: int) -> Operand | None:
        storage = placement.storage_at(word)
        return None if storage is None else self._in(storage, word - storage.data_ptr())

    def of_tensor(self, tensor: TensorRef) -> Operand:
        if tensor.storage not in self._storages and not placement.holds(tensor.storage):
            return self._constant(tensor)
        return viewed(self._in(tensor.storage, tensor.offset * tensor.dtype.itemsize), tensor)

    def _constant(self, host: TensorRef) -> Operand:
        """Data from the host. Floats are rounded, since the last bits of a computed one differ between processors."""
        tensor = host.tensor()
        if tensor.numel() > _LARGEST_CONSTANT or tensor.is_complex():
            return Operand(layout(host), f"host data[{shown(host)}]")
        values: Iterable[Any] = (tensor.double() if tensor.is_floating_point() else tensor).reshape(-1).tolist()
        return self.operand([float(f"{value:.4g}") if isinstance(value, float) else value for value in values])

    def _in(self, storage: torch.UntypedStorage, byte: int) -> Operand:
        if storage not in self._storages:
            self._temporaries += 1
            name = f"temporary {self._temporaries} ({storage.nbytes()} bytes)"
            self._storages[storage] = Operand(name, name), 0
        start, guard_bytes = self._storages[storage]
        return at_offset(start, byte - guard_bytes)


def at_offset(start: Operand, offset: int) -> Operand:
    return Operand([start.hashed, offset], f"{start.shown}{offset:+}" if offset else start.shown)


def viewed(start: Operand, tensor: TensorRef | TensorView) -> Operand:
    return Operand([start.hashed, *layout(tensor)], f"{start.shown}[{shown(tensor)}]")


def layout(tensor: TensorRef | TensorView) -> list[Any]:
    return [tensor.shape, _strides(tensor), str(tensor.dtype)]


def shown(tensor: TensorRef | TensorView) -> str:
    dense = [math.prod(tensor.shape[axis + 1 :]) if size > 1 else 0 for axis, size in enumerate(tensor.shape)]
    is_dense = 0 in tensor.shape or dense == _strides(tensor)
    return describe(tensor.shape, tensor.dtype) + ("" if is_dense else f", strides {tensor.strides}")


def _strides(tensor: TensorRef | TensorView) -> Sequence[int]:
    """The stride of an axis of one element means nothing, and torch's releases choose it differently."""
    return [stride if size > 1 else 0 for size, stride in zip(tensor.shape, tensor.strides, strict=True)]
