"""The two sides of an entry, and the verdict on their difference."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from irguard.drift.changes import paired
from irguard.drift.listing import isa_lines, launcher_listing
from irguard.drift.model import EntryDrift, Shift, Verdict
from irguard.drift.resources import shifts_between
from irguard.model import (
    EntryId,
    Finding,
    Fingerprint,
    FurtherHashes,
    LaunchHashes,
    MachineCode,
    Program,
    Resources,
    Toolchain,
)
from irguard.model.launch_hashes import OldDigest
from irguard.model.launch_log import LaunchLog
from irguard.model.reach import Reach
from irguard.model.seen import Seen


@dataclass
class Side:
    """What is known of one version of an entry. It is filled in as its programs are found and compiled."""

    id: EntryId
    toolchain: Toolchain
    fingerprint: Fingerprint
    further: FurtherHashes | None
    """None if the entry is compared with a golden of an older format."""
    kernels: Mapping[str, Resources] = field(default_factory=dict)
    programs: tuple[Program, ...] = ()
    large_programs: tuple[Program, ...] = ()
    code: Mapping[Program, MachineCode] = field(default_factory=dict)
    """Of both kinds of program."""
    launches: LaunchHashes | OldDigest | None = None
    """None if its golden records nothing of them."""
    log: LaunchLog | None = None
    reach: Mapping[str, Reach] = field(default_factory=dict)
    why_incomplete: str = ""
    """Why it has no programs, or no code."""
    why_not_rebuilt: str = ""
    needs_log: bool = False
    needs_results: bool = False
    runs_as_if_large: bool = False
    seen: Seen | Finding | None = None
    """What it did on the emulator, or why it could not be run."""

    @property
    def code_hashes(self) -> Hashable:
        further = self.further and replace(self.further, tape="", config_lists="")
        return self.fingerprint, further

    @property
    def emulated_hashes(self) -> Hashable:
        """Of the IR that the emulator runs."""
        return self.toolchain, self.fingerprint, self.further and self.further.other_configs

    @property
    def is_incomplete(self) -> bool:
        return not self.programs or (self.needs_log and not self.log) or (self.needs_results and self.seen is None)


@dataclass
class Pair:
    id: EntryId
    old: Side | None = None
    new: Side | None = None
    errors: tuple[Finding, ...] = ()
    launch_changes: tuple[str, ...] = ()
    is_narrowed: bool = False
    """Whether the code for large tensors wraps sooner than an older golden says."""

    @property
    def is_unchanged(self) -> bool:
        return self.has_same_hashes and not self.is_narrowed

    @property
    def has_same_hashes(self) -> bool:
        old, new = self.old, self.new
        if old is None or new is None or self.errors or self.launch_changes:
            return False
        return (old.id, old.toolchain, old.code_hashes) == (new.id, new.toolchain, new.code_hashes)

    @property
    def hidden_change(self) -> str:
        """Why running both sides would show nothing of what has changed, if so."""
        old, new = self.old, self.new
        if old is None or new is None or old.emulated_hashes != new.emulated_hashes:
            return ""
        was, now = old.further or FurtherHashes(), new.further or FurtherHashes()
        if was.machine_code != now.machine_code:
            return "the emulator runs the IR, and the machine code was changed after that"
        if self.is_narrowed:
            return "the code for large tensors changed, and nothing here runs it"
        return "autotune configs changed that nothing here runs" if was.config_lists != now.config_lists else ""

    @property
    def differs_only_if_large(self) -> bool:
        old, new = self.old, self.new
        if not (old and new and old.further and new.further) or old.emulated_hashes != new.emulated_hashes:
            return False
        return old.further.large_tensors != new.further.large_tensors


def classify(pair: Pair) -> EntryDrift:
    if pair.is_narrowed and pair.has_same_hashes:
        return EntryDrift(pair.id, Verdict.LARGE)
    if not pair.launch_changes or pair.errors or pair.old is None or pair.new is None:
        return _by_code(pair)
    note = f"{' and '.join(pair.launch_changes)} changed"
    if (pair.old.toolchain, pair.old.code_hashes) == (pair.new.toolchain, pair.new.code_hashes):
        return EntryDrift(pair.id, Verdict.LAUNCHES, note="; ".join(filter(None, (note, pair.old.why_incomplete))))
    entry = _by_code(pair)
    verdict = min(entry.verdict, Verdict.LAUNCHES, key=list(Verdict).index)
    return replace(entry, verdict=verdict, same_code=False, note="; ".join(filter(None, (note, entry.note))))


def _by_code(pair: Pair) -> EntryDrift:
    name, old, new = pair.id, pair.old, pair.new
    if pair.errors:
        return EntryDrift(name, Verdict.ERROR, findings=pair.errors)
    if old is None or new is None:
        return EntryDrift(name, Verdict.NEW if old is None else Verdict.REMOVED)
    if old.emulated_hashes == new.emulated_hashes and old.further and new.further:
        if old.further.machine_code != new.further.machine_code:
            shifts = tuple(_shifts(old, new) if old.code else ())
            return EntryDrift(
                name, Verdict.CHANGED, shifts=shifts, note="the IR did not, so a hook or an override did it"
            )
        if old.further.large_tensors != new.further.large_tensors and not old.code:
            return EntryDrift(name, Verdict.LARGE, note=old.why_incomplete)
    if not old.code:
        return _by_recorded_figures(name, old, new)
    if _machine_code(old, old.programs) != _machine_code(new, new.programs):
        return EntryDrift(name, Verdict.CHANGED, shifts=tuple(_shifts(old, new)))
    if _machine_code(old, old.large_programs) != _machine_code(new, new.large_programs):
        return EntryDrift(name, Verdict.LARGE)
    same_code = _machine_code(old, old.programs, launchers=True) == _machine_code(new, new.programs, launchers=True)
    same_options = {program.options for program in old.programs} == {program.options for program in new.programs}
    return EntryDrift(name, Verdict.IDENTICAL if same_code and same_options else Verdict.LAUNCHER, same_code)


def _by_recorded_figures(name: EntryId, old: Side, new: Side) -> EntryDrift:
    shifts = tuple(shifts_between(old.kernels, new.kernels))
    note = f"{old.why_incomplete}, so the recorded figures were compared"
    if old.toolchain != new.toolchain:
        verdict, note = Verdict.TOOLCHAIN, f"from {old.toolchain} to {new.toolchain}; {note}"
    elif shifts:
        verdict = Verdict.CHANGED
    elif (old.fingerprint.device_ir, old.fingerprint.options) == (new.fingerprint.device_ir, new.fingerprint.options):
        verdict = Verdict.LAUNCHER
    else:
        verdict, note = Verdict.UNKNOWN, f"{note}; they are equal, which does not show that the code is"
    return EntryDrift(name, verdict, note=note, shifts=shifts)


def _machine_code(side: Side, programs: Iterable[Program], launchers: bool = False) -> set[Hashable]:
    def launcher(program: Program) -> Hashable:
        listing = launcher_listing(program.frontend, program.launcher)
        return tuple(listing.templates), tuple(listing.operands)

    return {(tuple(isa_lines(side.code[program].isa)), launchers and launcher(program)) for program in programs}


def _shifts(old: Side, new: Side) -> Iterator[Shift]:
    # `kernels` has the same objects under the names that tell specialisations apart.
    names = {id(resources): name for name, resources in new.kernels.items()}
    for was, now in paired(old.programs, new.programs):
        if was and now:
            after = new.code[now].kernels
            for shift in shifts_between(old.code[was].kernels, after):
                yield replace(shift, kernel=names[id(after[shift.kernel])])
