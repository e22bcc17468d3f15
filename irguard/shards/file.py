"""A shard's file. It is JSON, since it may come from the artifacts of anyone's pull request."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from irguard.model import CannotStart
from irguard.model.version import VERSION
from irguard.project.matrix import Matrix
from irguard.project.parts import RunPart
from irguard.project.selection import Selection
from irguard.pytest_runs.record import PytestRun
from irguard.render.output import empty_earlier, require_writable, write_output
from irguard.shards.checkout import Checkout
from irguard.shards.plain import Places, from_plain, to_plain


@dataclass(frozen=True)
class CommandRun:
    selection: Selection
    """Of the whole run."""
    compilers: dict[str, str]
    """By flavor."""
    part: RunPart

    @property
    def command(self) -> str:
        return " ".join(filter(None, ["irguard", self.part.command, self.selection.flags])) + self.part.options


@dataclass(frozen=True)
class Shard:
    number: int
    count: int
    checkout: Checkout
    entries: CommandRun | None = None
    tests: PytestRun | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.number <= self.count or (self.entries is None) == (self.tests is None):
            raise ValueError("it is no shard of a command or of pytest")

    @property
    def command(self) -> str:
        run = self.entries or self.tests
        assert run is not None
        return run.command


class ShardFile:
    """Make it before the work, so that it notes the checkout that the work is done on."""

    def __init__(self, path: Path, option: str, shard: tuple[int, int] | None, root: Path) -> None:
        self._path, self._option, self._numbers, self._root = path, option, shard or (1, 1), root
        require_writable(path, option)
        self._checkout = Checkout.at(root)
        empty_earlier(path, option)

    def write_entries(self, selection: Selection, matrix: Matrix, part: RunPart) -> None:
        compilers = {flavor: str(toolchain) for flavor, toolchain in matrix.toolchains.items()}
        self._write(Shard(*self._numbers, self._checkout, CommandRun(replace(selection, shard=None), compilers, part)))

    def write_tests(self, run: PytestRun) -> None:
        self._write(Shard(*self._numbers, self._checkout, tests=run))

    def _write(self, shard: Shard) -> None:
        document = {"irguard": VERSION, "shard": to_plain(shard, Places(self._root))}
        write_output(self._path, self._option, f"{json.dumps(document)}\n")


def read(path: Path, root: Path) -> Shard:
    try:
        if not (text := path.read_bytes()):
            raise CannotStart(f"{path} is empty, so its shard did not finish")
        document = json.loads(text)
        if not isinstance(document, dict) or document.keys() != {"irguard", "shard"}:
            raise CannotStart(f"{path} is no shard's file; write one with --shard-file, or --irguard-shard-file")
        if document["irguard"] != VERSION:
            raise CannotStart(f"{path} was written by irguard {document['irguard']!s:.40}, and this is {VERSION}")
        return from_plain(Shard, document["shard"], Places(root))
    except OSError as error:
        raise CannotStart(f"{path} cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise CannotStart(f"{path} is damaged: {error}") from error
