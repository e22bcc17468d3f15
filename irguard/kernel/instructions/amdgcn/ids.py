"""Where a lane is in its launch, after LLVM's AMDGPUUsage.rst and IntrinsicsAMDGPU.td."""

from collections.abc import Callable
from math import prod

import numpy as np

from irguard.kernel.arrays import Array, compact
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.named import PER_LAUNCH, Named
from irguard.kernel.operations import Value
from irguard.model import targets


@instruction(*[f"llvm.amdgcn.workitem.id.{axis}" for axis in "xyz"])
def thread(b: Builder) -> Value:
    axis = "xyz".index(b.name[-1])

    def ids(context: Context) -> Array:
        _, waves, lanes = context.shape
        flat, block = np.arange(waves * lanes, dtype=np.uint32).reshape(1, waves, lanes, 1), context.launch.block
        return compact(flat // prod(block[:axis]) % block[axis])

    return b.compute(Named(PER_LAUNCH, ids), contextual=True)


@instruction(*[f"llvm.amdgcn.workgroup.id.{axis}" for axis in "xyz"])
def workgroup(b: Builder) -> Value:
    axis = "xyz".index(b.name[-1])

    def ids(context: Context) -> Array:
        return compact(context.group_ids[:, axis].astype(np.uint32).reshape(-1, 1, 1, 1))

    return b.compute(Named("workgroup", ids, axis), contextual=True)


_IN_CLUSTERS: dict[str, Callable[[Array, Array], Array]] = {
    "id": np.floor_divide,
    "workgroup.id": np.remainder,
    "workgroup.max.id": lambda _, extent: extent[None] - 1,
}


@instruction(
    *[f"llvm.amdgcn.cluster.{name}.{axis}" for name in _IN_CLUSTERS for axis in "xyz"],
    *[f"llvm.amdgcn.cluster.workgroup.{name}" for name in ("flat.id", "max.flat.id")],
)
def cluster(b: Builder) -> Value:
    b.require(targets.GFX1250)
    name = b.stem.removeprefix("llvm.amdgcn.cluster.")
    axis = "xyz".find(name[-1])
    function = _IN_CLUSTERS[name.replace("flat.", "") if axis < 0 else name[:-2]]

    def ids(context: Context) -> Array:
        x, y, _ = extent = np.array(context.launch.cluster_size)
        place = function(context.group_ids, extent)
        return compact((place @ [1, x, x * y] if axis < 0 else place[:, axis]).astype(np.uint32).reshape(-1, 1, 1, 1))

    return b.compute(ids, contextual=True)


@instruction("llvm.amdgcn.wave.id")
def wave(b: Builder) -> Value:
    ids = Named(PER_LAUNCH, lambda context: np.arange(context.shape[1], dtype=np.uint32).reshape(1, -1, 1, 1))
    return b.compute(ids, contextual=True)


@instruction("llvm.amdgcn.dispatch.id")
def dispatch(b: Builder) -> Value:
    number = Named(PER_LAUNCH, lambda context: np.full((1, 1, 1, 1), context.dispatch_id, np.uint64))
    return b.compute(number, contextual=True)


@instruction("llvm.amdgcn.wavefrontsize")
def wave_size(b: Builder) -> Value:
    return b.constant(b.type, b.target.wave_size)
