"""Whether LLVM waits for a copy into LDS before the same wave next touches LDS.

From SIInsertWaitcnts.cpp: an access with no alias information waits for every copy that the compiler knows of. One
that has some waits only for copies that have an alias scope, and that it may alias. AMDGPULowerModuleLDSPass.cpp gives
each static array a scope if there are several, and follows a pointer only through `getelementptr`.
"""

from dataclasses import dataclass
from functools import lru_cache

from irguard.emulator.memory.storage import LdsLayout
from irguard.ir import types
from irguard.kernel.operations import AddressOf, Compute, MemoryOperation, Operation
from irguard.kernel.registry import INLINE_ASM


@dataclass(frozen=True)
class _Aliases:
    array: str | None
    scopes: frozenset[str]
    excluded: frozenset[str]

    def excludes(self, other: "_Aliases") -> bool:
        are_different = self.array and other.array and self.array != other.array
        return bool(are_different or (other.scopes and other.scopes <= self.excluded))


@lru_cache(maxsize=1 << 16)
def waits_for(access: MemoryOperation, copy: MemoryOperation, layout: LdsLayout) -> bool:
    if access.site.name == INLINE_ASM:
        return False
    mine, its = _aliases(access, layout), _aliases(copy, layout)
    if not (mine.array or mine.scopes or mine.excluded):
        return True
    return bool(its.array or its.scopes) and not mine.excludes(its) and not its.excludes(mine)


def _aliases(operation: MemoryOperation, layout: LdsLayout) -> _Aliases:
    scopes, excluded = (frozenset(operation.site.attached(name)) for name in ("alias.scope", "noalias"))
    return _Aliases(_array(operation) if layout.static_arrays > 1 else None, scopes, excluded)


def _array(operation: MemoryOperation) -> str | None:
    step: Operation | None = operation.inputs[0].definition
    while isinstance(step, Compute):
        source = step.inputs[0].definition if step.inputs else None
        if step.site.name == "inttoptr" and source and source.site.name == "ptrtoint":
            step = source.inputs[0].definition  # the optimiser cancels these
        elif (
            step.site.name in ("getelementptr", "addrspacecast") or step.site.instruction is operation.site.instruction
        ):
            step = source
        else:
            return None
    return step.variable.name if isinstance(step, AddressOf) and types.store_size(step.variable.type) else None
