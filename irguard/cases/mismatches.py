"""Counts the elements that are wrong in one way, and remembers where they are."""

import math
from dataclasses import dataclass, field

import torch

_SHOWN_RANGES = 6
_KEPT_ROWS = 4096


@dataclass
class Tally:
    shape: tuple[int, ...]
    count: int = 0
    rows: set[int] = field(default_factory=set)
    worst: str = ""
    _worst_error: float = -1.0

    def add(
        self,
        bad: torch.Tensor,
        got: torch.Tensor,
        want: torch.Tensor,
        start: int,
        shape: tuple[int, ...],
        origin: tuple[int, ...],
    ) -> None:
        """The tensors are a flat piece, from `start`, of a block of `shape` that lies at `origin` in the whole."""
        places = bad.nonzero().view(-1)
        if not len(places):
            return
        self.count += len(places)
        if shape and len(self.rows) < _KEPT_ROWS:
            rows = ((places + start) // math.prod(shape[1:])).unique()[:_KEPT_ROWS]
            self.rows.update((rows + origin[0]).tolist())
        errors = (got.double()[places] - want.double()[places]).abs().nan_to_num(nan=math.inf, posinf=math.inf)
        worst = int(errors.argmax())
        if float(errors[worst]) > self._worst_error:
            self._worst_error = float(errors[worst])
            place = int(places[worst])
            index = [low + (start + place) // math.prod(shape[i + 1 :]) % shape[i] for i, low in enumerate(origin)]
            self.worst = f"{index} is {got[place].item():.6g}, expected {want[place].item():.6g}"

    def where(self, unit: str) -> str:
        """Such as `in rows 0-3, 7`."""
        ranges: list[list[int]] = []
        for row in sorted(self.rows):
            if ranges and ranges[-1][1] == row - 1:
                ranges[-1][1] = row
            else:
                ranges.append([row, row])
        shown = [str(low) if low == high else f"{low}-{high}" for low, high in ranges[:_SHOWN_RANGES]]
        more = ", ..." if len(ranges) > _SHOWN_RANGES or len(self.rows) >= _KEPT_ROWS else ""
        unit = "element" if len(self.shape) == 1 else unit
        return f"in {unit}{'s' if len(self.rows) > 1 else ''} {', '.join(shown)}{more}" if shown else "the scalar"
