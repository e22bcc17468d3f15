"""Calls into ockl, ROCm's library for a kernel's ids, waves, `printf` and `assert`, after its doc/OCKL.md."""

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.lanes import lane_id
from irguard.kernel.operations import Value
from irguard.model import Kind

_AS_INTRINSICS = {
    "__ockl_mul24_i32": "llvm.amdgcn.mul.i24",
    "__ockl_mul24_u32": "llvm.amdgcn.mul.u24",
    **{
        f"__ockl_{name}": f"llvm.amdgcn.{name}"
        for name in ("fdot2", "sdot2", "udot2", "sdot4", "udot4", "sdot8", "udot8")
    },
}
_PRINTF_STEPS = {"begin": "begin", "append_string_n": "string", "append_args": "numbers"}


def _axis(b: Builder) -> int:
    if b.immediate(0) > 2:
        b.unsupported(f"a launch has no dimension {b.immediate(0)}")
    return b.immediate(0)


@instruction("__ockl_get_num_groups", "__ockl_get_local_size", "__ockl_get_global_size")
def launch_size(b: Builder) -> Value:
    axis = _axis(b)
    of_grid, of_block = "local" not in b.stem, "groups" not in b.stem

    def size(context: Context) -> Array:
        groups, threads = context.launch.grid[axis], context.launch.block[axis]
        return np.full((1, 1, 1, 1), (groups if of_grid else 1) * (threads if of_block else 1), np.uint64)

    return b.compute(size, contextual=True)


@instruction("__ockl_get_local_id", "__ockl_get_group_id")
def position(b: Builder) -> Value:
    unit = "workitem" if "local" in b.stem else "workgroup"
    return b.emit("zext", b.type, b.emit(f"llvm.amdgcn.{unit}.id.{'xyz'[_axis(b)]}", types.I32))


@instruction("__ockl_get_global_id")
def global_position(b: Builder) -> Value:
    group, size, local = (b.emit(f"__ockl_get_{n}", b.type, *b.args) for n in ("group_id", "local_size", "local_id"))
    return b.emit("add", b.type, b.emit("mul", b.type, group, size), local)


@instruction(*_AS_INTRINSICS)
def as_an_intrinsic(b: Builder) -> Value:
    return b.emit(_AS_INTRINSICS[b.name], b.type, *b.args)


@instruction("__ockl_clz_u*", "__ockl_ctz_u*")
def count_zeros(b: Builder) -> Value:
    return b.emit("llvm.ctlz" if "clz" in b.name else "llvm.cttz", b.type, *b.args, b.constant(types.I1, 0))


@instruction("__ockl_mul_hi_i32", "__ockl_mul_hi_u32")
def high_product(b: Builder) -> Value:
    wide = [b.emit("sext" if b.name.endswith("i32") else "zext", types.I64, arg) for arg in b.args]
    return b.emit(
        "trunc", b.type, b.emit("lshr", types.I64, b.emit("mul", types.I64, *wide), b.constant(types.I64, 32))
    )


@instruction("__ockl_sadd_u32")
def add_distance(b: Builder) -> Value:
    return b.compute(lambda x, y, z: np.maximum(x, y) - np.minimum(x, y) + z, *b.args)


@instruction("__ockl_lane_u32")
def lane(b: Builder) -> Value:
    return lane_id(b)


@instruction("__ockl_activelane_u32")
def active_lanes_below(b: Builder) -> Value:
    def count(context: Context) -> Array:
        active = context.all_lanes(context.active).astype(np.uint32)
        below: Array = active.cumsum(axis=2, dtype=np.uint32) - active
        return below

    return b.compute(count, contextual=True)


@instruction("__ockl_wfall_i32", "__ockl_wfany_i32")
def vote(b: Builder) -> Value:
    """All agree if none disagrees."""
    test = ("eq",) if "all" in b.name else ("ne",)
    votes = b.emit(
        "llvm.amdgcn.ballot", types.I64, b.emit("icmp", types.I1, *b.args, b.constant(types.I32, 0), flags=test)
    )
    agreed = b.emit("icmp", types.I1, votes, b.constant(types.I64, 0), flags=test)
    return agreed if b.type == types.I1 else b.emit("zext", b.type, agreed)


@instruction("__ockl_wfred_*")
def reduce_wave(b: Builder) -> Value:
    operation, kind = b.name.split("_")[-2:]
    prefix = "f" if kind[0] == "f" else "u" if kind[0] == "u" and operation in ("min", "max") else ""
    return b.emit(f"llvm.amdgcn.wave.reduce.{prefix}{operation}", b.type, *b.args)


@instruction(*(f"__ockl_{function}_{step}" for function in ("printf", "fprintf") for step in _PRINTF_STEPS))
@instruction("__ockl_fprintf_stdout_begin", "__ockl_fprintf_stderr_begin")
def print_step(b: Builder) -> Value:
    """Each lane has one message at a time, so the descriptor that the calls pass on says nothing."""
    step = next(step for suffix, step in _PRINTF_STEPS.items() if b.name.endswith(suffix))
    b.effect(lambda context, *operands: context.on_print(step, operands), *b.args[1:])
    return b.constant(b.type, 0)


@instruction("__assert_fail")
def fail_assertion(b: Builder) -> None:
    def fail(context: Context) -> None:
        context.fail(
            Kind.ERROR, f"an assertion of the kernel's failed\n{context.describe(*context.first(context.active))}"
        )

    b.effect(fail)
