"""Makes pytest collect a project's entries. pytest loads this in every project, so it imports next to nothing."""

import glob
import os
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from irguard.model import CannotStart
from irguard.render.output import FORMATS
from irguard.settings import asks_for_a_gate, existing_tests
from irguard.settings.search import DEFAULT_SECONDS
from irguard.subjects import PINNED

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_SETTINGS = pytest.StashKey[Path]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("irguard")
    group.addoption(
        "--irguard-device",
        choices=("auto", "emulator", "rocm", "cuda"),
        help="fail the silicon items if this GPU (auto: any) is absent; `emulator` leaves them out",
    )
    group.addoption("--irguard-no-cache", action="store_true", help="neither read nor write cached results")
    group.addoption("--irguard-emulate", metavar="ARCH", help="run the tests on an emulated card, with the sanitizers")
    group.addoption("--irguard-budget", type=existing_tests.seconds, metavar="SECONDS", help="the most for one test")
    group.addoption("--irguard-autotune", choices=existing_tests.AUTOTUNE, help="all: try each autotune config")
    group.addoption(
        "--irguard-setup", metavar="FILE", help="a file, module or module:function to run before conftest.py"
    )
    for name, text in FORMATS.items():
        group.addoption(f"--irguard-{name}", type=Path, metavar="FILE", help=text)
    group.addoption("--irguard-shard", metavar="I/N", help="run the I-th of N parts of the emulated tests")
    group.addoption("--irguard-shard-file", type=Path, metavar="FILE", help="write this, for `irguard merge`")
    group.addoption("--irguard-reach", action="store_true", help="list the tensor sizes at which offsets wrap")
    group.addoption("--irguard-explore", action="store_true", help="also search from each test function for a bug")
    group.addoption(
        "--irguard-explore-seconds",
        type=existing_tests.seconds,
        metavar="SECONDS",
        help=f"for each test function (default: {DEFAULT_SECONDS})",
    )
    group.addoption("--irguard-seed", type=int, metavar="S", help="of the search (default: 0)")
    group.addoption("--irguard-trial", metavar="NAME", help="run again the one trial that a finding names")
    group.addoption(
        "--irguard-waive",
        action="store_true",
        help="add a waiver to pyproject.toml for each finding and unchecked test",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    given = early_config.known_args_namespace
    is_asked = given.irguard_emulate is not None
    if not is_asked and (given.irguard_explore or given.irguard_trial is not None):
        raise pytest.UsageError("irguard: the search runs on an emulated card; add --irguard-emulate gfx950")
    if not is_asked and (given.irguard_shard or given.irguard_shard_file):
        raise pytest.UsageError(
            "irguard: only emulated tests have shards; add --irguard-emulate gfx950, "
            "or divide the gate with `irguard check --shard` and `irguard run --shard`"
        )
    files = [name for name in FORMATS if getattr(given, f"irguard_{name.replace('-', '_')}")]
    if not is_asked and files and files != ["coverage"]:
        raise pytest.UsageError(
            f"irguard: --irguard-{files[0]} is for emulated tests; add --irguard-emulate gfx950, "
            f"or use `irguard run --{files[0]}`"
        )
    steers_search = given.irguard_explore_seconds is not None or given.irguard_seed is not None
    if steers_search and not (given.irguard_explore or given.irguard_trial is not None):
        raise pytest.UsageError("irguard: --irguard-explore-seconds and --irguard-seed need --irguard-explore")
    if is_asked and not early_config.pluginmanager.has_plugin(PINNED):
        from irguard.pytest_plugin.emulating import start

        start(early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "irguard: an entry's check, or its run on a device")
    if _is_emulating(config):
        return
    asked_for = {(config.invocation_params.dir / arg.partition("::")[0]).resolve() for arg in config.args}
    # With `-c ci/pytest.ini` the root directory is not the project's.
    folders = (folder for path in (config.rootpath, *sorted(asked_for)) for folder in (path, *path.parents))
    if pyproject := next((file for folder in folders if _has_a_gate(file := folder / "pyproject.toml")), None):
        config.stash[_SETTINGS] = pyproject
        # Asking for all of `testpaths`, however it is spelled, is asking for all the tests.
        testpaths = {path.resolve() for pattern in config.getini("testpaths") for path in _matching(config, pattern)}
        has_no_node = not any("::" in arg for arg in config.args)
        is_default = config.args_source is pytest.Config.ArgsSource.TESTPATHS
        wants_all = is_default or (testpaths and has_no_node and testpaths <= asked_for)
        if wants_all and not asked_for & {pyproject, *pyproject.parents}:
            config.args = [*config.args, str(pyproject)]


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name != "pyproject.toml" or _is_emulating(parent.config):
        return None
    # A project's own fixtures and vendored projects are not its gate.
    ours = parent.config.stash.get(_SETTINGS, None)
    if file_path.resolve() != ours.resolve() if ours else not _has_a_gate(file_path):
        return None
    from irguard.pytest_plugin.gate import Gate

    return Gate.from_parent(parent, path=file_path)


def pytest_terminal_summary(terminalreporter: "TerminalReporter", config: pytest.Config) -> None:
    """In the summary, since `-q` prints no header."""
    reports = [report for outcome in terminalreporter.stats.values() for report in outcome]
    has_run = any(isinstance(report, pytest.TestReport) and "::check[" in report.nodeid for report in reports)
    if _SETTINGS in config.stash and not has_run and not config.option.collectonly:
        pyproject = os.path.relpath(config.stash[_SETTINGS], config.invocation_params.dir)
        notice = f"irguard: these options leave the gate out, and no golden was checked; to run it: pytest {pyproject}"
        terminalreporter.write_line(notice, yellow=True)


def _is_emulating(config: pytest.Config) -> bool:
    return config.option.irguard_emulate is not None or config.pluginmanager.has_plugin(PINNED)


def _matching(config: pytest.Config, pattern: str) -> list[Path]:
    return [config.rootpath / found for found in glob.glob(pattern, root_dir=config.rootpath, recursive=True)]


def _has_a_gate(pyproject: Path) -> bool:
    try:
        return asks_for_a_gate(pyproject)
    except CannotStart as error:
        raise pytest.UsageError(f"irguard: {error}") from error
