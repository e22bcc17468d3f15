"""What a worker can ask of a project's suites, or of its pinned tests."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from irguard.devices import DeviceKind
from irguard.goldens.launch_hashes import CaseLaunches
from irguard.model import Finding, Program, Skip
from irguard.model.launch_hashes import OldDigest
from irguard.model.reach import Reach
from irguard.model.seen import Seen
from irguard.settings.search import SearchSettings
from irguard.settings.waivers import Waiver
from irguard.subjects import SubjectSource
from irguard.subjects.results import Discovery, Explored, Ran

Waivers = tuple[Waiver, ...]


@dataclass(frozen=True)
class Traced:
    """What an entry launches. The programs that it compiled are in the session."""

    cases: Mapping[str, CaseLaunches]
    """What `LaunchHashes` cover."""
    main_programs: Sequence[Program]
    """Those of the main rounds, which the `Fingerprint` covers."""
    tapes: Mapping[str, CaseLaunches]
    """What the further hash `tape` covers. One that has a case's name stands for that case in the log."""
    reach: Mapping[str, Reach]
    has_reference: bool
    findings: tuple[Finding, ...] = ()
    old_digests: tuple[OldDigest, ...] = ()


class Subject(ABC):
    """It lives in a worker, for one architecture. A method gives a `Skip` for an entry that has nothing to pin."""

    @abstractmethod
    def __init__(self, source: SubjectSource, gpu: DeviceKind | None = None) -> None:
        """Call the project's set-up, and load the source. Each job then runs in a fork, unless there is a GPU."""

    @abstractmethod
    def discover(self, sources: Sequence[str], skip: Sequence[str]) -> Discovery:
        """`skip` are the modules whose import has killed a worker."""

    @abstractmethod
    def lower(self, suite: str, config: str, expand: bool, old_hashers: Sequence[str], further: bool) -> Traced | Skip:
        """Without `further`, it stops after the main rounds of autotune configs."""

    @abstractmethod
    def run(self, suite: str, config: str, device: DeviceKind, waivers: Waivers) -> Ran | Skip: ...

    @abstractmethod
    def observe(self, suite: str, config: str, waivers: Waivers, as_if_large: bool) -> Seen:
        """Run on the emulator, and keep what was written, so that old and new code can be compared."""

    @abstractmethod
    def explore(self, suite: str, configs: Sequence[str], settings: SearchSettings) -> Explored | Skip:
        """One search, from the configs that its kind explores together."""
