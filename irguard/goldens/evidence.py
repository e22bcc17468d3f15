"""Whether an entry has passed on enough devices for the setting `require`."""

from collections.abc import Collection

from irguard import devices
from irguard.model import OWN_ASSERTIONS, Entry, Finding, Kind, Level
from irguard.model.targets import EMULATED

_WHERE = {Level.RUN: "somewhere", Level.GPU: "on a GPU", Level.SILICON: "on its own architecture"}


def shortfall(require: Level, passed: Collection[str], has_reference: bool, entry: Entry) -> Finding | None:
    arch = entry.id.arch
    if require is Level.NONE or (require is Level.RUN and not has_reference):
        return None
    levels = [Level.RUN if each == OWN_ASSERTIONS else devices.KINDS[each].on(arch).evidence for each in passed]
    if has_reference and any(level.meets(require) for level in levels):
        return None
    if not has_reference:
        fact = entry.suite.kind.lack_of_reference
    elif passed:
        fact = f"it has passed only on: {', '.join(passed)}"
    elif arch not in EMULATED:
        fact = f"only an {arch} card can run it: bless it on one, or leave it out with --arch"
    else:
        fact = "this code has not passed these cases whole on any device"
    return Finding(Kind.UNVALIDATED, f'require = "{require.value}": it must pass {_WHERE[require]}\n{fact}')
