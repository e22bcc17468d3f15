"""`barrier-divergence`: a barrier that only some of a wave's lanes reach.

The hardware counts the wave as arrived all the same, so the other lanes' work is on the wrong side of the barrier.
"""

import numpy as np

from irguard.kernel.arrays import Array
from irguard.model import Kind
from irguard.sanitizers.base import Sanitizer


class BarrierDivergence(Sanitizer):
    def signal(self, barrier: int, waves: Array) -> None:
        if barrier < 0:  # any lane may arrive at an `mbarrier` by itself
            self.arrive(waves)

    def arrive(self, waves: Array) -> None:
        context = self.context
        absent = waves & self.batch.live & ~context.active
        if absent.any():
            group, wave, lane = context.first(absent)
            count = np.broadcast_to(absent[..., 0], context.shape)[group, wave].sum()
            fact = f"{count} of its lanes, such as lane {lane}, took another branch"
            message = f"barrier that only part of a wave reaches\n{context.describe(group, wave)}: {fact}"
            site = context.operation.site
            self.report.add(Kind.BARRIER_DIVERGENCE, site, context.count(absent), lambda: (message, None))
