"""The tape: everything that one call of a host wrapper did to device memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from irguard.model import Call
from irguard.model.reach import Extent

_BRANCHING = (tuple, list, dict)


@dataclass(frozen=True)
class TensorRef:
    """A view of a storage. It keeps the memory alive, but no tensor object, so `retained-tensor` can count those."""

    storage: torch.UntypedStorage = field(repr=False)
    dtype: torch.dtype
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "TensorRef":
        offset = int(tensor.storage_offset())
        return cls(tensor.untyped_storage(), tensor.dtype, offset, tuple(tensor.shape), tensor.stride())

    @classmethod
    def over(cls, storage: torch.UntypedStorage, dtype: torch.dtype = torch.uint8) -> "TensorRef":
        """All of the storage, flat."""
        return cls(storage, dtype, 0, (storage.nbytes() // dtype.itemsize,), (1,))

    @property
    def span(self) -> tuple[int, int]:
        """The address of the first element, and the bytes from there to the end of the last."""
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        elements = 0 if 0 in self.shape else last + 1
        return self.storage.data_ptr() + self.offset * self.dtype.itemsize, elements * self.dtype.itemsize

    def extent(self, name: str) -> Extent:
        strides = (stride * self.dtype.itemsize for stride in self.strides)
        return Extent(name, *self.span, tuple(zip(self.shape, strides, strict=True)))

    def tensor(self) -> torch.Tensor:
        empty = torch.empty(0, dtype=self.dtype, device=self.storage.device)
        return empty.set_(self.storage, self.offset, self.shape, self.strides)


@dataclass(frozen=True)
class TorchOp:
    """One ATen operation on device tensors, with each tensor as a `TensorRef`."""

    op: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    created: dict[int, TensorRef]
    """The results that are new memory, by their place among the flattened results."""
    mutated: tuple[TensorRef, ...]
    stream: int
    is_done_by_launches: bool = False
    """It is a `torch.library` op, and the steps before it are its work."""

    @property
    def written(self) -> tuple[TensorRef, ...]:
        return (*self.created.values(), *self.mutated)

    @property
    def flat_args(self) -> list[Any]:
        return tree_leaves(self.args)

    @property
    def operands(self) -> list[TensorRef]:
        return [leaf for leaf in tree_leaves((self.args, self.kwargs)) if isinstance(leaf, TensorRef)]

    def play(self) -> None:
        """Run it again on the current stream, into the same memory."""
        if self.is_done_by_launches:
            return
        args, kwargs = tree_map_only(TensorRef, TensorRef.tensor, (self.args, self.kwargs))
        results = tree_leaves(self.op(*args, **kwargs))
        for place, target in self.created.items():
            target.tensor().copy_(results[place])


@dataclass(frozen=True)
class Join:
    """Every stream waits for every other. Between two joins, streams run concurrently."""


Step = Call | TorchOp | Join


@dataclass
class Tape:
    steps: list[Step] = field(default_factory=list)
    storages: list[torch.UntypedStorage] = field(default_factory=list, repr=False)
    """What the wrapper allocated, kept so that the tape's addresses stay valid."""
    threaded: bool = False
    """Several threads wrote it, so its order is one of many."""

    @property
    def calls(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]

    def without_checks(self, results: Iterable[torch.UntypedStorage]) -> "Tape":
        """Leave out torch operations that only validate arguments: those that feed no launch and no result."""
        operations = [step for step in self.steps if isinstance(step, TorchOp)]
        temporaries = {
            ref.storage._cdata: ref.storage for op in operations if op.operands for ref in op.created.values()
        }
        unneeded = temporaries.keys() - {storage._cdata for storage in results}
        for word in (word for call in self.calls for arg in call.args for word in words(arg)):
            unneeded -= {key for key in unneeded if contains(temporaries[key], word)}
        kept: list[Step] = []
        for step in reversed(self.steps):
            if isinstance(step, TorchOp):
                if all(ref.storage._cdata in unneeded for ref in step.written):
                    continue
                unneeded -= {ref.storage._cdata for ref in step.operands}
            kept.append(step)
        return replace(self, steps=kept[::-1])


def tensors_in(tree: Any) -> list[torch.Tensor]:
    """Every torch call passes through here, and `tree_leaves` takes ten times as long."""
    if not isinstance(tree, _BRANCHING):
        return [tree] if isinstance(tree, torch.Tensor) else []
    found = []
    for branch in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(branch, torch.Tensor):
            found.append(branch)
        elif isinstance(branch, _BRANCHING) and branch:
            found += tensors_in(branch)
    return found


def is_plain(tensor: Any) -> bool:
    """It is dense, has memory, and no subclass handles its operations."""
    is_ordinary = type(tensor) is torch.Tensor or (
        isinstance(tensor, torch.Tensor)
        and type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        and not torch.nn.parameter.is_lazy(tensor)
    )
    if not is_ordinary or tensor.layout is not torch.strided:
        return False
    return torch._C._has_storage(tensor) and not (tensor.is_nested or tensor.is_meta or tensor._is_zerotensor())


def holders(storage: torch.UntypedStorage) -> int:
    """How many tensors, and Python's one storage object, keep this memory alive."""
    return int(torch._C._storage_Use_Count(storage._cdata))


def words(arg: bytes) -> list[int]:
    """An argument in 64-bit words, any of which may be an address."""
    return [int.from_bytes(arg[start : start + 8], "little") for start in range(0, len(arg), 8)]


def contains(storage: torch.UntypedStorage, address: int) -> bool:
    return 0 <= address - storage.data_ptr() < storage.nbytes()
