"""The files that an emulated pytest is asked to write."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from irguard.model import CannotStart
from irguard.pytest_runs.conclusion import Conclusion
from irguard.pytest_runs.reporting import report_of
from irguard.render.run.files import ReportFiles
from irguard.shards.file import ShardFile

_PREFIX = "--irguard-"
_SHARD_FILE = "--irguard-shard-file"


class Files:
    def __init__(self, config: pytest.Config, root: Path, shard: tuple[int, int] | None) -> None:
        given, folder = config.known_args_namespace, config.invocation_params.dir
        self._root, self._numbers = root, shard
        self._shard_path: Path | None = given.irguard_shard_file and folder / given.irguard_shard_file
        self.reports = ReportFiles.asked_by(given, folder, _PREFIX)
        self.shard: ShardFile | None = None
        self.need_coverage = self.reports.need_coverage or self._shard_path is not None

    def pytest_configure(self, config: pytest.Config) -> None:
        if hasattr(config, "workerinput"):
            return  # the controller writes them, and a worker's folder may be a copy with no git
        try:
            self.reports.prepare(self._shard_path)
            for name, path in self.reports.paths.items():
                _require_own_settings(_PREFIX + name, path, config)
            if self._shard_path:
                _require_own_settings(_SHARD_FILE, self._shard_path, config)
                self.shard = ShardFile(self._shard_path, _SHARD_FILE, self._numbers, self._root)
        except CannotStart as error:
            raise pytest.UsageError(f"irguard: {error}") from error

    def try_to_write(self, conclusion: Conclusion) -> Iterator[CannotStart]:
        try:
            if self.shard:
                self.shard.write_tests(conclusion.run)
        except CannotStart as error:
            yield error
        if self.reports.paths:
            yield from self.reports.try_to_write(report_of(conclusion, self._numbers))


def _require_own_settings(option: str, path: Path, config: pytest.Config) -> None:
    """pytest looks for its settings before it knows a plugin's options, from every argument that is a path."""
    is_outside = not path.resolve().is_relative_to(config.invocation_params.dir)
    if option in config.invocation_params.args and path.exists() and is_outside:
        given = config.getoption(option)
        raise CannotStart(f"{given} exists, so pytest looked for its settings there; write {option}={given}")
