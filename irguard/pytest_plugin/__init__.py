"""Makes pytest collect a project's entries. pytest loads this in every project, so it imports next to nothing."""

from pathlib import Path

import pytest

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


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if (arch := early_config.known_args_namespace.irguard_emulate) is not None:
        from irguard.pytest_plugin.emulating import start

        start(early_config, arch)


def pytest_configure(config: pytest.Config) -> None:
    pyproject = config.rootpath / "pyproject.toml"
    if config.option.irguard_emulate or not pyproject.is_file() or b"irguard" not in pyproject.read_bytes():
        return
    from irguard.commands.settings import read_section
    from irguard.model import CannotStart

    try:
        if read_section(pyproject) is None:
            return
    except CannotStart as error:
        raise pytest.UsageError(f"irguard: {error}") from error
    config.stash[_SETTINGS] = pyproject
    config.addinivalue_line("markers", "irguard: an entry's check, or its run on a device")
    # Asking for all of `testpaths` is asking for all the tests.
    if {*config.args} == {*config.getini("testpaths")} or config.args_source is pytest.Config.ArgsSource.TESTPATHS:
        config.args = [*config.args, str(pyproject)]


def pytest_report_header(config: pytest.Config) -> str | None:
    pyproject = config.stash.get(_SETTINGS, None)
    if pyproject is None:
        return None
    asked_for = [(config.invocation_params.dir / arg.partition("::")[0]).resolve() for arg in config.args]
    if any(pyproject.resolve().is_relative_to(path) for path in asked_for):
        return None
    return "irguard: these paths leave the gate out; add pyproject.toml to them to run it"


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path != parent.config.stash.get(_SETTINGS, None):
        return None
    from irguard.pytest_plugin.gate import Gate

    return Gate.from_parent(parent, path=file_path)
