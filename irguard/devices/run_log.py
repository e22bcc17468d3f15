"""What one case, test or script did on a device. Plain data, which xdist's workers send to their controller."""

from dataclasses import dataclass, field
from enum import Enum

from irguard.card import hip
from irguard.devices import stops
from irguard.devices.options import TooLarge
from irguard.model import Finding, Frame, Kind, Unsupported
from irguard.model.coverage import Coverage
from irguard.model.reach import Reach, narrowest
from irguard.model.results import Searched
from irguard.settings.waivers import Waiver

_FITS_ANY_MACHINE = 1 << 29
"""The bytes that the budget allows one tensor on a machine with 4 GiB."""


class Ending(Enum):
    """The words are those of the summary."""

    PASSED = "passed"
    FINDING = "failed with a finding"
    UNSUPPORTED = "failed on something that irguard does not support"
    FAILED = "failed otherwise"
    TOO_LARGE = "skipped as too large"
    NEEDS_HIP = "skipped for want of a HIP library"
    NO_KERNEL = "passed but launched no kernel"
    SKIPPED = "skipped or expected to fail"

    @property
    def is_unchecked(self) -> bool:
        return self in (Ending.TOO_LARGE, Ending.NEEDS_HIP)


@dataclass
class RunLog:
    launches: int = 0
    """Those that ran to their end, repeats among them."""
    repeats: int = 0
    cut_short: int = 0
    """Those that `sample_budget` stopped."""
    compiled_graphs: int = 0
    """Those of `torch.compile` that ran without Inductor."""
    seconds: float = 0.0
    """Estimated."""
    peak_bytes: int = 0
    """The largest tensor that torch made, or the most that the card held, if that is more."""
    findings: list[Finding] = field(default_factory=list)
    suspected: set[Finding] = field(default_factory=set)
    """These may be harmless. They become findings if an assertion or a comparison fails."""
    waived: set[Waiver] = field(default_factory=set)
    reached: set[Waiver] = field(default_factory=set)
    """The waivers whose files hold code that ran, whether or not they waived anything."""
    first_config_only: set[str] = field(default_factory=set)
    """The autotuned kernels whose other configs did not run."""
    passed_over: set[str] = field(default_factory=set)
    """A line for each autotune config that the card refuses."""
    too_large: str | None = None
    needs_hip: str | None = None
    unanswered: str | None = None
    """A call that the card could not answer, if the code did not get past it."""
    coverage: Coverage = field(default_factory=Coverage)
    reach: dict[str, dict[str, Reach]] = field(default_factory=dict)
    """By kernel, and then by parameter. Like `coverage`, it is filled only on request."""
    searched: Searched | None = None
    """What the search from this test tried."""

    @property
    def is_empty(self) -> bool:
        """Torch's own work does not count."""
        return self == RunLog(seconds=self.seconds, peak_bytes=self.peak_bytes)

    @property
    def fits_any_machine(self) -> bool:
        """If not, a machine with less memory may find the same code too large."""
        return self.peak_bytes <= _FITS_ANY_MACHINE

    def add_work(self, other: "RunLog") -> None:
        """All of another process's log but its findings, which go through `Device.report`, and its seconds."""
        self.launches += other.launches
        self.repeats += other.repeats
        self.compiled_graphs += other.compiled_graphs
        self.peak_bytes = max(self.peak_bytes, other.peak_bytes)
        self.suspected |= other.suspected
        self.waived |= other.waived
        self.reached |= other.reached
        self.too_large = self.too_large or other.too_large
        self.needs_hip = self.needs_hip or other.needs_hip
        self.coverage = Coverage.of([self.coverage, other.coverage])
        for kernel, reaches in other.reach.items():
            self.reach[kernel] = narrowest([*self.reach.get(kernel, {}).items(), *reaches.items()])

    def add(self, finding: Finding) -> bool:
        """False if the log has this defect already."""
        is_new = site(finding) not in map(site, self.findings)
        if is_new:
            self.findings.append(finding)
        return is_new

    def take_findings(self) -> list[Finding]:
        findings, self.findings = self.findings, []
        return findings

    def take_suspected(self) -> list[Finding]:
        suspected, self.suspected = self.suspected, set()
        return sorted(suspected, key=lambda finding: finding.message)

    def note_exception(self, error: BaseException) -> bool:
        """Note if the code ended with this exception through no fault of its own. True if it is left unchecked."""
        if (kept := hip.take_kept()) is not None:
            vars(error)[stops.FOLLOWS] = kept  # on the error, since pytest raises a fixture's again for each test
        is_stop = False
        for cause in stops.causes(error):
            if isinstance(cause, Unsupported):
                self.unanswered = self.unanswered or cause.instruction
            elif stops.is_stop(cause) and stops.hidden_failure(error) is None:
                is_stop = True
                self.too_large = self.too_large or (str(cause) if isinstance(cause, TooLarge) else None)
                self.needs_hip = self.needs_hip or hip.missing(cause)
        return is_stop

    def unchecked(self, test: str | None) -> Finding:
        """The finding for a test whose ending `is_unchecked`. `test` is its id, as in `Finding`."""
        reason = f"too large: {self.too_large}" if self.too_large else f"needs HIP: {self.needs_hip}"
        return Finding(Kind.UNCHECKED, reason, test=test)

    def ending(self, outcome: str) -> Ending:
        """`outcome` is `passed`, `failed` or `skipped`, as the code itself ended."""
        if any(finding.kind is not Kind.UNSUPPORTED for finding in self.findings):
            return Ending.FINDING
        if self.findings or (self.unanswered and outcome == "failed"):
            return Ending.UNSUPPORTED
        if outcome == "failed":
            return Ending.FAILED
        if self.too_large or self.needs_hip:
            return Ending.TOO_LARGE if self.too_large else Ending.NEEDS_HIP
        if outcome == "skipped":
            return Ending.SKIPPED
        return Ending.PASSED if self.launches else Ending.NO_KERNEL


def site(finding: Finding) -> object:
    """Equal for two findings of one defect, whatever the sizes and addresses in their messages."""
    if finding.case is not None:
        return finding  # wrong results have no line but the case's, so only their messages tell them apart
    if finding.file is None or finding.kind is Kind.UNSUPPORTED:
        return finding.kind, finding.file, finding.headline
    stack = finding.stack or (Frame(finding.file, finding.line or 0),)
    # Either party to a race may come first.
    return finding.kind, finding.fatal, finding.access, frozenset((stack, finding.other_stack))
