"""One run's clock, which ticks for each event, and its numbering of waves."""

from bisect import bisect_right
from dataclasses import dataclass, field

from irguard.kernel.context import Context
from irguard.kernel.operations import Site
from irguard.sanitizers.races.stamps import time_of, wave_of
from irguard.sanitizers.races.vector_clocks import Inbox


@dataclass
class Timeline:
    is_concurrent: bool
    """Whether it has several streams."""
    sites: list[Site | None] = field(default_factory=lambda: [None])
    """What happened at each time."""
    first_waves: list[int] = field(default_factory=lambda: [0])
    contexts: list[Context] = field(default_factory=list)
    starts: dict[tuple[int, int], int] = field(default_factory=dict)
    """When each launch began, by stream and dispatch id."""
    inherited: dict[tuple[int, int], Inbox] = field(default_factory=dict)
    """The messages that each launch's waves received, which the next launch in its stream starts with."""
    returned: set[int] = field(default_factory=set)
    """The times of the atomics whose old value is used."""

    def tick(self, site: Site | None = None) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    @property
    def now(self) -> int:
        return len(self.sites) - 1

    def add_batch(self, context: Context) -> int:
        """Number the batch's waves, and return the number of the first."""
        self.contexts.append(context)
        self.first_waves.append(self.first_waves[-1] + context.shape[0] * context.shape[1])
        return self.first_waves[-2]

    def find(self, wave: int) -> tuple[Context, int]:
        place = bisect_right(self.first_waves, wave) - 1
        return self.contexts[place], wave - self.first_waves[place]

    def describe(self, stamp: int) -> str:
        context, wave = self.find(wave_of(stamp))
        launch = f" of `{context.launch.kernel}` on stream {context.launch.stream:#x}" if self.is_concurrent else ""
        return context.describe(*divmod(wave, context.shape[1])) + launch

    def site(self, stamp: int) -> Site:
        site = self.sites[time_of(stamp)]
        assert site is not None
        return site
