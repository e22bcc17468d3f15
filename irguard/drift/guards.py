"""Finds what keeps each of a function's loads and stores within bounds: comparisons, and integer `min` and `max`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from irguard.drift.listing import VALUE, Listing
from irguard.model.grouping import group_by_key

T = TypeVar("T")
ORDER_COMPARISON = re.compile(r"= icmp (?:samesign )?([su][lg][te]) ")
_CLAMP = re.compile(r"@llvm\.[su](?:min|max)\.")
_THREAD_ID = re.compile(r"workitem\.id|mbcnt|sreg\.(?:tid|laneid)")
_WORKGROUP_ID = re.compile(r"(?:workgroup\.id|ctaid)\.[xyz]")
_ACCESS = re.compile(
    r"^(?:(load|store|atomic)|cmpxchg|@llvm\.(?:masked|amdgcn)\.\S*?\b(load|store|atomic|read\b))"
    r"|\b(ld|st|atom|red|cp\.async|ldmatrix|stmatrix)\."
)
_DIVISIONS = ("sdiv", "udiv", "srem", "urem")
_STORES = ("store", "st", "stmatrix")
_LOADS = ("load", "read", "ld", "cp.async", "ldmatrix")
_ON_CONDITIONS = ("and", "or", "xor", "select", "insertelement", "extractelement", "shufflevector", "freeze")


class Guard(NamedTuple):
    """Equal for the copies of one check, however the loop around it is unrolled."""

    is_clamp: bool
    inputs: frozenset[int | str]
    """The lines of the parameters, and the workgroup ids, that it is computed from. Thread ids are left out.

    With none of those it has `constant`, unless it may only pick the threads that have work, as a compiler's does.
    """
    number: int = 0
    """Among the checks of one access's lanes that are otherwise equal, such as those of a row and of a column."""

    @property
    def is_against_a_constant(self) -> bool:
        return not self.is_clamp and all(isinstance(each, str) and each != "memory" for each in self.inputs)


@dataclass(frozen=True)
class GuardedAccess:
    line: int
    what: str
    """`load`, `store` or `atomic`; or `division`, whose divisor stands for the address."""
    is_lds: bool
    pointers: frozenset[int]
    """The lines of the parameters that its address comes from."""
    differs_by_lane: bool
    guards: dict[int, Guard]
    """By their lines."""


def kind_of_access(listing: Listing, line: int) -> str:
    """`load`, `store`, `atomic`, or nothing."""
    operation = listing.operations[line]
    match = _ACCESS.search(listing.lines[line] if operation == " asm" else operation)
    if match is None or listing.lines[line].startswith("declare"):
        return ""
    word = match[match.lastindex or 0]
    return "store" if word in _STORES else "load" if word in _LOADS else "atomic"


def touches_lds(text: str) -> bool:
    return "addrspace(3)" in text or ".shared" in text


def accesses(listing: Listing) -> list[GuardedAccess]:
    kinds = [kind_of_access(listing, line) for line in range(len(listing))]
    flow = _Flow(listing, kinds)
    found, branches = [], flow.branch_conditions()
    for line, kind in enumerate(kinds):
        if kind and "addrspace(5)" not in listing.lines[line]:
            address = list(_address_of(listing, line))
            own = frozenset[int]().union(*(flow.bounds[it] | flow.conditions[it] for it in address))
            pointers = frozenset[int]().union(*(flow.pointers[it] for it in address))
            varying = {each for it in address for each in flow.inputs[it] if isinstance(each, str)}
            # A branch may lie round an access without bounding it, and LLVM may move the access out of that.
            related = (check for check in own | branches[line] if flow.inputs[check] & varying)
            guards = {check: guard for check in related if (guard := flow.guard(check))}
            of_lanes = ((it, check) for check, it in guards.items() if check in own and "thread" in flow.inputs[check])
            for guard, equal in group_by_key(of_lanes).items():
                if not guard.is_clamp:
                    guards |= {check: guard._replace(number=number) for number, check in enumerate(equal)}
            by_lane = "thread" in varying
            found.append(
                GuardedAccess(line, kind, touches_lds(listing.lines[line]) and not pointers, pointers, by_lane, guards)
            )
        elif listing.operations[line] in _DIVISIONS and listing.templates[line].endswith(VALUE):
            checks = flow.bounds[listing.operands[line][-1]]
            guards = {it: Guard(True, flow.inputs[it]) for it in checks if _CLAMP.search(listing.operations[it])}
            found.append(GuardedAccess(line, "division", False, frozenset(), False, guards))
    return found


def _address_of(listing: Listing, line: int) -> Iterator[int]:
    """The operands that say where, or whether, it accesses memory, and not what it stores."""
    pieces = re.sub(r"addrspace\(\d+\)", "", listing.templates[line]).split(VALUE)
    is_buffer, is_after_pointer = ".buffer." in listing.operations[line], False
    for before, operand in zip(pieces, listing.operands[line], strict=False):
        type = re.split(r"[,(]", before)[-1]
        is_pointer = re.search(r"\bptr\b", type) is not None
        is_after_pointer |= re.search(r"[ (]ptr ", before) is not None
        if operand != line and (is_pointer or re.search(r"\bi1\b", type) or (is_buffer and is_after_pointer)):
            yield operand


def _picks_threads(comparison: str) -> bool:
    """Whether it parts them at a power of two."""
    found = re.search(r" [su]([lg]t) .*, (\d+)\b", comparison)
    return found is not None and (int(found[2]) + (found[1] == "gt")).bit_count() == 1


class _Flow:
    """What each line's value is computed from."""

    def __init__(self, listing: Listing, kinds: list[str]) -> None:
        self._listing, self._kinds = listing, kinds
        self.inputs = self._solve(self._inputs)
        """Parameters, `thread`, workgroup ids, and `memory`."""
        self.pointers = self._solve(self._pointers)
        self.conditions = self._solve(self._conditions)
        """For a condition, the comparisons that it is made of."""
        self.bounds = self._solve(self._bounds)
        """For a number or an address, the clamps and comparisons that limit it."""

    def guard(self, line: int) -> Guard | None:
        """None for a check that is the same for the whole launch, or only asks whether a loop runs at all."""
        inputs, is_clamp = self.inputs[line], _CLAMP.search(self._listing.operations[line]) is not None
        if all(isinstance(each, int) for each in inputs):
            return None
        # If both sides move with the workgroup, they are the ends of its loop, and neither is a tensor's bound.
        sides = [self.inputs[operand] for operand in self._listing.operands[line][1:]]
        is_range = len(sides) == 2 and any(isinstance(each, str) for each in sides[0] & sides[1])
        if is_range and not is_clamp and inputs.isdisjoint(("thread", "memory")):
            return None
        if inputs == {"thread"} and not is_clamp and not _picks_threads(self._listing.lines[line]):
            return Guard(is_clamp, frozenset(["constant"]))
        return Guard(is_clamp, inputs - {"thread"})

    def branch_conditions(self) -> list[frozenset[int]]:
        """For each line, the comparisons that have gone the same way on every path to it."""
        listing, block, blocks = self._listing, -1, []
        edges: list[tuple[int, int, frozenset[tuple[int, int]]]] = []
        for line, template in enumerate(listing.templates):
            block = line if template == f"{VALUE}:" else block
            blocks.append(block)
            operands = listing.operands[line]
            targets = [it for it in operands if listing.templates[it] == f"{VALUE}:"]
            if listing.operations[line] != "phi" and line != block:
                checks = [check for it in operands for check in self.conditions[it] | self.bounds[it]]
                edges += [(block, to, frozenset((it, way) for it in checks)) for way, to in enumerate(targets)]
        known: dict[int, frozenset[tuple[int, int]]] = {next((it for it in blocks if it >= 0), -1): frozenset()}
        has_changed = True
        while has_changed:
            has_changed = False
            for start, end, facts in edges:
                if start in known:
                    arriving = known[start] | facts
                    if (common := known.get(end, arriving) & arriving) != known.get(end):
                        known[end], has_changed = common, True
        checks_at = {block: frozenset(check for check, _ in facts) for block, facts in known.items()}
        return [checks_at.get(block, frozenset()) for block in blocks]

    def _solve(self, rule: Callable[[int, list[frozenset[T]]], frozenset[T]]) -> list[frozenset[T]]:
        values: list[frozenset[T]] = [frozenset()] * len(self._listing)
        waiting = set(range(len(values)))
        while waiting:
            for line in sorted(waiting):
                waiting.discard(line)
                if (value := rule(line, values)) != values[line]:
                    values[line] = value
                    waiting.update(user for user, _ in self._listing.uses[line])
        return values

    def _of_operands(self, line: int, values: list[frozenset[T]]) -> frozenset[T]:
        return frozenset[T]().union(*(values[it] for it in self._listing.operands[line] if it != line))

    def _inputs(self, line: int, values: list[frozenset[int | str]]) -> frozenset[int | str]:
        operation = self._listing.operations[line]
        if line in self._listing.parameters:
            return frozenset([line])
        if self._kinds[line]:
            return frozenset(["memory"])
        if _THREAD_ID.search(operation):
            return frozenset(["thread"])
        if match := _WORKGROUP_ID.search(operation):
            return frozenset([match[0]])
        return self._of_operands(line, values)

    def _pointers(self, line: int, values: list[frozenset[int]]) -> frozenset[int]:
        if line in self._listing.parameters:
            return frozenset([line] if re.search(r"\bptr\b", self._listing.lines[line]) else [])
        return frozenset() if self._kinds[line] else self._of_operands(line, values)

    def _conditions(self, line: int, values: list[frozenset[int]]) -> frozenset[int]:
        operation, text = self._listing.operations[line], self._listing.lines[line]
        if ORDER_COMPARISON.search(text):
            return frozenset([line])
        is_number = operation == "select" and not re.search(r", (?:<\d+ x )?i1\b", text)
        return self._of_operands(line, values) if operation in _ON_CONDITIONS and not is_number else frozenset()

    def _bounds(self, line: int, values: list[frozenset[int]]) -> frozenset[int]:
        listing = self._listing
        if self._kinds[line]:
            return frozenset()
        found = self._of_operands(line, values)
        if _CLAMP.search(listing.operations[line]):
            return found | {line}
        if listing.operations[line] == "select" and listing.operands[line][1:]:
            _, condition, *arms = listing.operands[line]
            checks = self.conditions[condition]
            # Other selects only compute, as those do that round a division down.
            if not arms[1:] or any(arm in listing.operands[check] for check in checks for arm in arms):
                return found | checks
        return found
