"""Which entries are timed, and which times are failures."""

from collections.abc import Iterator
from dataclasses import dataclass

from irguard.drift.model import EntryDrift, Verdict
from irguard.drift.verdicts import Pair
from irguard.goldens.lowered import Lowered
from irguard.jobs.timing import TimedChange
from irguard.model import EntryId, Finding, Kind, Result, Status
from irguard.model.timings import Pace, TimedCase


@dataclass(frozen=True)
class NotTimed(Finding):
    cause: str = ""


def result_without_timing(pair: Pair, drift: EntryDrift | None, *, everything: bool) -> Result | None:
    """The result of an entry that is not to be timed. `drift` is None if it is unchanged."""
    if drift is not None and drift.verdict is Verdict.ERROR:
        return failure(pair.id, *drift.findings)
    if pair.old is None or pair.new is None:
        notes = ("it is new, so there is no old code to time",) if pair.new else ()
        return Result(pair.id, Status.NOT_RUN, notes=notes)
    if pair.old.toolchain != pair.new.toolchain:
        cause = f"its golden is of {pair.old.toolchain}, and one process cannot hold two releases of a compiler"
        return failure(pair.id, not_timed(cause))
    is_same = drift is None or drift.verdict in (Verdict.IDENTICAL, Verdict.LARGE)
    return Result(pair.id, Status.OK) if is_same and not everything else None


def not_timed(cause: str) -> Finding:
    return NotTimed(Kind.UNVALIDATED, f"it has changed, but could not be timed\n{cause}", cause=cause)


def failure(entry: EntryId, *findings: Finding) -> Result:
    return Result(entry, Status.of(findings), findings, next=f"irguard bench {entry.flags}")


def ran_other_code(timed: TimedChange, old: Lowered, new: Lowered) -> Finding | None:
    for side, ran, lowered in (("old", timed.old_programs, old), ("new", timed.new_programs, new)):
        if not ran <= lowered.identities.programs:
            message = (
                f"the code that was timed as the {side} side does not have that side's hashes\n"
                "both sides are imported into one process, so they must share no kernel through an installed package"
            )
            return Finding(Kind.NONDETERMINISTIC, message)
    return None


def too_slow(case: TimedCase, percent: float | None) -> Iterator[Finding]:
    """A case passes only if its whole interval lies within the limit, and is `slower` only if all of it lies beyond."""
    rounds = case.rounds
    if percent is None or rounds.ratio.high <= 1 + percent / 100:
        return
    if rounds.pace is Pace.SLOWER and rounds.ratio.low > 1 + percent / 100:
        yield Finding(Kind.SLOWER, f"its time changed by {rounds.ratio}; the limit is +{percent:g}%", case=case.name)
    else:
        message = (
            f"too noisy to show that it is within +{percent:g}%: {rounds.ratio}, with a floor of {rounds.floor:.1%}\n"
            "run it alone on the card, or with more --rounds"
        )
        yield Finding(Kind.UNVALIDATED, message, case=case.name)


def missed_the_change(timed: TimedChange, old: Lowered, new: Lowered) -> tuple[str, ...]:
    """Why the times say nothing, if they are of code that both sides have."""
    changed = new.identities.programs - old.identities.programs
    if not changed or not changed.isdisjoint(timed.new_programs):
        return ()
    return ("the timed cases launch none of the code that changed, which is another case's or autotune config's",)
