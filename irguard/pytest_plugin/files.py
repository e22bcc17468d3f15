"""The files that an emulated pytest is asked to write."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pytest

from irguard.model import CannotStart
from irguard.pytest_runs.conclusion import Conclusion
from irguard.render import coverage
from irguard.render.output import require_writable
from irguard.shards.file import ShardFile

_SHARD_FILE = "--irguard-shard-file"


class Files:
    def __init__(self, config: pytest.Config, root: Path, shard: tuple[int, int] | None) -> None:
        given = config.known_args_namespace
        self._root, self._numbers = root, shard
        self.lcov: Path | None = given.irguard_coverage and config.invocation_params.dir / given.irguard_coverage
        self.shard: ShardFile | None = None
        self.need_coverage = bool(self.lcov or given.irguard_shard_file)

    def pytest_configure(self, config: pytest.Config) -> None:
        if hasattr(config, "workerinput"):
            return  # the controller writes them, and a worker's folder may be a copy with no git
        try:
            if path := _path_of(_SHARD_FILE, config):
                self.shard = ShardFile(path, _SHARD_FILE, self._numbers, self._root)
        except CannotStart as error:
            raise pytest.UsageError(f"irguard: {error}") from error

    def writers(self, conclusion: Conclusion) -> Iterator[tuple[str, Callable[[], None]]]:
        """What each file is, and the function that writes it."""
        if self.lcov:
            yield "the coverage", partial(coverage.write, conclusion.coverage, self._root, self.lcov)
        if self.shard:
            yield "the shard's file", partial(self.shard.write_tests, conclusion.run)


def _path_of(option: str, config: pytest.Config) -> Path | None:
    if (given := config.getoption(option)) is None:
        return None
    folder = config.invocation_params.dir
    require_writable(path := folder / given, option)
    # pytest looks for its settings before it knows a plugin's options, from every argument that is a path.
    if option in config.invocation_params.args and path.exists() and not path.resolve().is_relative_to(folder):
        raise CannotStart(f"{given} exists, so pytest looked for its settings there; write {option}={given}")
    return Path(path)
