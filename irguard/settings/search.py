"""What steers one search: the project's settings, and the command line's."""

from dataclasses import dataclass

from irguard.model import Target
from irguard.settings.schema import Settings
from irguard.settings.waivers import SEARCH, Waiver

DEFAULT_SECONDS = 30


@dataclass(frozen=True)
class SearchSettings:
    seconds: float
    seed: int
    waivers: tuple[Waiver, ...]
    largest_tensor_bytes: float

    @classmethod
    def of(cls, settings: Settings, run: str, arch: str, seconds: float, seed: int) -> "SearchSettings":
        """`run` is `suites` or `tests`."""
        waivers = dict.fromkeys((*settings.waivers_for(run, arch), *settings.waivers_for(SEARCH, arch)))
        return cls(seconds, seed, tuple(waivers), settings.largest_tensor_bytes)

    def holds(self, tensor_bytes: list[int], target: Target) -> bool:
        """Whether the card can have all these tensors at once."""
        return sum(tensor_bytes) <= target.memory_gib << 30 and max([0, *tensor_bytes]) <= self.largest_tensor_bytes
