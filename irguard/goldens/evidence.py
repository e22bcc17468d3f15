"""When recorded evidence still holds, and whether it is enough."""

from collections.abc import Collection

from irguard import devices
from irguard.goldens.format import Golden
from irguard.model import Finding, Fingerprint, Kind, Level

_WHERE = {Level.RUN: "somewhere", Level.GPU: "on a GPU", Level.SILICON: "on its own AMD architecture"}


def still_holding(golden: Golden | None, fingerprint: Fingerprint, cases: str) -> tuple[str, ...]:
    """The devices on which this same code has passed these same cases."""
    if golden is None or golden.evidence is None:
        return ()
    return golden.evidence.passed if (golden.fingerprint, golden.evidence.cases) == (fingerprint, cases) else ()


def shortfall(require: Level, passed: Collection[str], has_reference: bool) -> Finding | None:
    if require is Level.NONE or (require is Level.RUN and not has_reference):
        return None
    if any(devices.KINDS[device].evidence.meets(require) for device in passed):
        return None
    if not has_reference:
        fact = "none of its cases has a reference"
    elif passed:
        fact = f"it has passed only on: {', '.join(passed)}"
    else:
        fact = "this code has not passed these cases whole on any device"
    return Finding(Kind.UNVALIDATED, f'require = "{require.value}": it must pass {_WHERE[require]}\n{fact}')
