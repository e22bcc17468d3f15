"""The names of entries."""

import glob
import shlex
from typing import NamedTuple

ANY = "*"
"""Stands for the part of an id that is not known, as when a golden file cannot be read."""

FileKey = tuple[str, str]
"""The suite and flavor of a golden file."""


class EntryId(NamedTuple):
    suite: str
    config: str
    arch: str
    flavor: str

    def __str__(self) -> str:
        return "/".join(self)

    @property
    def file(self) -> FileKey:
        return self.suite, self.flavor

    @property
    def whole_file(self) -> "EntryId":
        """Selects every entry of this one's golden file."""
        return self._replace(config=ANY, arch=ANY)

    @property
    def flags(self) -> str:
        """Selects this entry on a command line."""
        known = [(name, part) for name, part in zip(self._fields, self, strict=True) if part != ANY]
        return " ".join(flag(name, glob.escape(part)) for name, part in known)


def flag(name: str, value: str) -> str:
    return f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
