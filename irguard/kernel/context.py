"""What a running operation can read besides its inputs: the launch, the execution mask and hardware registers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NoReturn

import numpy as np

from irguard.kernel.arrays import Array
from irguard.kernel.operations import Operation
from irguard.model import Kind, Launch, LaunchError


@dataclass(eq=False)
class Context:
    """The workgroups that run together."""

    launch: Launch
    dispatch_id: int
    group_ids: Array
    """Shaped (workgroup, 3)."""
    shape: tuple[int, int, int]
    """Workgroups, waves in each, lanes in each."""
    active: Array
    """The execution mask: a bool value that may be compact, like any other."""
    operation: Operation = field(init=False)
    registers: dict[str, Array] = field(default_factory=dict)
    """Hardware registers that inline assembly names, such as `m0`."""
    issuing: Array | None = None
    """During a tensor copy or an async store, the execution mask. For the first, `active` then has whole waves, and a
    lane is a piece of the tile."""
    on_print: Callable[[str, Sequence[Array]], None] = lambda step, operands: None
    """Takes each step of a `printf`: `begin`, `string` or `numbers`, with the operands of the library's call."""

    def all_lanes(self, x: Array) -> Array:
        """`x` with its lane axis at full length."""
        return np.broadcast_to(x, (*x.shape[:2], self.shape[2], x.shape[3]))

    def describe(self, group: int, wave: int, lane: int | None = None) -> str:
        x, y, z = self.group_ids[group]
        return f"workgroup ({x}, {y}, {z}), wave {wave}" + (
            "" if lane is None or self.issuing is not None else f", lane {lane}"
        )

    def first(self, lanes: Array) -> tuple[int, int, int]:
        """The workgroup, wave and lane of the first true element."""
        group, wave, lane = np.unravel_index(int(lanes.argmax()), lanes.shape)[:3]
        return int(group), int(wave), int(lane)

    def count(self, lanes: Array) -> int:
        """How many lanes a compact mask stands for."""
        width = self.shape[2] if self.issuing is None else lanes.shape[2]
        return int(np.count_nonzero(lanes)) * prod(self.shape[:2]) * width // lanes.size

    def fail(self, kind: Kind, message: str) -> NoReturn:
        """End the launch at the current instruction."""
        raise LaunchError(self.operation.site.finding(kind, message))

    def unsupported(self, reason: str) -> NoReturn:
        raise self.operation.site.unsupported(reason)
