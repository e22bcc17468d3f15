"""What settles an entry before any command's own rules: an expected error, a failure to build, a damaged golden."""

from irguard.goldens.folder import Recorded
from irguard.jobs.lower import Lowered
from irguard.model import Entry, EntryId, Finding, Kind, Result, Status


def settled(entry: Entry, lowered: Lowered | Finding | None, recorded: Recorded | None, command: str) -> Result | None:
    """`lowered` is None if the command does not lower, and `recorded` if a damaged golden is no obstacle to it."""
    rerun = f"irguard {command} {entry.id.flags}"
    if entry.expected_error is not None:
        return _expected_error(entry, lowered, rerun)
    if isinstance(failure := entry.broken or lowered, Finding):
        return Result(entry.id, Status.of([failure]), (failure,), next=rerun)
    return _damaged(recorded) if recorded else None


def orphaned(recorded: Recorded, cause: str = "no suite declares this entry any more") -> Result:
    finding = recorded.finding(Kind.ORPHAN, cause)
    return _damaged(recorded) or Result(recorded.id, Status.ORPHAN, (finding,), next=bless_command(recorded.id))


def bless_command(entry: EntryId) -> str:
    return f"irguard bless --write {entry.flags}"


def _damaged(recorded: Recorded) -> Result | None:
    if recorded.damage is None:
        return None
    return Result(recorded.id, Status.ERROR, (recorded.damage,), next=bless_command(recorded.id.whole_file))


def _expected_error(entry: Entry, lowered: Lowered | Finding | None, rerun: str) -> Result:
    causes = lowered.findings if isinstance(lowered, Lowered) else (lowered,)
    if causes:
        detail = f" ({causes[0].message.splitlines()[0]})" if causes[0] else ""
        return Result(entry.id, Status.EXPECTED_ERROR, notes=(f"known not to build: {entry.expected_error}{detail}",))
    message = f'it builds, but is listed as an expected error ("{entry.expected_error}")\nremove it from that list'
    return Result(entry.id, Status.FAILED, (entry.placed(Finding(Kind.STALE_WAIVER, message)),), next=rerun)
