"""What commands do for a golden of an older format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from irguard.goldens.format import Golden
from irguard.goldens.lowered import Lowered
from irguard.model import Entry, Finding


def as_recorded(entry: Entry, golden: Golden | None) -> Entry:
    """An older golden is compared only on what it recorded, so nothing else is lowered, and nothing else can fail."""
    return entry if golden is None or golden.further is not None else replace(entry, has_further_hashes=False)


def not_pinned_by(old: Golden | None, new: Lowered | Finding | None) -> tuple[str, ...]:
    if old is None or not isinstance(new, Lowered):
        return ()
    return tuple(new.not_hashed) if old.launches else ("the launches",)


def notes_on_older_goldens(entries: Iterable[tuple[Golden | None, tuple[str, ...]]]) -> Iterator[str]:
    """Each golden comes with what it does not pin."""
    counts, lacks = Counter[int](), dict[int, dict[str, None]]()
    for old, missing in entries:
        if old and missing:
            counts[old.format] += 1
            lacks.setdefault(old.format, {}).update(dict.fromkeys(missing))
    for format, count in sorted(counts.items()):
        yield (
            f"the goldens of {count} of these entries are of format {format}, and do not yet pin "
            f"{'; '.join(lacks[format])}\n"
            "to upgrade them, which keeps their hashes and evidence: irguard bless --write"
        )
