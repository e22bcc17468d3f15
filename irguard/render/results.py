"""An outcome as text or as JSON."""

import collections
import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from irguard.model import Outcome, Result, Status
from irguard.model.grouping import group_by_key
from irguard.render import causes, findings
from irguard.render.text import and_more, printable, printable_lines

_ALWAYS_SHOWN = (Status.ERROR, Status.FAILED)
_SHOWN_OTHERS = 5
_SHOWN_CHANGES = 40
_RED, _GREEN, _BOLD = "1;31", "1;32", "1"


def as_json(outcome: Outcome, root: Path, **sections: Any) -> str:
    entries = [as_data(result, root) for result in outcome.results]
    return json.dumps({"version": 1, "entries": entries, **sections}, indent=1)


def as_data(result: Result, root: Path) -> dict[str, Any]:
    extras = {"notes": result.notes, "next": result.next, "evidence": result.evidence, "change": result.change}
    return {
        "id": str(result.id),
        "status": result.status.value,
        "device": result.device,
        "validated": result.validated,
        "findings": [findings.as_data(found, root) for found in result.findings],
        **{name: value for name, value in extras.items() if value},
    }


def as_text(outcome: Outcome, root: Path) -> str:
    listed = outcome.command == "list"
    failures = [r for r in outcome.results if r.status in _ALWAYS_SHOWN or (r.status.is_failure and not listed)]
    blocks = [
        "\n".join(map(printable, _rows(outcome.results) if listed else _changes(outcome.results))),
        "\n".join(notes([result for result in outcome.results if not result.status.is_failure])),
        *_failures(failures, root),
        "\n".join(
            [
                _styled(summary(outcome), _style_of(outcome)),
                *(line for note in outcome.notes for line in printable_lines(note)),
            ]
        ),
    ]
    return "\n\n".join(filter(None, blocks))


def describe(result: Result, root: Path, others: Sequence[Result] = (), style: str = "") -> str:
    """One failure, ending with the command to run next."""
    lines = []
    for cause in causes.among(result.findings):
        finding = cause.first
        case = f", case {finding.case}" if finding.case else ""
        lines.append(_styled(printable(f"{result.id}{case}: {finding.kind.value}"), style))
        lines += [f"  {line}" for line in findings.lines(cause, root)]
    lines += [f"  {line}" for note in result.notes for line in printable_lines(note)]
    if others:
        more = and_more(len(others) - _SHOWN_OTHERS)
        lines.append(printable(f"  the same in: {', '.join(str(other.id) for other in others[:_SHOWN_OTHERS])}{more}"))
    command = _common_command(result, others)
    lines.append(f"  {'next' if '--write' in command or command == 'irguard waive' else 'rerun'}: {printable(command)}")
    return "\n".join(lines)


def _common_command(result: Result, others: Sequence[Result]) -> str:
    """A rerun selects one of the entries, but a command that writes must select them all."""
    command = result.next or ""
    if not others or "--write" not in command:
        return command
    shared = {
        part: "*" for part in result.id._fields if any(getattr(t.id, part) != getattr(result.id, part) for t in others)
    }
    return command.replace(result.id.flags, result.id._replace(**shared).flags).rstrip()


def _failures(results: Sequence[Result], root: Path) -> Iterator[str]:
    ordered = sorted(results, key=lambda result: (list(Status).index(result.status), result.id))
    for first, *others in group_by_key(((_what_failed(it), it.notes), it) for it in ordered).values():
        yield describe(first, root, others, _RED)


def _what_failed(result: Result) -> object:
    """Entries that fail at the same lines are listed once, although their sizes and addresses differ."""
    return frozenset(map(causes.cause_of, result.findings)) if result.status is Status.FAILED else result.findings


def notes(results: Sequence[Result]) -> Iterator[str]:
    noted = group_by_key(((result.id.suite, note), result.id) for result in results for note in result.notes)
    for (_, note), ids in noted.items():
        subject, lines = printable(f"{ids[0]}{and_more(len(ids) - 1)}:"), printable_lines(note)
        yield "\n  ".join([subject, *lines]) if lines[1:] else f"{subject} {lines[0]}"


def _rows(results: Sequence[Result]) -> Iterator[str]:
    width = max(len(str(result.id)) for result in results)
    for result in results:
        state = result.status.value
        if result.status is Status.OK:
            state = f"validated on {', '.join(result.evidence)}" if result.validated else "recorded, not validated"
        elif result.status is Status.DRIFT:
            state += f": {result.findings[0].message}"
        yield f"{result.id!s:{width}}  {state}"


def _changes(results: Sequence[Result]) -> Iterator[str]:
    changed = [result for result in results if result.change not in (None, "unchanged")]
    for result in changed[:_SHOWN_CHANGES]:
        yield f"{result.change:9}{result.id}" + (f"  passed on {', '.join(result.evidence)}" if result.evidence else "")
    if len(changed) > _SHOWN_CHANGES:
        yield f"... and {len(changed) - _SHOWN_CHANGES} more; --json lists them all"


def summary(outcome: Outcome) -> str:
    results = outcome.results
    statuses = collections.Counter(result.status for result in results)
    parts = [f"{statuses[status]} {status.value}" for status in reversed(Status) if statuses[status]]
    if not_validated := sum(result.status is Status.OK and not result.validated for result in results):
        parts[0] += f" ({not_validated} not validated)"
    changes = collections.Counter(result.change for result in results if result.change)
    summary = f"{outcome.command}: {len(results)} {'entry' if len(results) == 1 else 'entries'}"
    summary += f": {', '.join(parts)}" if parts else ""
    if changes and not outcome.failed:
        summary += f"; {', '.join(f'{count} {change}' for change, count in sorted(changes.items()))}"
    return summary


def _style_of(outcome: Outcome) -> str:
    return _BOLD if outcome.command == "list" else _RED if outcome.failed else _GREEN


def _styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text
