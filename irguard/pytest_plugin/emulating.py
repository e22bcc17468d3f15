"""`pytest --irguard-emulate ARCH`: any tests, on an emulated card."""

import argparse
import collections
import contextlib
import importlib.metadata
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pytest

from irguard import frontends, settings
from irguard.card.autograd import keep_forkable
from irguard.model import CannotStart
from irguard.project.selection import parse_shard
from irguard.pytest_plugin.collected import Collected
from irguard.pytest_plugin.crash_recovery import fork_until_done
from irguard.pytest_plugin.exploring import Exploring
from irguard.pytest_plugin.files import Files
from irguard.pytest_plugin.progress import show_progress
from irguard.pytest_plugin.summary import Summary
from irguard.pytest_runs.record import PytestRun
from irguard.settings.schema import LARGEST_NUMBER
from irguard.settings.search import DEFAULT_SECONDS, SearchSettings
from irguard.subjects.children import parent as children
from irguard.subjects.in_process import WORKERS_HERE, emulated_card, options_for
from irguard.subjects.tests.autotuning import EachConfig
from irguard.subjects.tests.outcomes import Outcomes, SkippedAsTooLarge

_SECONDS_FOR_A_RERUN = 600
_BEARING_ON_RESULTS = ("emulate", "budget", "autotune", "setup", "reach", "explore", "explore-seconds", "seed", "trial")
_OF_ONE_SHARD = {"--irguard-shard", "--irguard-shard-file"}


class _Xdist:
    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        children.withdraw_offer()  # each worker makes its own card
        self._workers = collections.Counter(map(_machine_of, specs))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[WORKERS_HERE] = self._workers[_machine_of(node.gateway.spec)]

    def pytest_configure(self, config: pytest.Config) -> None:
        if hasattr(config, "workerinput"):
            os.environ[WORKERS_HERE] = str(config.workerinput[WORKERS_HERE])


def _machine_of(spec: Any) -> object:
    """From the `--tx` that starts a worker."""
    return spec.via, spec.ssh, spec.socket and spec.socket.rpartition(":")[0]


def start(config: pytest.Config) -> None:
    fork_until_done(config)
    given, stack = config.known_args_namespace, contextlib.ExitStack()
    config.add_cleanup(stack.close)
    arch = given.irguard_emulate
    if searches := given.irguard_explore or given.irguard_trial is not None:
        keep_forkable()
    try:
        written = settings.load_or_default(config.rootpath)
        project = written.overridden(
            budget=given.irguard_budget, autotune=given.irguard_autotune, setup=given.irguard_setup
        )
        shard = None if given.irguard_shard is None else parse_shard(given.irguard_shard)
        files = Files(config, project.root, shard)
        options = options_for(project.tests, project.waivers_for("tests", arch))
        options = replace(options, too_large=SkippedAsTooLarge, notes_coverage=files.need_coverage)
        options = replace(options, notes_reach=given.irguard_reach, on_progress=partial(show_progress, config))
        device = stack.enter_context(emulated_card(project, arch, options))
    except (CannotStart, argparse.ArgumentTypeError) as error:
        raise pytest.UsageError(f"irguard: {error}") from error
    config.pluginmanager.register(EachConfig(device, project.tests.autotune == "all"), "irguard-autotuning")
    config.pluginmanager.register(Outcomes(device, project.root), "irguard-outcomes")
    has_raised_budget = project.tests.budget_or_default > written.tests.budget_or_default
    run = PytestRun(arch, _command(given), _rerun(config), may_check_more=has_raised_budget, compilers=_compilers())
    config.pluginmanager.register(Collected(project.root, run.ids, shard, searches), "irguard-collected")
    config.pluginmanager.register(files, "irguard-files")
    config.pluginmanager.register(Summary(project, device, run, files), "irguard-summary")
    if searches:
        seconds = _SECONDS_FOR_A_RERUN if given.irguard_trial else given.irguard_explore_seconds or DEFAULT_SECONDS
        search = SearchSettings.of(project, "tests", arch, min(seconds, LARGEST_NUMBER), given.irguard_seed or 0)
        config.pluginmanager.register(Exploring(device, project.root, search, given.irguard_trial), "irguard-exploring")
    config.pluginmanager.register(_Xdist(), "irguard-xdist")


def _compilers() -> tuple[str, ...]:
    found = (next(iter(importlib.metadata.distributions(name=name)), None) for name in frontends.PACKAGES)
    return tuple(f"{each.name} {each.version}" for each in found if each)


def _command(given: argparse.Namespace) -> str:
    words = ["pytest"]
    for name in _BEARING_ON_RESULTS:
        if (value := getattr(given, f"irguard_{name.replace('-', '_')}")) not in (None, False):
            words.append(f"--irguard-{name}" if value is True else f"--irguard-{name}={value}")
    return shlex.join(words)


def _rerun(config: pytest.Config) -> tuple[str, ...]:
    """`python -m pytest` also puts the current folder on the path, which the tests may need."""
    program = "python -m pytest" if sys.argv[0].endswith("__main__.py") else "pytest"
    args = [*map(str, config.invocation_params.args)]
    pairs = zip(args, ["", *args], strict=False)
    return program, *(arg for arg, before in pairs if not {arg.partition("=")[0], before} & _OF_ONE_SHARD)
