"""Other orders in which workgroups may start."""

from collections.abc import Iterable, Iterator
from math import prod

import numpy as np

from irguard.emulator.execution.grid import REVERSED
from irguard.explore.trials import Variation
from irguard.kernel.decoded import Kernel, load_kernel
from irguard.kernel.operations import PLAIN, Atomic, MemoryOperation
from irguard.model import Call, Target

_SHUFFLES = 2
_ADVICE = (
    "it passes when workgroups start, and take their atomics, in the order of their ids; no card promises that\n"
    "if a workgroup takes a ticket from a counter, let the ticket alone choose its work"
)


def may_depend_on_order(calls: Iterable[Call], target: Target) -> bool:
    """Only atomics and flags can. The race detector has judged all plain accesses, in every order at once."""
    launches = (launch for call in calls for launch in call.launches if prod(launch.grid) > 1)
    return any(_can_tell_order(load_kernel(it.program.annotated_ir, it.kernel, target)) for it in launches)


def start_orders(seed: int) -> Iterator[Variation]:
    yield Variation("workgroups starting in reverse", start_order=REVERSED, advice=_ADVICE)
    for number in range(1, _SHUFFLES + 1):
        order = abs(seed) * _SHUFFLES + number
        yield Variation(f"workgroups starting in shuffled order {order}", start_order=order, advice=_ADVICE)


def _can_tell_order(kernel: Kernel) -> bool:
    def only_accumulates(operation: MemoryOperation) -> bool:
        commutes = isinstance(operation, Atomic) and isinstance(operation.function, np.ufunc)
        return commutes and operation.result not in kernel.used

    shared = (op for op in kernel.operations(MemoryOperation) if op.sync != PLAIN and not op.is_in_lds)
    return not all(map(only_accumulates, shared))
