"""What one trial has shown."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum

from irguard.model import Call, Finding, Fingerprint
from irguard.model.coverage import Coverage


class Depth(Enum):
    """How much a trial has shown, from the most to the least. The words are those of the report."""

    COMPARED = "compared"
    FINITE = "finite where the reference is"
    ROUNDED = "right but for rounding"
    WHOLE = "run whole, with no numbers compared"
    SAMPLED = "sampled"
    SHORTENED = "sampled, without the middle rounds of long loops"
    PARTLY = "sampled, and stopped early"
    EMPTY = "launched nothing"
    UNCHANGED = "changes no argument of a wrapper"
    REFUSED = "refused"
    INVALID = "not tried, as the set-up or the reference fails"
    SKIPPED = "not tried"

    @property
    def is_whole(self) -> bool:
        return self in (Depth.COMPARED, Depth.FINITE, Depth.ROUNDED, Depth.WHOLE)


@dataclass(frozen=True)
class Tried:
    depth: Depth
    findings: tuple[Finding, ...] = ()
    cause: str = ""
    """Why it was refused or not tried, or why nothing was compared."""
    programs: Mapping[Fingerprint, str] = field(default_factory=dict)
    """Those that it called, each with its name."""
    needs_sampling: bool = False
    """It was to run whole, and cost too much."""
    open_ended: Finding | None = None
    """It was stopped, and nothing shows that it would have ended."""
    seconds: float = 0.0
    """Estimated."""
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def has_passed(self) -> bool:
        return self.depth.is_whole and not self.findings


def programs_of(calls: Iterable[Call]) -> dict[Fingerprint, str]:
    return {Fingerprint.of([it]): it.specialization or it.name for it in {call.program for call in calls}}
