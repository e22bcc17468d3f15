"""Suites behind the `Subject` protocol. What runs kernels is imported late, since lowering needs none of it."""

import importlib
from collections.abc import Sequence

from irguard.devices import DeviceKind
from irguard.model.seen import Seen
from irguard.settings.search import SearchSettings
from irguard.subjects import SubjectSource
from irguard.subjects.protocol import Subject, Waivers
from irguard.subjects.results import Explored, Ran
from irguard.subjects.setup import enter
from irguard.subjects.suites import discovery, lowering


class Suites(Subject):
    discover = staticmethod(discovery.discover)
    lower = staticmethod(lowering.lower)

    def __init__(self, source: SubjectSource, gpu: DeviceKind | None = None) -> None:
        self._root = source.root
        enter(source)
        if source.name is not None:
            importlib.import_module(source.name)

    def run(self, suite: str, config: str, device: DeviceKind, waivers: Waivers) -> Ran:
        from irguard.subjects.suites.running import run

        return run(suite, config, device, waivers)

    def observe(self, suite: str, config: str, waivers: Waivers, as_if_large: bool) -> Seen:
        from irguard.subjects.suites.observing import observe

        return observe(suite, config, waivers, as_if_large)

    def explore(self, suite: str, configs: Sequence[str], settings: SearchSettings) -> Explored:
        from irguard.subjects.suites.exploring import explore

        return explore(self._root, suite, configs[0], settings)
