"""For each cell of some memory: the latest copy that touches it, and how many are in flight."""

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.kernel.arrays import Array
from irguard.sanitizers.races.stamps import AccessMode, CellTables, stamp, to_rows

IN_FLIGHT = 1 << 62
"""Added to a copy's stamp until it lands."""
LATEST, COUNT = "latest", "count"


def note(tables: CellTables, copy: Access, waves: Array, time: int, change: int) -> None:
    """`change` is 1 if the copy is issued at this time, and -1 if it lands."""
    cells = tables.cells(copy, waves)
    tables[COUNT][cells] = pending = np.maximum(tables[COUNT].take(cells) + change, 0)
    tables[LATEST][cells] = stamp(time, to_rows(copy, waves, waves), AccessMode.COPY) + (pending > 0) * IN_FLIGHT
