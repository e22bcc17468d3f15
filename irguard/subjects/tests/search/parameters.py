"""The sizes among a test's values, and the parameter sets that are worth starting from."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from irguard.explore.calls import nested
from irguard.explore.sizes import Point
from irguard.model.grouping import group_by_key

_LENGTH = ".length"
_REDUCTIONS = ((1 << 11, 16), (1 << 14, 48), (1 << 15, 96), (1 << 17, 96), (1 << 21, 128), (1 << 25, 512))
"""The most elements, and the least that halving a long dimension may leave. Then small counts are halved, down to 2."""
_LARGEST_COUNT = 16
USUAL_VOLUME = 1 << 18


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    return getattr(getattr(item, "callspec", None), "params", {})


def by_function(items: Iterable[pytest.Item]) -> list[list[pytest.Item]]:
    """Those that are meant to pass. Sets that need other module or class fixtures cannot share one search."""

    def function_of(item: pytest.Item) -> object:
        spec = getattr(item, "callspec", None)
        wider = (
            [(name, spec.indices[name]) for name, it in spec._arg2scope.items() if it.value != "function"]
            if spec
            else []
        )
        return item.parent, getattr(item, "originalname", None), *wider

    def is_meant_to_pass(item: pytest.Item) -> bool:
        with contextlib.suppress(Exception, pytest.fail.Exception):  # pytest reports a mark that cannot be evaluated
            return (
                isinstance(item, pytest.Function) and not evaluate_skip_marks(item) and not evaluate_xfail_marks(item)
            )
        return False

    return [*group_by_key((function_of(item), item) for item in items if is_meant_to_pass(item)).values()]


def sizes_in(value: Any, name: str) -> dict[str, int]:
    """Each positive integer. A list of offsets, such as `[0, 15, 100]`, has a length for each step."""
    if _is_offsets(value):
        return {f"{name}{_LENGTH}[{place}]": high - low for place, (low, high) in enumerate(itertools.pairwise(value))}
    return {path: each for path, each in nested.inside(value, name).items() if type(each) is int and each > 0}


def sizes_of(item: pytest.Item) -> dict[str, int]:
    return {path: it for name, value in parameters_of(item).items() for path, it in sizes_in(value, name).items()}


def flags_of(item: pytest.Item) -> dict[str, bool]:
    return {name: value for name, value in parameters_of(item).items() if type(value) is bool}


def is_a_length(size: str) -> bool:
    return _LENGTH in size


def resized(value: Any, name: str, sizes: Point) -> Any:
    if _is_offsets(value):
        lengths = (sizes.get(path, length) for path, length in sizes_in(value, name).items())
        return type(value)(itertools.accumulate(lengths, initial=0))
    return nested.changed(value, name, lambda path, it: type(it)(sizes[path]) if path in sizes else it)


def _is_offsets(value: Any) -> bool:
    are_integers = type(value) in (list, tuple) and len(value) > 1 and all(type(each) is int for each in value)
    # `(0, 4)` is more likely the shape of an empty tensor.
    return are_integers and value[0] == 0 and [*value] == sorted(value) and (type(value) is list or len(value) > 3)


def volume(sizes: Point) -> int:
    """About as many elements as the test's tensors have."""
    lengths = sum(value for name, value in sizes.items() if is_a_length(name))
    return max(lengths, 1) * math.prod(max(value, 1) for name, value in sizes.items() if not is_a_length(name))


def reductions(sizes: Point) -> list[Point]:
    """Smaller sizes, from the smallest to those given. Halving keeps equal sizes equal, and most multiples."""
    found = []
    for most, floor in _REDUCTIONS:
        smaller = dict(sizes)
        while volume(smaller) > most and max(smaller.values()) >= 2 * floor:
            top = max(smaller.values())
            smaller = {name: value // 2 if value == top else value for name, value in smaller.items()}
        while volume(smaller) > most and (
            counts := [name for name, it in smaller.items() if 4 <= it <= _LARGEST_COUNT]
        ):
            smaller |= {name: smaller[name] // 2 for name in counts}
        found.append(smaller)
    return list({tuple(each.items()): each for each in (*found, dict(sizes))}.values())


def by_new_options(items: Sequence[pytest.Item]) -> Iterator[tuple[pytest.Item, bool]]:
    """The cheapest first, then each that has the most options which none before it has. False once none is new."""
    options = {item: _options(parameters_of(item)) for item in sorted(items, key=lambda it: volume(sizes_of(it)))}
    seen: set[object] = set()
    while options:
        item = max(options, key=lambda each: len(options[each] - seen)) if seen else next(iter(options))
        is_new = not seen or bool(options[item] - seen)
        seen |= {None, *options.pop(item)}
        yield item, is_new


def _options(parameters: Mapping[str, Any]) -> set[object]:
    """All that is no size. Of a float, only whether it is zero tends to choose other code."""

    def option(value: Any) -> object:
        if type(value) in (int, float):
            return min(value, 1) if type(value) is int else bool(value)
        return value if isinstance(value, str | bool | None) else id(value)

    values = (
        pair
        for name, value in parameters.items()
        if not _is_offsets(value)
        for pair in nested.inside(value, name).items()
    )
    return {(path, option(value)) for path, value in values}


def totals_in(sizes: Point) -> dict[str, list[str]]:
    """Each size that is the sum of a list's, as a count of tokens is of the lengths, with the names of those."""
    lists = group_by_key((name.rpartition("[")[0], name) for name in sizes if name.endswith("]"))
    sums = {sum(map(sizes.__getitem__, parts)): parts for parts in lists.values() if parts[1:] or is_a_length(parts[0])}
    return {name: sums[value] for name, value in sizes.items() if value in sums and name not in sums[value]}


def with_totals(changed: Point, before: Point) -> Point:
    """A total follows its parts."""
    now = {**before, **changed}
    totals = {name: sum(map(now.__getitem__, parts)) for name, parts in totals_in(before).items()}
    return {**changed, **{name: total for name, total in totals.items() if total != now[name]}}
