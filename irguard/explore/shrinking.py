"""From sizes that fail to the smallest that do."""

import contextlib
from collections.abc import Callable, Collection, Mapping

from irguard import forks
from irguard.authoring.sizes import Size, spelled
from irguard.explore.search import Search
from irguard.explore.sizes import Point, last_where
from irguard.explore.tried import Depth, Tried
from irguard.model import Kind


def shrink(
    search: Search,
    point: Point,
    sizes: Mapping[str, Size],
    at: Callable[[Point], Tried],
    kind: Kind,
    likely: Collection[int] = (),
) -> tuple[Point, str]:
    """The smallest sizes with a finding of this kind, and a sentence that says so. `likely` values are tried first."""

    def fails(candidate: Point) -> bool:
        if not search.can_shrink:
            raise forks.TimedOut
        tried = at(candidate)
        if tried.depth is Depth.SKIPPED and all(each.kind is Kind.UNVALIDATED for each in tried.findings):
            raise forks.TimedOut
        if is_failing := any(finding.kind is kind for finding in tried.findings):
            failing.append(candidate)
        else:
            below.append(tried)
        return is_failing

    def bisect(name: str, others: Point) -> None:
        low, high = sizes[name].first, others[name]
        while between := sorted(value for value in likely if low < value < high and value in sizes[name]):
            middle = between[len(between) // 2]
            low, high = (low, middle) if fails({**others, name: middle}) else (middle, high)
        last_where(lambda each: not fails({**others, name: each}), low, high, sizes[name].multiple_of)

    failing, below = [point], list[Tried]()
    with contextlib.suppress(forks.TimedOut):
        for name in point:
            if rest := {other: value for other, value in failing[-1].items() if other != name}:
                fails(rest)
        for name, value in failing[-1].items():
            if value > sizes[name].first and not fails({**failing[-1], name: sizes[name].first}):
                bisect(name, failing[-1])
        if below and below[-1].depth is Depth.PARTLY:
            return failing[-1], f"found at {spelled(failing[-1])}; the size below it was not run to its end"
        verb = "wraps" if kind is Kind.OFFSET_OVERFLOW else "fails"
        return failing[-1], f"first {verb} at {spelled(failing[-1])}"
    return failing[-1], f"found at {spelled(failing[-1])}; the search for a smaller size did not finish"
