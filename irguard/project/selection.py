"""The part of the matrix that a command is about."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar

from irguard.model import ANY, EntryId, FileKey, flag

T = TypeVar("T")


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
        if not (self.suite or self.config or self.arch or self.flavor):
            return True
        return all(self.allows(part, value) for part, value in zip(entry._fields, entry, strict=True))

    def allows_file(self, key: FileKey) -> bool:
        return self.allows("suite", key[0]) and self.allows("flavor", key[1])

    def sharded(self, items: Sequence[T]) -> Sequence[T]:
        index, count = self.shard or (1, 1)
        return items[index - 1 :: count]

    @property
    def takes_whole_files(self) -> bool:
        return self.shard is None and all(not patterns or ANY in patterns for patterns in (self.config, self.arch))

    @property
    def flags(self) -> str:
        flags = [flag(part, pattern) for part in EntryId._fields for pattern in getattr(self, part)]
        return " ".join(flags + ([f"--shard {self.shard[0]}/{self.shard[1]}"] if self.shard else []))


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])
