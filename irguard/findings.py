"""What can be wrong with an entry, and the exceptions that end a launch."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal, NamedTuple


class Kind(str, Enum):
    # The numeric gate.
    WRONG_OUTPUT = "wrong-output"
    WRONG_STATE = "wrong-state"
    UNWRITTEN_OUTPUT = "unwritten-output"
    STRAY_WRITE = "stray-write"
    WEAK_CHECK = "weak-check"
    REPLAY = "replay"
    RETAINED_TENSOR = "retained-tensor"
    HOST_SYNC = "host-sync"
    # The search.
    WRONG_LAYOUT = "wrong-layout"
    WRONG_GRADIENT = "wrong-gradient"
    # The sanitizers.
    OUT_OF_BOUNDS = "out-of-bounds"
    OFFSET_OVERFLOW = "offset-overflow"
    MISALIGNED = "misaligned"
    UNINITIALIZED = "uninitialized"
    RACE = "race"
    MISSING_WAIT = "missing-wait"
    BARRIER_DIVERGENCE = "barrier-divergence"
    DEADLOCK = "deadlock"
    ENDLESS_LOOP = "endless-loop"
    ILLEGAL_LAUNCH = "illegal-launch"
    UNDEFINED_VALUE = "undefined-value"
    # An assertion failed after an autotuner's timing had changed a tensor.
    AUTOTUNE_SIDE_EFFECT = "autotune-side-effect"
    # A kernel that was meant to run, and did not.
    SWALLOWED_ERROR = "swallowed-error"
    UNCHECKED = "unchecked"
    # Lowering.
    NONDETERMINISTIC = "nondeterministic"
    NAME_COLLISION = "name-collision"
    CACHE_KEY = "cache-key"
    RESOURCE_LIMIT = "resource-limit"
    # Timing.
    SLOWER = "slower"
    # A waiver that waived nothing.
    STALE_WAIVER = "stale-waiver"
    # The cause of the status of the same name.
    DRIFT = "drift"
    MISSING = "missing"
    ORPHAN = "orphan"
    ERROR = "error"
    UNSUPPORTED = "unsupported"
    UNVALIDATED = "unvalidated"


LoadOrStore = Literal["load", "store"]
"""An atomic, and a copy's write to LDS, are stores. A race is of a store only if both parties write."""
OF_AN_ACCESS = (Kind.OUT_OF_BOUNDS, Kind.OFFSET_OVERFLOW, Kind.MISALIGNED, Kind.RACE, Kind.MISSING_WAIT)
"""The kinds whose findings are of a load or of a store."""


class Frame(NamedTuple):
    """A line of the user's code."""

    file: str
    line: int


@dataclass(frozen=True)
class Finding:
    """One defect. The message's first line is printed beside `file:line`, the others under it."""

    kind: Kind
    message: str
    file: str | None = None
    line: int | None = None
    case: str | None = None
    stack: tuple[Frame, ...] = ()
    """The calls that lead to `file:line`, from that line outwards. Empty if only the line is known."""
    other_stack: tuple[Frame, ...] = ()
    """The same for the other party, as in a race."""
    fatal: bool = False
    """The launch ended here, so no waiver can cover it."""
    access: LoadOrStore | None = None
    test: str | None = None
    """For `unchecked`, the test's id: its file from the project's root, then `::` and the rest as pytest has it."""
    trial: str | None = None
    """The name of the trial of a search that found it."""

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0]


class UserMistake(Finding):
    """An error that no compiler and no `raise` of the user's reported: a typo, a misuse of irguard, or a timeout."""


class Skip(Finding):
    """Why a pinned test has nothing to pin: it skips, is too large, needs HIP or launches no kernel."""


def chain_of(error: BaseException | None) -> list[BaseException]:
    """The exception, and all those that it was raised from or during. Each comes before its own cause."""
    chain = [] if error is None else [error]
    for link in chain:
        for earlier in (link.__cause__, link.__context__):
            if earlier is not None and not any(earlier is seen for seen in chain):
                chain.append(earlier)
    return chain


class LaunchError(Exception):
    """A launch that could not finish. `earlier` holds what had been found by then."""

    def __init__(self, finding: Finding, earlier: tuple[Finding, ...] = ()) -> None:
        super().__init__(finding, earlier)
        self.finding = finding
        self.earlier = earlier

    def __str__(self) -> str:
        where = f"{self.finding.file}:{self.finding.line}: " if self.finding.file else ""
        return f"{self.finding.kind.value}: {where}{self.finding.message}"


class Unsupported(LaunchError):
    """An instruction that a device cannot run faithfully."""

    def __init__(self, instruction: str, file: str | None = None, line: int | None = None, reason: str = "") -> None:
        super().__init__(Finding(Kind.UNSUPPORTED, f"{instruction}\n{reason}".rstrip(), file, line))
        self.args = (instruction, file, line, reason)
        self.instruction = instruction


class NeedsHip(Exception):
    """Raise this in place of building or loading a HIP library, with the library's name. The test is then unchecked."""


class CompileError(ValueError):
    """LLVM IR or HIP C++ that its compiler refuses."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message, file, line)
        self.irguard_finding = Finding(Kind.ERROR, message, file, line)

    def __str__(self) -> str:
        finding = self.irguard_finding
        return f"{finding.file}:{finding.line}: {finding.message}" if finding.file else finding.message
