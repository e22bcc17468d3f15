"""Entries' names, and the part of the matrix that a command is about."""

import glob
import shlex
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

ANY = "*"
"""Stands for the part of an id that is not known, as when a golden file cannot be read."""


class EntryId(NamedTuple):
    suite: str
    config: str
    arch: str
    flavor: str

    def __str__(self) -> str:
        return "/".join(self)

    @property
    def flags(self) -> str:
        """Selects this entry on a command line."""
        known = [(name, part) for name, part in zip(self._fields, self, strict=True) if part != ANY]
        return " ".join(_flag(name, glob.escape(part)) for name, part in known)


@dataclass(frozen=True)
class Selection:
    """Globs for each part of an id. With none, a part is not restricted."""

    suite: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    arch: tuple[str, ...] = ()
    flavor: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    """Number `i` of `n`, from 1."""

    def allows(self, part: str, value: str) -> bool:
        patterns = getattr(self, part)
        return not patterns or value in (ANY, *patterns) or any(fnmatchcase(value, pattern) for pattern in patterns)

    def matches(self, entry: EntryId) -> bool:
        return all(self.allows(part, value) for part, value in zip(entry._fields, entry, strict=True))

    @property
    def takes_whole_files(self) -> bool:
        return self.shard is None and all(not patterns or ANY in patterns for patterns in (self.config, self.arch))

    @property
    def flags(self) -> str:
        parts = [field.name for field in fields(self) if field.name != "shard"]
        flags = [_flag(part, pattern) for part in parts for pattern in getattr(self, part)]
        return " ".join(flags + ([f"--shard {self.shard[0]}/{self.shard[1]}"] if self.shard else []))

    def on_flavors(self, *flavors: str) -> "Selection":
        return replace(self, flavor=flavors)


def _flag(name: str, value: str) -> str:
    return f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
