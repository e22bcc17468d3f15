"""The report of a command."""

from collections.abc import Iterator
from pathlib import Path

from irguard.model import Finding, Kind, Outcome, Result, Status
from irguard.render import results
from irguard.render.run.report import WHOLE_RUN, NotChecked, RunReport

_REASONS = {
    Status.ERROR: "ended with an error",
    Status.UNSUPPORTED: "the device cannot run it faithfully",
    Status.UNVALIDATED: "not validated",
    Status.EXPECTED_ERROR: "known not to build",
    Status.NOT_RUN: "not run",
}


def report_of(outcome: Outcome, root: Path, flags: str = "", refusal: str | None = None) -> RunReport:
    """`flags` are those that select the entries. `refusal` says why a run fails although none of them does."""
    found = [(finding, str(result.id)) for result in outcome.results for finding in result.findings]
    if refusal:
        found.append((Finding(Kind.UNVALIDATED, refusal), WHOLE_RUN))
    gpus = sorted({result.device or "emulator" for result in outcome.results} - {"emulator"})
    return RunReport(
        command=f"irguard {outcome.command} {flags}".strip(),
        category=" ".join(filter(None, [outcome.command, flags, *gpus])),
        root=root,
        summary=results.summary(outcome),
        fails=outcome.failed or refusal is not None,
        entries=[results.as_data(result, root) for result in outcome.results],
        found=found,
        not_checked=[each for result in outcome.results for each in _not_checked(result)],
        notes=[*results.notes(outcome.results), *outcome.notes],
        coverage=outcome.coverage,
    )


def _not_checked(result: Result) -> Iterator[NotChecked]:
    if result.status in _REASONS:
        details = [finding.headline for finding in result.findings] or result.notes
        yield NotChecked(str(result.id), _REASONS[result.status], "; ".join(details), result.status.is_failure)
    elif result.status is Status.OK and not result.validated:
        yield NotChecked(str(result.id), "passed, but is not validated")
