"""What the instructions that move data between the lanes of a wave have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import EVERYWHERE, Array, as_mask, compact, waves_of
from irguard.kernel.builder import Builder
from irguard.kernel.context import Context
from irguard.kernel.named import PER_LAUNCH, Named
from irguard.kernel.operations import Value


def lane_ids(count: int) -> Array:
    return np.arange(count, dtype=np.uint32).reshape(1, 1, count, 1)


def gather(x: Array, source: Array) -> Array:
    """For each lane, `x` in the lane that `source` names."""
    if x.shape[2] == 1:
        return x
    if source.shape[:2] == (1, 1):
        return x.take(source.ravel(), axis=2)
    return np.take_along_axis(x, source, axis=2)


def fetch(context: Context, x: Array, source: Array, otherwise: Array | None = None) -> Array:
    """Like `gather`, but a source lane that is inactive gives `otherwise`, or zero."""
    if context.active.shape[2] == 1:
        return gather(x, source)
    fill = np.zeros((), x.dtype) if otherwise is None else otherwise
    return np.where(gather(context.active, source), gather(x, source), fill)


def fetch_active(context: Context, x: Array, source: Array) -> Array:
    """Like `gather`, for instructions that would read whatever an inactive lane's register happens to hold."""
    if context.active.shape[2] > 1 and (context.active & ~gather(context.active, source)).any():
        context.unsupported("it reads an inactive lane, whose register the IR does not define")
    return gather(x, source)


def require_whole_waves(context: Context) -> None:
    active = context.active
    if active.shape[2] > 1 and (active != active[:, :, :1]).any():
        context.unsupported("only some lanes of a wave are active, and it reads the registers of all")


def first_active(context: Context, x: Array) -> Array:
    if x.shape[2] == 1:
        return x
    return gather(x, context.active.argmax(axis=2, keepdims=True))


def of_each_wave(context: Context, x: Array, lanes: Array = EVERYWHERE) -> Array:
    """What each wave's first active one of these lanes has. A wave with none gets another's, to keep it compact."""
    lanes = lanes & context.active
    if x.shape[2] > 1:
        x = gather(x, lanes.argmax(axis=2, keepdims=True))
    waves = waves_of(lanes)
    if x.shape[1] > 1 and waves.shape[1] > 1:
        x = np.where(waves, x, np.take_along_axis(x, waves.argmax(axis=1, keepdims=True), axis=1))
    groups = np.asarray(waves.any(axis=1, keepdims=True))
    return compact(np.where(groups, x, x[groups.argmax()]) if min(len(x), len(groups)) > 1 else x)


def lane_id(b: Builder) -> Value:
    ids = lane_ids(b.target.wave_size)
    return b.compute(Named(PER_LAUNCH, lambda _: ids), type=types.I32, contextual=True)


@contextmanager
def as_waves(b: Builder, whole: bool = True) -> Iterator[None]:
    """For accesses that a wave makes as one. If `whole`, every lane moves a piece of a tile, active or not."""
    always = replace(b, predicate=None)
    always.effect(_activate_whole_waves if whole else _keep_mask)
    yield
    always.effect(_restore_mask)


def _keep_mask(context: Context) -> None:
    context.issuing = context.active


def _activate_whole_waves(context: Context) -> None:
    context.issuing, waves = context.active, as_mask(waves_of(context.active))
    assert waves is not None
    context.active = waves


def _restore_mask(context: Context) -> None:
    assert context.issuing is not None
    context.active, context.issuing = context.issuing, None
