"""Run one entry's cases on a device, and find out which GPU there is to run them on."""

from dataclasses import dataclass, field

from irguard.devices import Card, DeviceKind
from irguard.isolation.messages import Job
from irguard.model import Finding, Fingerprint, Identities, Kind
from irguard.model.coverage import Coverage
from irguard.settings.waivers import Waiver


@dataclass(frozen=True)
class Ran:
    fingerprint: Fingerprint
    identities: Identities
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    validated: bool
    waived: frozenset[Waiver] = frozenset()
    reached: frozenset[Waiver] = frozenset()
    """The waivers whose files have code that ran, whether or not they waived anything."""
    coverage: Coverage = field(default_factory=Coverage)
    """Empty except on the emulator."""

    @property
    def compiled(self) -> bool:
        return all(finding.kind is not Kind.ERROR for finding in self.findings)


@dataclass(frozen=True)
class Run(Job[Ran]):
    handler = "irguard.jobs.worker.running:run"

    suite: str
    config: str
    device: DeviceKind
    waivers: tuple[Waiver, ...] = ()

    @property
    def cacheable(self) -> bool:
        return not self.device.is_gpu

    def keeps(self, result: Ran) -> bool:
        return not result.findings


@dataclass(frozen=True)
class FindCard(Job[Card | None]):
    handler = "irguard.devices.detect:find_card"
