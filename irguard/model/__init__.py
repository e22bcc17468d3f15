"""The values that every other package speaks in. Nothing here does I/O or imports a third party."""

from irguard.findings import Finding, Frame, Kind, LaunchError, Skip, Unsupported, UserMistake
from irguard.model.entries import Declaration, Entry, ExpectedError, SubjectKind, TableAccount
from irguard.model.further_hashes import FurtherHashes
from irguard.model.ids import ANY, EntryId, FileKey, flag
from irguard.model.launch_hashes import LaunchHashes
from irguard.model.program import (
    Call,
    Compiler,
    Dim3,
    Fingerprint,
    Identities,
    KernelNames,
    Launch,
    Program,
    Region,
    Toolchain,
    sha256,
)
from irguard.model.progress import Progress
from irguard.model.resources import FIGURES, MachineCode, Resources, by_kernel
from irguard.model.results import OWN_ASSERTIONS, CannotStart, Level, Outcome, Result, Status
from irguard.model.targets import EMULATED, TARGETS, Target, target_for
