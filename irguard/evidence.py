"""When recorded evidence still holds, and whether it is enough."""

from collections.abc import Collection

from irguard.findings import Finding, Kind
from irguard.goldens import Golden
from irguard.settings import Require
from irguard.tasks import Lowered

_ENOUGH = {Require.RUN: ("emulator", "cuda", "rocm"), Require.GPU: ("cuda", "rocm"), Require.SILICON: ("rocm",)}
_WHERE = {Require.RUN: "somewhere", Require.GPU: "on a GPU", Require.SILICON: "on its own AMD architecture"}


def still_holding(golden: Golden | None, lowered: Lowered) -> tuple[str, ...]:
    """Where this very code has passed these very cases."""
    if golden is None or golden.evidence is None:
        return ()
    same = (golden.fingerprint, golden.evidence.cases) == (lowered.fingerprint, lowered.cases)
    return golden.evidence.passed if same else ()


def shortfall(require: Require, passed: Collection[str], lowered: Lowered) -> Finding | None:
    if require is Require.NONE or (require is Require.RUN and not lowered.has_reference):
        return None
    if any(device in passed for device in _ENOUGH[require]):
        return None
    if not lowered.has_reference:
        fact = "none of its cases has a reference"
    elif passed:
        fact = f"it has passed only on: {', '.join(passed)}"
    else:
        fact = "this code has not passed these cases whole on any device"
    return Finding(Kind.UNVALIDATED, f'require = "{require.value}": it must pass {_WHERE[require]}\n{fact}')
