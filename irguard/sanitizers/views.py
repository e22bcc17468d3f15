"""`out-of-bounds`: an access in a storage but outside the view that was passed. A load counts only if it is used."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from irguard.analysis import provenance
from irguard.analysis.address_terms import Terms, is_bounded, terms_of
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory import pointees
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Mapping
from irguard.kernel.arrays import Array, at
from irguard.kernel.operations import Load, MemoryOperation, Parameter, verb
from irguard.model import Launch
from irguard.model.views import View
from irguard.sanitizers import names
from irguard.sanitizers.base import Sanitizer
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.report import Description
from irguard.sanitizers.sentinels import FAR

_terms_of = lru_cache(maxsize=1024)(terms_of)
_is_bounded = lru_cache(maxsize=1024)(is_bounded)


class ViewBounds(Sanitizer):
    def __init__(self, batch: Batch, deferred: DeferredFindings) -> None:
        super().__init__(batch, deferred.report)
        self._deferred = deferred
        self._roots = provenance.roots(batch.kernel)
        self._views: dict[tuple[provenance.Roots, Mapping], list[View]] = {}

    def ignores(self, load: Access) -> bool:
        return not self._views_of(load)

    def request(self, request: Request) -> None:
        for access in request.accesses:
            if (views := self._views_of(access)) and not any(_has_all(view, access) for view in views):
                self._check(access, views, self.context.launch)

    def _views_of(self, access: Access) -> list[View]:
        """Those that its pointer can have come from, or none if it can also have come from the whole storage."""
        mapping, roots, launch = access.storage, self._roots[access.operation], self.context.launch
        if not isinstance(mapping, Mapping):
            return []
        if (roots, mapping) not in self._views:
            parameters = [root for root in roots if isinstance(root, Parameter)]
            addresses = {pointees.address_in(parameter, launch) for parameter in parameters}
            addresses = {address for address in addresses if mapping.region.start <= address < mapping.region.end}
            views = [view for view in launch.views if view.address in addresses]
            is_bound = len(parameters) == len(roots) and addresses == {view.address for view in views}
            self._views[roots, mapping] = views if is_bound else []
        return self._views[roots, mapping]

    def _with_padding(self, view: View, operation: MemoryOperation, launch: Launch) -> View:
        """Grown along each dimension whose index the kernel compares with the padded size."""
        shape = list(view.shape)
        for dimension, size in enumerate(view.padded_shape):
            stride = view.strides[dimension] * view.itemsize
            if size > shape[dimension] and _is_bounded(self.batch.kernel, operation, launch, stride, size):
                shape[dimension] = size
        return replace(view, shape=tuple(shape))

    def _check(self, access: Access, views: Sequence[View], launch: Launch) -> None:
        assert isinstance(access.storage, Mapping)
        operation, region, terms = access.operation, access.storage.region, _terms_of(access.operation, launch)
        first = access.offset + region.address
        every = first + np.arange(access.size)
        outside = access.mask & (first + access.size <= region.end)  # the rest is `Bounds`' to report
        for view in views:
            margin = view.itemsize if _reads_next_offset(operation, view, terms) else 0
            padded = self._with_padding(view, operation, launch)
            allowed = padded.before_indexing if _is_base_pointer(view, terms) else padded
            outside = outside & ~_has(allowed, every - allowed.address, 1, margin)
        lanes = np.asarray(outside.any(axis=3, keepdims=True))
        if not lanes.any():
            return

        def describe() -> Description:
            lane, view = self.context.first(lanes), views[0]
            action = "reads" if isinstance(operation, Load) else "writes"
            fact = f"{action} {access.size} bytes at offset {at(first, lane) - view.address}"
            rule = f"that is in its storage, but outside its shape {view.shape} with strides {view.strides}"
            subject = f"{verb(operation)} {names.view(self.batch, operation, view)}"
            advice = "if this is padding, pass the whole buffer"
            return f"{subject}\n{self.context.describe(*lane)}: {fact}; {rule}\n{advice}", None

        affected = outside if access.size == operation.size else lanes
        self._deferred.add(operation, self.context.count(lanes), describe, affected)


def _is_base_pointer(view: View, terms: Terms) -> bool:
    """Whether the kernel steps along a dimension that indexing took away, as from `qkv[:, 0]` to `qkv[:, 1]`.

    It must use the view's own larger strides too, or it only takes the view to be contiguous.
    """
    strides = terms.factors | terms.lane_factors | terms.increments
    return any(
        _steps_by(each.stride, view, terms) and all(own in strides for _, own in view.layout[0] if own > each.stride)
        for each in view.removed
    )


def _steps_by(stride: int, view: View, terms: Terms) -> bool:
    # Any flat block spreads its threads by powers of two.
    is_telling = stride == view.itemsize or stride.bit_count() > 1
    return (
        stride in terms.factors | terms.increments
        or (is_telling and stride in terms.lane_factors)
        or any(offset and not offset % stride for offset in terms.arguments)
        or any(stride <= offset < FAR for offset in terms.constants)  # a huge one only masks a lane
    )


def _reads_next_offset(operation: MemoryOperation, view: View, terms: Terms) -> bool:
    """Whether it is like `starts[i + 1]`, where `starts` is all but the last of a list of offsets."""
    is_list = len(view.shape) == 1 and not view.layout[0] and view.dtype in ("int32", "int64")
    is_next = view.itemsize in terms.constants | terms.increments or operation.size == 2 * view.itemsize
    return is_list and is_next and isinstance(operation, Load)


def _has_all(view: View, access: Access) -> bool:
    assert isinstance(access.storage, Mapping)
    shift, (levels, run) = access.storage.region.address - view.address, view.layout
    if not levels:
        return access.low + shift >= 0 and access.high + shift + access.size <= run
    return bool(_has(view, access.offset + shift, access.size).all())


def _has(view: View, offset: Array, size: int, margin: int = 0) -> Array:
    """Whether the bytes from each offset lie in one of its runs, or within the margin of one."""
    levels, run = view.layout
    inside = offset >= -margin
    for count, stride in levels:
        index, offset = np.divmod(offset, stride)
        inside = inside & (index < count)
    return inside & (offset + size <= run + margin)
