"""Pairs the wrapper calls of an old test with those of a new one that have the same inputs."""

import re
from collections.abc import Mapping, Sequence

from irguard.model.seen import CallInputs

Calls = Sequence[CallInputs | None]
_ITEMS = re.compile(r"\[\d+\]")


def matched(old: Calls, new: Calls) -> dict[int, int]:
    """The old call's index for each new call that has one. The test may have added, removed and reordered calls."""
    found: dict[int, int] = {}
    old_names = {was.names for was in old if was}
    new_names = {now.names for now in new if now}
    for index, now in enumerate(new):
        taken = set(found.values())
        candidates = {place: was for place, was in enumerate(old) if was and place not in taken}
        for place, was in candidates.items():
            if now is None or other_input(was, now) or not _follow_the_same(was, now, found):
                continue
            # A wrapper may be renamed, or launch other kernels. But one that both sides call is no other's successor.
            is_successor = was.names not in new_names and now.names not in old_names and was.names & now.names
            if was.names == now.names or is_successor:
                found[index] = place
                break
    return found


def other_input(old: CallInputs, new: CallInputs) -> str:
    """The first input that differs, if any. A scalar that only one side has is a parameter that came or went."""
    for name in {**new.tensors, **old.tensors}:
        if old.tensors.get(name) != new.tensors.get(name):
            return f"{name} differs"
    sequences = {_ITEMS.sub("", name) for name in old.scalars} & {_ITEMS.sub("", name) for name in new.scalars}
    for name in sorted(old.scalars.keys() ^ new.scalars.keys()):
        # An object's fields, such as autograd's `ctx`, may gain an item with a new parameter.
        if (sequence := _ITEMS.sub("", name)) in sequences and "." not in sequence:
            return f"{sequence} has another length"
    renamed = zip(_only_in(old.scalars, new.scalars), _only_in(new.scalars, old.scalars), strict=False)
    for was, now in [*((name, name) for name in new.scalars if name in old.scalars), *renamed]:
        if old.scalars[was] != new.scalars[now]:
            return f"{now} was {old.scalars[was]}, and is {new.scalars[now]}"
    return ""


def added_scalar(old: CallInputs, new: CallInputs) -> str:
    """Such as "`scale` = 2", which may be why their results differ."""
    added = _only_in(new.scalars, old.scalars)[len(_only_in(old.scalars, new.scalars)) :]
    return f"{added[0]} = {new.scalars[added[0]]}" if added else ""


def why_unmatched(old: Calls, new: Calls, found: Mapping[int, int]) -> str:
    """Of the first call that has no partner. Empty if all have."""
    olds = [place for place in range(len(old)) if place not in found.values()]
    news = [index for index in range(len(new)) if index not in found]
    if not news:
        return f"no longer makes call {olds[0] + 1}" if olds else ""
    if not olds:
        return f"makes call {news[0] + 1} only now"
    was, now = old[olds[0]], new[news[0]]
    if was is None or now is None:
        return "replays a graph, whose inputs are not known"
    cause = other_input(was, now) or ("it follows such a call" if was.names == now.names else "it is of other code")
    return f"has other inputs than it had in call {news[0] + 1}: {cause}"


def _only_in(scalars: Mapping[str, str], others: Mapping[str, str]) -> list[str]:
    return [name for name, value in scalars.items() if name not in others and value != "None"]


def _follow_the_same(old: CallInputs, new: CallInputs, found: Mapping[int, int]) -> bool:
    if not (new.follows <= found.keys() and old.follows <= set(found.values())):
        return False
    return not (old.follows and new.follows) or any(found[index] in old.follows for index in new.follows)
