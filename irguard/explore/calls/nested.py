"""The values inside tuples, lists and dicts, each with a path such as `shape[1]`."""

from collections.abc import Callable
from typing import Any


def changed(value: Any, path: str, change: Callable[[str, Any], Any]) -> Any:
    """A copy with what `change` gives for each value. A container in which nothing changes is kept."""
    if isinstance(value, dict):
        members = {key: changed(it, f"{path}[{key!r}]", change) for key, it in value.items()}
        return value if all(members[key] is it for key, it in value.items()) else type(value)(members)
    if isinstance(value, tuple | list):
        items = [changed(it, f"{path}[{place}]", change) for place, it in enumerate(value)]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return change(path, value)


def inside(value: Any, path: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    changed(value, path, found.setdefault)
    return found
