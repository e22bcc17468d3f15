"""Says now and then how far a long launch has got. It reads the clock, so nothing else may depend on it."""

import os
import time
from collections.abc import Callable
from functools import partial
from math import prod

from irguard.emulator.cost_model import Meter
from irguard.emulator.execution.batch import Batch
from irguard.model import Launch

SECONDS_BETWEEN_LINES = 10.0


class LaunchProgress:
    """Make one as a launch starts."""

    def __init__(self, say: Callable[[str], object] = lambda line: None) -> None:
        self._say = say
        self._started = self._last = time.monotonic()
        self._pid = os.getpid()

    def watch(self, stage: str, meter: Meter | None, batch: Batch) -> None:
        launch, (x, y, z) = batch.context.launch, batch.context.group_ids[0].tolist()
        batch.on_progress = partial(self.report, stage, meter, launch, x + launch.grid[0] * (y + launch.grid[1] * z))

    def report(self, stage: str, meter: Meter | None, launch: Launch, group: int, unmetered: float = 0) -> None:
        now = time.monotonic()
        if now - self._last >= SECONDS_BETWEEN_LINES and os.getpid() == self._pid:
            self._last = now
            place = f"{stage} workgroup {1 + group:,} of {prod(launch.grid):,}"
            spent = f"; {(meter.spent + unmetered) / meter.allowance:.0%} of its allowance is spent" if meter else ""
            self._say(f"`{launch.kernel}` has run for {now - self._started:.0f} s: {place}{spent}")
