"""What settles an entry before any command's own rules: an expected error, a failure to build, a damaged golden."""

import re
from dataclasses import replace

from irguard.goldens.folder import Recorded
from irguard.goldens.lowered import Lowered
from irguard.model import Entry, EntryId, ExpectedError, Finding, Kind, Result, Skip, Status, UserMistake
from irguard.project import unchecked


def early_result(
    entry: Entry, lowered: Lowered | Finding | None, recorded: Recorded | None, command: str
) -> Result | None:
    """`lowered` is None if the command does not lower, and `recorded` if a damaged golden is no obstacle to it."""
    if entry.expected_error is not None:
        return _expected_error(entry, entry.expected_error, lowered, f"irguard {command} {entry.id.flags}")
    if isinstance(failure := entry.broken or lowered, Skip):
        return skipped(entry.id, failure)
    if isinstance(failure, Finding):
        next = unchecked.next_command(failure, f"irguard {command} {entry.id.flags}")
        return Result(entry.id, Status.of([failure]), (failure,), next=next)
    return _damaged(recorded) if recorded else None


def skipped(entry: EntryId, skip: Skip) -> Result:
    return Result(entry, Status.NOT_RUN, notes=(f"not pinned: {skip.message}",))


def orphaned(recorded: Recorded, cause: str = "no suite declares this entry any more") -> Result:
    finding = recorded.finding(Kind.ORPHAN, cause)
    return _damaged(recorded) or Result(recorded.id, Status.ORPHAN, (finding,), next=bless_command(recorded.id))


def bless_command(entry: EntryId) -> str:
    return f"irguard bless --write {entry.flags}"


def _damaged(recorded: Recorded) -> Result | None:
    if recorded.damage is None:
        return None
    repair = f"irguard check {recorded.id.flags}" if recorded.is_untouchable else bless_command(recorded.id.whole_file)
    return Result(recorded.id, Status.ERROR, (recorded.damage,), next=repair)


def _expected_error(entry: Entry, expected: ExpectedError, lowered: Lowered | Finding | None, rerun: str) -> Result:
    known = f"known not to build: {expected.reason}"
    if lowered is None:
        return Result(entry.id, Status.EXPECTED_ERROR, notes=(known,))
    causes = lowered.findings if isinstance(lowered, Lowered) else (lowered,)
    if not causes:
        message = f'it builds, but is listed as an expected error ("{expected.reason}")\nremove it from that list'
        return Result(entry.id, Status.FAILED, (entry.placed(Finding(Kind.STALE_WAIVER, message)),), next=rerun)
    for cause in causes:
        if objection := _objection(entry, expected, cause):
            message = f'{cause.message}\nthis is not the expected error ("{expected.reason}"): {objection}'
            return Result(entry.id, Status.ERROR, (entry.placed(replace(cause, message=message)),), next=rerun)
    return Result(entry.id, Status.EXPECTED_ERROR, notes=(f"{known} ({causes[0].headline})",))


def _objection(entry: Entry, expected: ExpectedError, cause: Finding) -> str:
    if expected.match is not None:
        return "" if re.search(expected.match, cause.message) else f"its message does not match {expected.match!r}"
    is_never_meant = cause.message.startswith(("NameError", "UnboundLocalError", "SyntaxError", "timed out", "hung"))
    if isinstance(cause, UserMistake) and (is_never_meant or cause.file in (None, entry.suite.file)):
        return (
            "it looks like a mistake in the suite\nif it is meant, say so with irguard.ExpectedError(reason, match=...)"
        )
    return ""
