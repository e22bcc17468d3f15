"""The bytes that a torch operation reads and writes. They are listed only when two streams may have met there."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from irguard.card.operators import UNINITIALIZED, mutated_by, traits_of
from irguard.card.tape import tensors_in
from irguard.model.byte_runs import ByteRuns
from irguard.model.views import View

aten = torch.ops.aten
_LOOKUPS = {
    **dict.fromkeys((aten.index, aten.index_put_, aten._index_put_impl_), (aten.index, 1)),
    **dict.fromkeys((aten.index_select, aten.index_fill_, aten.index_copy_, aten.index_add_), (aten.index_select, 2)),
    **dict.fromkeys((aten.gather, aten.scatter_, aten.scatter_add_, aten.scatter_reduce_), (aten.gather, 2)),
    **dict.fromkeys((aten.masked_select, aten.masked_fill_, aten.masked_scatter_), (aten.masked_select, 1)),
    **dict.fromkeys((aten.take, aten.put_), (aten.take, 1)),
    aten.embedding: (aten.embedding, 1),
}
"""Those that touch only some elements of their first argument, with the operator that picks the same elements, and how
many of the next arguments that takes."""
_ATOMIC = {aten.index_add_, aten.scatter_add_}
_ONLY_STORE = (aten.copy_, aten.fill_, aten.zero_, aten.masked_fill_)
_READ_NO_ELEMENT = (aten._unsafe_view, aten.is_same_size, aten.is_set_to, aten.is_pinned, aten.record_stream)


class Elements(NamedTuple):
    """All those of one view."""

    dtype: torch.dtype
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "Elements":
        return cls(tensor.dtype, int(tensor.storage_offset()), tensor.shape, tensor.stride())

    def runs(self) -> ByteRuns:
        size = self.dtype.itemsize
        view = View(self.offset * size, "", size, self.shape, self.strides, frozenset())
        if 0 in self.shape or not view.interleaves:
            return ByteRuns.of_view(view)
        starts = np.array([self.offset])
        for count, stride in zip(self.shape, self.strides, strict=True):
            starts = np.unique(np.add.outer(starts, np.arange(count) * stride))
        return ByteRuns.of_items(starts * size, size)


@dataclass(frozen=True, eq=False)
class PickedElements:
    among: Elements
    lookup: Any
    indices: tuple[Any, ...]

    def runs(self) -> ByteRuns:
        """Each dimension's share of the offsets is looked up by itself, which takes no memory for the whole view."""
        dtype, start, shape, strides = self.among
        shares = torch.meshgrid(
            [torch.arange(size) * step for size, step in zip(shape, strides, strict=True)], indexing="ij"
        )
        indices = self.indices
        if self.lookup is aten.index_select:  # unlike `index_fill_`, it takes no index from the end
            indices = indices[0], indices[1] % max(shape[indices[0]], 1)
        offsets = start + sum(self.lookup(share, *indices).numpy() for share in shares)
        return ByteRuns.of_items(np.ravel(offsets) * dtype.itemsize, dtype.itemsize)


Extent = Elements | PickedElements | ByteRuns


class StreamAccess(NamedTuple):
    storage: torch.UntypedStorage
    extent: Extent
    writes: bool
    is_atomic: bool = False
    is_of_a_flag: bool = False
    """A kernel reads this to learn whether other work is done."""


def runs_of(extent: Extent) -> ByteRuns:
    return extent if isinstance(extent, ByteRuns) else extent.runs()


class OperatorUse(NamedTuple):
    """How an operator uses memory. Every operation asks, so it is worked out once."""

    title: str
    touches_operands: bool
    is_mutating: bool
    is_atomic: bool
    reads_what_it_writes: bool
    writes_results: bool
    lookup: tuple[Any, int] | None


@functools.cache
def use_of(op: Any) -> OperatorUse:
    packet, traits = op.overloadpacket, traits_of(op)
    uses_only_shapes = packet.__name__.endswith("_like") or packet.__name__.startswith(("new_", "sym_"))
    return OperatorUse(
        title=traits.title,
        touches_operands=op.namespace != "aten" or not (uses_only_shapes or packet in _READ_NO_ELEMENT),
        is_mutating=bool(traits.written),
        is_atomic=packet in _ATOMIC,
        reads_what_it_writes=traits.is_pointwise and packet not in _ONLY_STORE,
        writes_results=packet not in UNINITIALIZED,
        lookup=_LOOKUPS.get(packet),
    )


def to_operands(
    use: OperatorUse,
    op: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    operands: list[tuple[torch.Tensor, torch.UntypedStorage]],
) -> list[StreamAccess]:
    """An operation's accesses to these of its operands."""
    if not use.touches_operands:
        return []
    mutated = set(map(id, mutated_by(op, args, kwargs))) if use.is_mutating else ()
    found = []
    for tensor, storage in operands:
        extent = _picked(use.lookup, args) if use.lookup and tensor is args[0] else Elements.of(tensor)
        is_written = id(tensor) in mutated
        found.append(StreamAccess(storage, extent, is_written, is_written and use.is_atomic))
        if is_written and use.reads_what_it_writes and tensor is args[0]:
            found.append(StreamAccess(storage, extent, False))
    return found


def _picked(lookup: tuple[Any, int], args: tuple[Any, ...]) -> Extent:
    """The elements of its first argument that a lookup touches."""
    (picking, count), among = lookup, Elements.of(args[0])
    if not among.shape or any(other is args[0] for other in tensors_in(args[1:])):
        return among
    return PickedElements(among, picking, tree_map_only(torch.Tensor, _copy, args[1 : 1 + count]))


def _copy(index: torch.Tensor) -> torch.Tensor:
    """An index is often expanded, and stays so."""
    distinct = [size if stride else min(size, 1) for size, stride in zip(index.shape, index.stride(), strict=True)]
    return index.as_strided(distinct, index.stride()).clone().expand(index.shape)
