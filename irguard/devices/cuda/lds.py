"""A kernel's LDS variables, laid out in NVIDIA's dynamic shared memory."""

from collections.abc import Iterable
from dataclasses import dataclass

from irguard.ir import Variable, types


@dataclass(frozen=True)
class SharedLayout:
    offsets: dict[str, int]
    static_bytes: int
    """Where the launch's dynamic LDS starts."""

    @classmethod
    def of(cls, variables: Iterable[Variable]) -> "SharedLayout":
        ordered = sorted(variables, key=lambda variable: -variable.align)
        dynamic = [variable for variable in ordered if not types.allocation_size(variable.type)]
        offsets, end = {}, 0
        for variable in ordered:
            if variable not in dynamic:
                offsets[variable.name] = types.round_up(end, max(variable.align, 16))
                end = offsets[variable.name] + types.allocation_size(variable.type)
        end = types.round_up(end, max([16, *(variable.align for variable in dynamic)]))
        return cls(offsets | {variable.name: end for variable in dynamic}, end)

    def address(self, name: str) -> str:
        return f"getelementptr (i8, ptr addrspace(3) @irguard_lds, i32 {self.offsets[name]})"
