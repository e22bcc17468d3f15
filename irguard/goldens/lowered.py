"""An entry as it has been lowered, and how that differs from its golden."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from irguard.goldens.format import Golden
from irguard.model import Finding, Fingerprint, Identities, Program, Resources, Toolchain
from irguard.model.launch_hashes import LaunchHashes, OldDigest
from irguard.model.launch_log import LaunchLog
from irguard.model.reach import Reach, narrowed


@dataclass(frozen=True)
class Lowered:
    fingerprint: Fingerprint
    launches: LaunchHashes
    has_reference: bool
    identities: Identities
    toolchain: Toolchain
    """The compilers that made its programs, and no others that the flavor may have."""
    specializations: Mapping[str, str] = field(default_factory=dict)
    """What each kernel was compiled for, under its name in `kernels`, if other arguments would give other code."""
    kernels: Mapping[str, Resources] = field(default_factory=dict)
    """Empty unless machine code was made."""
    findings: tuple[Finding, ...] = ()
    """The back end's errors, and the kernels that need more LDS than the card has."""
    programs: tuple[Program, ...] = ()
    log: LaunchLog | None = None
    """Like `programs`, it is filled only on request."""
    reach: Mapping[str, Reach] = field(default_factory=dict)
    """Of each tensor, if the job `expands` or the code is specialised. Its cause has a line if the job had lines."""
    old_digests: tuple[OldDigest, ...] = ()
    """What older formats would record of these launches: one for each of the job's `old_hashers`."""

    def launch_changes(self, golden: Golden) -> list[str]:
        old = golden.launches
        if isinstance(old, LaunchHashes):
            return self.launches.changes_from(old)
        # An old digest covers the code too, so it tells of the launches only while the code is the same.
        return [old.change] if old and old not in self.old_digests and golden.fingerprint == self.fingerprint else []

    def changes_from(self, golden: Golden) -> str:
        """What has drifted, such as `the device IR and a run-time scalar or grid`. Empty if nothing has."""
        if golden.fingerprint == self.fingerprint and golden.launches == self.launches:
            return ""
        code = self.fingerprint.changes_from(golden.fingerprint)
        return " and ".join(([f"the {code}"] if code else []) + self.launch_changes(golden))

    def narrowed_reach(self, golden: Golden) -> str:
        """Drift that no hash shows: a compiler that specialises gives large tensors other code than the cases have."""
        names = ", ".join(f"`{name}`" for name in narrowed(golden.reach, self.reach)) if self.specializations else ""
        return names and f"the code for large tensors (the reach of {names} narrowed)"

    def evidence_from(self, golden: Golden | None) -> tuple[str, ...]:
        """The devices on which this same code has passed with these same launches."""
        return golden.passed if golden is not None and not self.changes_from(golden) else ()
