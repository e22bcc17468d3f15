"""Whether an entry still is what its golden records, and whether the evidence there is enough."""

from collections.abc import Collection, Mapping
from typing import Protocol

from irguard import devices
from irguard.goldens.format import OWN_ASSERTIONS, Golden
from irguard.model import Finding, Fingerprint, Kind, LaunchHashes, Level
from irguard.model.reach import Reach, narrowed
from irguard.model.targets import NVIDIA_TARGETS

_WHERE = {Level.RUN: "somewhere", Level.GPU: "on a GPU", Level.SILICON: "on its own architecture"}


class Pinned(Protocol):
    """What lowering an entry gives."""

    @property
    def fingerprint(self) -> Fingerprint: ...
    @property
    def launches(self) -> LaunchHashes: ...
    @property
    def cases(self) -> str: ...
    @property
    def specializations(self) -> Mapping[str, object]: ...
    @property
    def reach(self) -> Mapping[str, Reach]: ...


def launch_changes(golden: Golden, new: Pinned) -> list[str]:
    if golden.launches is not None:
        return new.launches.changes_from(golden.launches)
    # Format 1's digest covers the code too, so it says something of its own only while the code is the same.
    is_other = golden.cases not in (None, new.cases) and golden.fingerprint == new.fingerprint
    return ["a case or a launch (a golden of format 1 cannot say which)"] * is_other


def changes(golden: Golden, new: Pinned) -> str:
    """What has drifted, such as `the device IR and a run-time scalar or grid`. Empty if nothing has."""
    if golden.fingerprint == new.fingerprint and golden.launches == new.launches:
        return ""
    code = new.fingerprint.changes_from(golden.fingerprint)
    return " and ".join([f"the {code}"] * bool(code) + launch_changes(golden, new))


def narrowing(golden: Golden, new: Pinned) -> str:
    """Drift that no hash shows: a compiler that specialises gives large tensors other code than the cases have."""
    names = ", ".join(f"`{name}`" for name in narrowed(golden.reach, new.reach)) if new.specializations else ""
    return names and f"the reach of {names} narrowed, as the code for large tensors"


def still_holding(golden: Golden | None, new: Pinned) -> tuple[str, ...]:
    """The devices on which this same code has passed with these same launches."""
    return golden.passed if golden is not None and not changes(golden, new) else ()


def shortfall(require: Level, passed: Collection[str], has_reference: bool, arch: str) -> Finding | None:
    if require is Level.NONE or (require is Level.RUN and not has_reference):
        return None
    levels = [Level.RUN if each == OWN_ASSERTIONS else devices.KINDS[each].on(arch).evidence for each in passed]
    if has_reference and any(level.meets(require) for level in levels):
        return None
    if not has_reference:
        fact = "none of its cases has a reference"
    elif passed:
        fact = f"it has passed only on: {', '.join(passed)}"
    elif arch in NVIDIA_TARGETS:
        fact = f"only an {arch} card can run it: bless it on one, or leave it out with --arch 'gfx*'"
    else:
        fact = "this code has not passed these cases whole on any device"
    return Finding(Kind.UNVALIDATED, f'require = "{require.value}": it must pass {_WHERE[require]}\n{fact}')
