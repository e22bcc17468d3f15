"""What one test or script did with the card. Plain data, which xdist's workers send to their controller."""

from dataclasses import dataclass, field

from irguard.model import Finding


@dataclass
class Ledger:
    launches: int = 0
    """Those that ran in full."""
    findings: list[Finding] = field(default_factory=list)

    def add(self, finding: Finding) -> None:
        if site(finding) not in map(site, self.findings):
            self.findings.append(finding)


def site(finding: Finding) -> object:
    """Equal for two findings of one defect, whatever the sizes and addresses in their messages."""
    if finding.file is None:
        return finding.kind, finding.message.partition("\n")[0]
    return finding.kind, finding.file, finding.line, finding.other_stack[:1]
