"""The report of `irguard emulate`."""

from pathlib import Path

from irguard.devices.run_log import RunLog
from irguard.model import Finding, Kind
from irguard.render import emulated_runs
from irguard.render.run import of_logs
from irguard.render.run.report import RunReport


def report_of(name: str, arch: str, root: Path, log: RunLog, status: int | None) -> RunReport:
    """`status` is the script's own."""
    ending, found = log.ending("failed" if status else "passed"), list(log.findings)
    place = (str(path), None) if (path := root / name).is_file() else (None, None)
    if status and not found:
        found.append(Finding(Kind.ERROR, f"the script failed, with status {status}", *place))
    elif log.too_large or log.needs_hip:
        found.append(Finding(Kind.UNCHECKED, log.unchecked(None).message, *place))
    elif not log.launches and not found:
        found.append(Finding(Kind.UNVALIDATED, "the script launched no kernel, so nothing was checked", *place))
    return RunReport(
        command=f"irguard emulate --arch {arch} {name}",
        category=f"emulate {arch} {name}",
        root=root,
        summary=f"the script {ending.value}",
        fails=bool(found),
        entries=[of_logs.as_entry(name, ending, found, root)],
        found=[(finding, name) for finding in found],
        not_checked=[*of_logs.not_checked({name: (log, ending)}, {name})],
        notes=[*emulated_runs.of_launches([log], "--autotune")],
        coverage=log.coverage,
    )
