"""The parts of a report that come from the logs of emulated tests, or of a script."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from irguard.devices.run_log import Ending, RunLog
from irguard.model import Finding, Status
from irguard.render import findings
from irguard.render.run.report import NotChecked

_CHECKED = (Ending.PASSED, Ending.FINDING, Ending.FAILED)


def as_entry(name: str, ending: Ending, found: Sequence[Finding], root: Path) -> dict[str, Any]:
    """Like an entry of a command. Only a suite or a pinned test can be `validated`."""
    status = Status.of(found) if found or ending is Ending.PASSED else Status.NOT_RUN
    entry = {"id": name, "status": status.value, "device": "emulator", "validated": False, "ending": ending.value}
    return {**entry, "findings": [findings.as_data(finding, root) for finding in found]}


def not_checked(logs: Mapping[str, tuple[RunLog, Ending]], failing: set[str]) -> Iterator[NotChecked]:
    for name, (log, ending) in logs.items():
        lack = log.too_large or log.needs_hip or log.unanswered or ""
        if ending not in _CHECKED:
            detail = lack or "; ".join(finding.headline for finding in log.findings)
            yield NotChecked(name, ending.value, detail, name in failing)
        elif lack:
            yield NotChecked(name, "stopped before its end", lack, name in failing)
        if log.searched and not log.searched.has_started:
            yield NotChecked(name, "not searched", log.searched.headline.rpartition("\n")[2])
        elif log.searched and log.searched.unfinished:
            yield NotChecked(name, "the time for the search ran out", ", ".join(log.searched.unfinished))
    for kernel in sorted({kernel for log, _ in logs.values() for kernel in log.first_config_only}):
        yield NotChecked(kernel, "only the first autotune config ran")
