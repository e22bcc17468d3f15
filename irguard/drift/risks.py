"""Edits that are known to cause bugs which a test at small sizes passes. Each is said in words, with its line."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from irguard.drift.difference import Difference, EditedLine
from irguard.drift.guards import kind_of_access, touches_lds
from irguard.drift.listing import Listing, option_values
from irguard.drift.lost_guards import in_guards
from irguard.drift.model import Risk, SourceLine
from irguard.model.launch_log import LaunchSize

_ORDERINGS = {"": 0, "unordered": 1, "monotonic": 2, "acquire": 3, "release": 3, "acq_rel": 4, "seq_cst": 5}
_SCOPES = ("singlethread", "wavefront", "workgroup", "cluster", "agent", "system")
_FAST = ("nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc")
_FLAGS = re.compile(
    rf"(?:f(?:add|sub|mul|div|rem|neg|cmp|ptrunc|pext)|call|select|phi)((?: (?:fast|{'|'.join(_FAST)}))+) "
)
_UNSAFE_ATTRIBUTE = re.compile(r'"((?:unsafe-fp|no-[\w-]+-fp|approx-func-fp)-math|amdgpu-unsafe-fp-atomics)"="true"')
_UNSAFE_TARGET_FLAG = re.compile(r"\b(?:fast|daz|finite_only|unsafe_math)\b(?=[,}])")
_UNSAFE_SWITCHES = ("enable_fp_fusion", "allow_flush_denorm")
_ACCESS_ALIGNMENT = re.compile(r"\b(load|store|atomicrmw|cmpxchg)\b.*, align (\d+)")
_PARAMETER_ALIGNMENT = re.compile(r"\b(ptr)\b.* align (\d+) ")
_WAIT = re.compile(r"llvm\.amdgcn\.(?:s\.wait|wait\.asyncmark)|\bs_wait")
_SYNCHRONISATION = {
    "barrier": re.compile(r"llvm\.amdgcn\.s\.(?:cluster\.)?barrier|\bs_barrier|llvm\.nvvm\.barrier|\bbar\.sync"),
    "fence": re.compile(r"^\s*fence |\bbuffer_(?:wbl2|inv)|\b(?:global_(?:wb|inv)|membar)\b"),
    "wait": _WAIT,
}
_FLAG_WRITE = re.compile(r"\bstore atomic\b|\batomicrmw (?:volatile )?xchg\b")
_ON_NUMBERS = ("sext", "zext", "trunc", "add")
_BLOCK_LANGUAGES = ("triton",)
"""Their compilers choose the lanes, LDS, waits and alignments, which move with any edit and say nothing about it."""
_LAUNCH_SIZES = {"grid": "grid", "block": "block", "cluster": "cluster", "dynamic_lds": "dynamic LDS size"}

Edits = Sequence[EditedLine]


def in_function(difference: Difference, sources: Sequence[SourceLine | None], frontend: str) -> Iterator[Risk]:
    """`sources` has the source of each line of the new side."""
    old, new, edits = difference.old, difference.new, difference.edited_lines(sources)
    is_by_blocks = frontend in _BLOCK_LANGUAGES
    if is_by_blocks:
        yield from _removed("barrier", _authors_barriers(old), _authors_barriers(new), edits)
    else:
        for name, pattern in _SYNCHRONISATION.items():
            yield from _removed(name, _matching(old, pattern), _matching(new, pattern), edits)
    yield from in_guards(difference, sources, ignores_lanes=is_by_blocks)
    if (flags := _flags_from_the_host(new)) and len(old) and not _flags_from_the_host(old):
        words = "a flag's value now comes from the host, so a replayed graph will use the same one each time"
        yield Risk("flag", words, sources[flags[0]] if sources else None)
    for risk in _in_lines(old, new, edits):
        if not (is_by_blocks and risk.kind in ("wait", "alignment")):
            yield risk


def _in_lines(old: Listing, new: Listing, edits: Edits) -> Iterator[Risk]:
    for was, now, source in edits:
        if was is not None and now is not None:
            yield from (Risk(kind, words, source) for kind, words in _in_a_line(old, was, new, now))
    # Rewritten code has no old line to compare with, so it is compared with the whole old function.
    flags_before = set().union(*map(_flags, old.lines))
    largest = dict(sorted(claim for line in range(len(old)) if (claim := _alignment(old, line))))
    for line, source in ((edit.new, edit.source) for edit in edits if edit.new is not None and len(old)):
        if flags := _flags(new.lines[line]) - flags_before:
            yield Risk("fast-math", _fast_math(flags), source)
        if (claim := _alignment(new, line)) and claim[1] > largest.get(claim[0], claim[1]):
            yield Risk("alignment", _aligned(claim[0], largest[claim[0]], claim[1]), source)


def in_options(old: str, new: str) -> Iterator[Risk]:
    if added := _unsafe_options(new) - _unsafe_options(old):
        yield Risk("fast-math", f"the compile options now allow inexact floats: {', '.join(sorted(added))}")


def _unsafe_options(options: str) -> set[str]:
    values = list(option_values(options))
    flags = {flag for _, value in values for flag in _UNSAFE_TARGET_FLAG.findall(str(value))}
    return flags | {name for name, value in values if name in _UNSAFE_SWITCHES and value is True}


def in_launches(old: Sequence[LaunchSize], new: Sequence[LaunchSize]) -> Iterator[Risk]:
    """`old` or `new` is empty if those launches are not known."""
    if len(old) == len(new):
        for field, size in _LAUNCH_SIZES.items():
            values = ((getattr(was, field), getattr(now, field)) for was, now in zip(old, new, strict=True))
            if moved := next((pair for pair in values if pair[0] != pair[1]), None):
                detail = " to ".join("none" if value is None else str(value) for value in moved)
                yield Risk("launch", f"a launch has another {size}", detail=detail)
    elif old and new:
        yield Risk("launch", "the number of launches changed", detail=f"{len(old)} before, {len(new)} now")


def threads_ratio(old: Sequence[LaunchSize], new: Sequence[LaunchSize]) -> float:
    before, after = (sum(math.prod((*launch.grid, *launch.block)) for launch in side) for side in (old, new))
    return after / before if before and after else 1.0


def _in_a_line(old: Listing, old_line: int, new: Listing, new_line: int) -> Iterator[tuple[str, str]]:
    before, after = old.lines[old_line], new.lines[new_line]
    if flags := _flags(after) - _flags(before):
        yield "fast-math", _fast_math(flags)
    was, now = _alignment(old, old_line), _alignment(new, new_line)
    if was and now and was[0] == now[0] and now[1] > was[1]:
        yield "alignment", _aligned(now[0], was[1], now[1])
    (old_order, old_scope), (new_order, new_scope) = _synchronisation(before), _synchronisation(after)
    if _ORDERINGS[new_order] < _ORDERINGS[old_order] or {old_order, new_order} == {"acquire", "release"}:
        yield "fence", f"a memory ordering was weakened, from {old_order} to {new_order or 'none'}"
    elif old_order and _SCOPES.index(new_scope) < _SCOPES.index(old_scope):
        yield "fence", f"a fence or atomic now covers only its {new_scope}, not the {old_scope}"
    if _WAIT.search(before) and _WAIT.search(after) and _without_names(before) != _without_names(after):
        yield "wait", "a wait has another count or counter, so it may let more operations stay in flight"


def _removed(name: str, old: set[int], new: set[int], edits: Edits) -> Iterator[Risk]:
    """Only a fall in their number counts: code that moves shows as one removed and one added."""
    if len(new) < len(old):
        sources = Counter(edit.source for edit in edits if edit.old in old and edit.new not in new)
        sources.subtract(edit.source for edit in edits if edit.new in new and edit.old not in old)
        source = max(sources, key=sources.__getitem__, default=None)
        yield Risk(name, f"a {name} is gone", source, f"{len(old)} before, {len(new)} now")


def _matching(listing: Listing, pattern: re.Pattern[str]) -> set[int]:
    return {
        index for index, line in enumerate(listing.lines) if pattern.search(line) and not line.startswith("declare")
    }


def _authors_barriers(listing: Listing) -> set[int]:
    """Those after a global store and not before an access to LDS, which is where the compiler puts its own."""
    barriers, found, waiting, is_after_store = _matching(listing, _SYNCHRONISATION["barrier"]), set(), [], False
    for line, text in enumerate(listing.lines):
        if line in barriers and is_after_store:
            waiting.append(line)
        elif kind := kind_of_access(listing, line):
            if not touches_lds(text):
                found.update(waiting)
            waiting, is_after_store = [], kind != "load" and not touches_lds(text)
    return found.union(waiting)


def _flags_from_the_host(listing: Listing) -> list[int]:
    """The atomic stores and exchanges that write a scalar argument."""

    def is_argument(line: int) -> bool:
        if line in listing.parameters:
            return not re.search(r"\bptr\b", listing.lines[line])
        inputs = listing.operands[line][1:]
        return listing.operations[line] in _ON_NUMBERS and bool(inputs) and all(map(is_argument, inputs))

    writes = sorted(_matching(listing, _FLAG_WRITE))
    return [line for line in writes if any(is_argument(it) for it in listing.operands[line] if it != line)]


def _flags(line: str) -> set[str]:
    words = match[1].split() if (match := _FLAGS.search(line)) else []
    return {*(_FAST if "fast" in words else words), *_UNSAFE_ATTRIBUTE.findall(line)}


def _fast_math(flags: set[str]) -> str:
    undefined = " and ".join(value for flag, value in (("nnan", "a NaN"), ("ninf", "an infinity")) if flag in flags)
    words = f"fast-math flags were added: {', '.join(sorted(flags))}"
    return f"{words}; {undefined} would be undefined" if undefined else words


def _alignment(listing: Listing, index: int) -> tuple[str, int] | None:
    """The access that claims an alignment, such as `an LDS load`, and the bytes."""
    line, is_parameter = listing.lines[index], index in listing.parameters
    if not (match := (_PARAMETER_ALIGNMENT if is_parameter else _ACCESS_ALIGNMENT).search(line)):
        return None
    memory = "an LDS" if "addrspace(3)" in line else "a private" if "addrspace(5)" in line else "a global"
    return f"{memory} {'pointer argument' if is_parameter else match[1]}", int(match[2])


def _aligned(access: str, before: int, after: int) -> str:
    return f"{access} now claims {after}-byte alignment, not {before}; every caller's addresses must have it"


def _synchronisation(line: str) -> tuple[str, str]:
    order = re.search(rf"\b(?:fence|atomic|atomicrmw|cmpxchg)\b.*? ({'|'.join(filter(None, _ORDERINGS))})\b", line)
    scope = re.search(rf'syncscope\("({"|".join(_SCOPES)})', line)
    return order[1] if order else "", scope[1] if scope else "system"


def _without_names(line: str) -> str:
    return re.sub(r"%[-\w.]+", "%", line)
