"""Tells a finding which autotune configs were in force."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from irguard.frontends import session
from irguard.frontends.tuning import Turn
from irguard.model import Finding
from irguard.model.grouping import group_by_key
from irguard.settings import sites

_MOST_IN_FULL = 3


def with_tuning(finding: Finding) -> Finding:
    """Names the configs that bear on it, unless its message has them already."""
    if session.active is None or "\nwith autotune config " in finding.message:
        return finding
    lines = lines_for(finding, session.active.tuning.taken)
    return replace(finding, message="\n".join([finding.message, *lines]))


def lines_for(finding: Finding, taken: Mapping[str, Turn]) -> Iterator[str]:
    """A finding in a kernel gets that kernel's config. One with no call stack, such as a wrong result, gets all."""
    own, others = dict(taken), {}
    if finding.stack:
        functions = sites.functions_around(sites.frames_of(finding))
        # Only Triton's autotuner has its kernel's name, so only there does a name tell another kernel.
        others = {
            words: turn
            for words, turn in taken.items()
            if turn.tuner.frontend == "triton" and turn.tuner.kernel not in functions
        }
        own = {words: turn for words, turn in taken.items() if words not in others}
    if len(own) <= _MOST_IN_FULL:
        yield from (f"with {words}" for words in own)
    else:
        yield _in_short(own)
    # What they wrote may be the cause, and a plain run would not repeat it.
    if not own and (unusual := {words: turn for words, turn in others.items() if turn.position}):
        yield f"{_in_short(unusual)}, which ran before"


def _in_short(taken: Mapping[str, Turn]) -> str:
    kernels = group_by_key((turn.position, f"`{turn.tuner.kernel}`") for turn in taken.values())
    parts = (f"config {position + 1} of {', '.join(dict.fromkeys(names))}" for position, names in kernels.items())
    return f"with autotune {'; '.join(parts)}"
