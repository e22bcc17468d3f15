"""What one case, test or script did on a device. Plain data, which xdist's workers send to their controller."""

from dataclasses import dataclass, field
from enum import Enum

from irguard.card import hip
from irguard.model import Finding, Frame, Kind, Unsupported
from irguard.model.coverage import Coverage
from irguard.model.reach import Reach
from irguard.settings.waivers import Waiver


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


@dataclass
class RunLog:
    launches: int = 0
    """Those that ran to their end, repeats among them."""
    repeats: int = 0
    seconds: float = 0.0
    """Estimated."""
    findings: list[Finding] = field(default_factory=list)
    waived: set[Waiver] = field(default_factory=set)
    reached: set[Waiver] = field(default_factory=set)
    """The waivers whose files hold code that ran, whether or not they waived anything."""
    too_large: str | None = None
    needs_hip: str | None = None
    unanswered: str | None = None
    """A call that the card could not answer, if the code did not get past it."""
    coverage: Coverage = field(default_factory=Coverage)
    reach: dict[str, dict[str, Reach]] = field(default_factory=dict)
    """By kernel, and then by parameter. Like `coverage`, it is filled only on request."""

    def add(self, finding: Finding) -> bool:
        """False if the log has this defect already."""
        is_new = site(finding) not in map(site, self.findings)
        if is_new:
            self.findings.append(finding)
        return is_new

    def take_findings(self) -> list[Finding]:
        findings, self.findings = self.findings, []
        return findings

    def note_exception(self, error: BaseException) -> None:
        """Note if the code ended with this exception through no fault of its own."""
        for cause in _chain(error):
            self.needs_hip = self.needs_hip or hip.missing(cause)
            if isinstance(cause, Unsupported):
                self.unanswered = self.unanswered or cause.instruction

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
    return finding.kind, finding.fatal, frozenset((stack, finding.other_stack))


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and not any(error is seen for seen in chain):
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
