"""The jobs that the worker's subject carries out by itself."""

from dataclasses import dataclass

from irguard import subjects
from irguard.devices import DeviceKind
from irguard.isolation.messages import Job
from irguard.model import Skip
from irguard.model.seen import Seen
from irguard.settings.search import SearchSettings
from irguard.settings.waivers import Waiver
from irguard.subjects.results import Discovery, Explored, Ran


@dataclass(frozen=True)
class Discover(Job[Discovery]):
    cacheable = True

    sources: tuple[str, ...]
    skip: tuple[str, ...] = ()

    def run(self) -> Discovery:
        return subjects.current.discover(self.sources, self.skip)

    def keeps(self, result: Discovery) -> bool:
        """Modules often refuse an architecture. But a missing native library is mended where the cache cannot see."""
        return not any(cause.message.startswith(("ImportError", "OSError")) for cause in result.failures.values())


@dataclass(frozen=True)
class Run(Job[Ran | Skip]):
    suite: str
    config: str
    device: DeviceKind
    waivers: tuple[Waiver, ...] = ()

    def run(self) -> Ran | Skip:
        return subjects.current.run(self.suite, self.config, self.device, self.waivers)

    @property
    def cacheable(self) -> bool:
        return not self.device.is_gpu

    def keeps(self, result: Ran | Skip) -> bool:
        return isinstance(result, Skip) or not result.findings


@dataclass(frozen=True)
class Observe(Job[Seen]):
    cacheable = True

    suite: str
    config: str
    waivers: tuple[Waiver, ...]
    as_if_large: bool = False

    def run(self) -> Seen:
        return subjects.current.observe(self.suite, self.config, self.waivers, self.as_if_large)


@dataclass(frozen=True)
class Explore(Job[Explored | Skip]):
    suite: str
    configs: tuple[str, ...]
    settings: SearchSettings

    def run(self) -> Explored | Skip:
        return subjects.current.explore(self.suite, self.configs, self.settings)
