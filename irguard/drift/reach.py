"""Compares the reach of each tensor with what a golden recorded."""

from collections.abc import Iterator, Mapping

from irguard.model.grouping import group_by_key
from irguard.model.reach import Reach, by_urgency, numbered_parameter


def changed_reach(old: Mapping[str, Reach], new: Mapping[str, Reach]) -> Iterator[tuple[str, Reach, Reach]]:
    """Each tensor's new name, and its reach before and now. Those that a real shape exceeds first lead."""
    befores = _befores(old, new)
    for name in by_urgency(new):
        now, choices = new[name], sorted(befores.get(name, ()), key=lambda reach: reach.width)
        if choices and now.width < choices[0].width:
            yield name, choices[0], now
        elif choices and now.is_known and choices[-1].bytes and now.width > choices[-1].width:
            yield name, choices[-1], now


def _befores(old: Mapping[str, Reach], new: Mapping[str, Reach]) -> dict[str, list[Reach]]:
    """What each tensor's reach may have been. A parameter that came or went renumbers a kernel's later ones."""
    befores = {name: [old[name]] for name in new if name in old}
    olds = _by_kernel(old)
    for kernel, names in _by_kernel(new).items():
        was = olds.get(kernel, [])
        added, removed = max(len(names) - len(was), 0), max(len(was) - len(names), 0)
        for place, name in enumerate(names):
            befores[name] = [old[each] for each in was[max(place - added, 0) : place + removed + 1]]
    return befores


def _by_kernel(reaches: Mapping[str, Reach]) -> dict[str, list[str]]:
    numbered = sorted((parameter, name) for name in reaches if (parameter := numbered_parameter(name)))
    return group_by_key((kernel, name) for (kernel, _), name in numbered)
