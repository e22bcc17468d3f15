"""The results in what a wrapper or a reference returns."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch

from irguard.authoring.case import Output

Value = torch.Tensor | Output


def results_in(returned: Any) -> list[tuple[str | None, Value]]:
    """Each tensor or number in order, with its key if it came straight from a dict. A number becomes a tensor."""
    if isinstance(returned, Mapping):
        found = [(str(key), list(_values(value))) for key, value in returned.items()]
        return [(key if len(values) == 1 else None, value) for key, values in found for value in values]
    return [(None, value) for value in _values(returned)]


def _values(returned: Any) -> Iterator[Value]:
    if isinstance(returned, torch.Tensor | Output):
        yield returned
    elif isinstance(returned, int | float) and not isinstance(returned, bool):
        yield torch.tensor(returned, dtype=torch.float32 if isinstance(returned, float) else torch.int64)
    elif isinstance(returned, tuple | list | Mapping):
        for item in returned.values() if isinstance(returned, Mapping) else returned:
            yield from _values(item)
    elif hasattr(returned, "__array__"):
        yield torch.as_tensor(returned)
    elif returned is not None:
        # A dataclass of results, say. A handle to a compiled kernel holds no tensor, and so is no result.
        names = [*getattr(returned, "__dict__", ()), *getattr(returned, "__slots__", ())]
        yield from (value for name in names if isinstance(value := getattr(returned, name, None), torch.Tensor))
