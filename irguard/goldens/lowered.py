"""An entry as it has been lowered, and how that differs from its golden."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from irguard.goldens.format import Golden
from irguard.model import Finding, Fingerprint, FurtherHashes, Identities, Kind, Program, Resources, Toolchain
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
    large_programs: tuple[Program, ...] = ()
    """What its kernels compile to for large tensors, where that is none of `programs`."""
    log: LaunchLog | None = None
    """Like the programs, it is filled only on request."""
    reach: Mapping[str, Reach] = field(default_factory=dict)
    """Of each tensor, if the job `expands` or the code is specialised. Its cause has a line if the job had lines."""
    old_digests: tuple[OldDigest, ...] = ()
    """What older formats would record of these launches: one for each of the job's `old_hashers`."""
    further: FurtherHashes | None = field(default_factory=FurtherHashes)
    """None if it was lowered only for a golden of an older format."""
    not_hashed: tuple[str, ...] = ()
    """In that case, what the further hashes would have pinned."""

    @property
    def failed_assertions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind is Kind.WRONG_OUTPUT]

    def launch_changes(self, golden: Golden) -> list[str]:
        old = golden.launches
        if isinstance(old, OldDigest):
            # An old digest covers the code too, so it tells of the launches only while the code is the same.
            has_changed = old and old not in self.old_digests and golden.fingerprint == self.fingerprint
            return [old.change] if has_changed else []
        further = self.further.launch_changes_from(golden.further) if self.further and golden.further else []
        # The tape holds the launches too, and a new config is a new launch.
        return self.launches.changes_from(old) or further[:1]

    def changes_from(self, golden: Golden) -> str:
        """What differs, such as `the device IR and a run-time scalar or grid`. Empty if nothing does."""
        if (golden.fingerprint, golden.launches, golden.further) == (self.fingerprint, self.launches, self.further):
            return ""
        if code := self.fingerprint.changes_from(golden.fingerprint):
            code = f"the {code}"
        elif self.further and golden.further:
            code = self.further.code_change_from(golden.further)
        return " and ".join(filter(None, (code, *self.launch_changes(golden))))

    def drift_from(self, golden: Golden) -> str:
        """The changes to report. A failed assertion ends the tape and the autotune rounds, so those are left out."""
        return (replace(self, further=golden.further) if self.failed_assertions else self).changes_from(golden)

    def narrowed_reach(self, golden: Golden) -> str:
        """All that an older golden can tell of the code for large tensors."""
        if golden.further is not None or not self.specializations:
            return ""
        # Older formats said `no limit` where the reach is not known. No edit of only the large code leads to that.
        comparable = {name: it for name, it in self.reach.items() if it.is_known and not it.is_new_in_format3}
        names = ", ".join(f"`{name}`" for name in narrowed(golden.reach, comparable))
        return names and f"the code for large tensors (the reach of {names} narrowed)"

    def evidence_from(self, golden: Golden | None) -> tuple[str, ...]:
        """The devices on which this same code has passed with these same launches."""
        return golden.passed if golden is not None and not self.changes_from(golden) else ()
