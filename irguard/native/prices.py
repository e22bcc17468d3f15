"""What the engine's instructions cost, in estimated seconds. docs/benchmarks.md compares them with the clock."""

from collections.abc import Iterable
from math import prod

from irguard.native.assembler import VmInstruction

_PER_INSTRUCTION = 4e-9
_PER_PLANE = 0.03e-9
"""For each lane, like the others below."""
_DIVISIONS = ("udiv", "sdiv", "urem", "srem")
_MORE = {
    **dict.fromkeys(("load", "load_lds"), 3e-9),
    **dict.fromkeys(("store_lds", "copy_to_lds"), 4e-9),
    "store": 8e-9,
    "numpy64": 8e-9,
    **dict.fromkeys(("numpy", "look_up", "permute", "shuffle4", "shuffle2", "shuffle1", *_DIVISIONS), 1e-9),
    **{f"{name}64": 3e-9 for name in _DIVISIONS},
}
_PER_MOVED_WORD = 0.5e-9
_PER_PRODUCT = {"multiply_add": 0.03e-9, "multiply_add_scaled": 0.07e-9}


def rates(instructions: Iterable[VmInstruction], wave_size: int) -> tuple[float, float]:
    """For a workgroup, and for each of its lanes."""
    count, per_lane = 0, 0.0
    for name, outputs, inputs, numbers in instructions:
        count += 1
        per_lane += _PER_PLANE * (len(outputs) + len(inputs))
        if name in _MORE:
            per_lane += _MORE[name] + _PER_MOVED_WORD * (len(outputs) or len(inputs))
        elif name in _PER_PRODUCT:
            per_lane += _PER_PRODUCT[name] * prod(numbers[2:5]) / wave_size
    return count * _PER_INSTRUCTION, per_lane
