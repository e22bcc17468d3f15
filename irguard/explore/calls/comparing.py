"""Judges a call that is made in another way by the same call as the test makes it."""

from collections.abc import Callable
from dataclasses import replace

from irguard.devices.options import TooLarge
from irguard.explore.calls.repeater import CallOptions, CallResults, Repeater
from irguard.explore.refusals import is_irguards_own, is_meant
from irguard.explore.rounding import Mismatch, epsilon_of, is_exact, nudge
from irguard.explore.tried import Depth, Tried
from irguard.isolation import blame
from irguard.model import Finding, Kind, LaunchError


def after_exception(error: Exception) -> Tried:
    """For a call that the test has made without one. A launch's own fault is in the device's log."""
    finding = blame.from_exception(error)
    if isinstance(error, LaunchError) or is_irguards_own(error):
        return Tried(Depth.SKIPPED, cause=finding.headline)
    if is_meant(error):
        return Tried(Depth.REFUSED, cause=finding.headline)
    return Tried(Depth.WHOLE, (finding,))


def compare_calls(
    repeater: Repeater, usual: CallOptions, other: CallOptions, blamed: Callable[[str], Finding], compares: bool = True
) -> Tried:
    """Every symptom has the same cause, so they make one finding. `blamed` makes it from the first."""
    log = repeater.device.log
    try:
        want = repeater.make(usual)
    except Exception as error:
        log.take_findings()
        return Tried(Depth.SKIPPED, cause=f"the usual call fails too: {blame.from_exception(error).headline}")
    known, symptom = len(log.findings), None
    try:
        got = repeater.make(other)
    except TooLarge:  # as with a loop whose bound was read in the wrong place
        if not log.findings[known:]:
            raise
    except Exception as error:
        tried = after_exception(error)
        if tried.depth is Depth.REFUSED or not (tried.findings or log.findings[known:]):
            log.take_findings()
            return tried
        symptom = _symptom(tried.findings[0], "it raises") if tried.findings else None
    else:
        if compares and not log.findings[known:]:
            symptom = _difference(repeater, usual, got, want, other)
    found = log.take_findings()[known:]
    # With small tensors, a wrap only follows from an index that was read in the wrong place.
    if other.spans_far and (wraps := [finding for finding in found if finding.kind is Kind.OFFSET_OVERFLOW]):
        return Tried(Depth.COMPARED, tuple(wraps))
    if found and found[0].kind is Kind.UNSUPPORTED:
        return Tried(Depth.SKIPPED, cause=found[0].headline)
    symptom = _symptom(found[0], f"{found[0].kind.value}:") if found else symptom
    return Tried(Depth.COMPARED if compares else Depth.WHOLE, () if symptom is None else (blamed(symptom),))


def _symptom(finding: Finding, how: str) -> str:
    return f"{how} {finding.headline}" + (f", at {finding.file}:{finding.line}" if finding.file else "")


def _difference(
    repeater: Repeater, usual: CallOptions, got: CallResults, want: CallResults, other: CallOptions
) -> str | None:
    """None if rounding, torch's seed or the wrapper's own state explains it."""
    wanted = {name: it for name, it in want.values.items() if not any(f"`{each}`" in name for each in other.frozen)}
    if missing := [name for name, value in wanted.items() if name not in got.values and value.any()]:
        return f"{missing[0]} is missing"
    pairs = {name: Mismatch.of(got.values[name], value) for name, value in wanted.items() if name in got.values}
    epsilon = max(repeater.epsilon, epsilon_of(value.dtype for value in wanted.values()))
    epsilons = {name: 0 if is_exact(wanted[name].dtype) else epsilon for name in pairs}
    if not (wrong := {name: pair for name, pair in pairs.items() if not pair.is_small(epsilons[name])}):
        return None
    nudged = repeater.make(
        replace(usual, prepare=lambda tensors: nudge(tensors.values(), breaks_ties=True), seed=1)
    ).values
    for name, pair in wrong.items():
        if name in nudged and not pair.is_unstable(Mismatch.of(got.values[name], nudged[name])):
            return f"in {name}, {pair.described(epsilon)}"
    return None
