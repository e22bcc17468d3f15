"""`pytest --irguard-emulate ARCH`: any tests, on an emulated card."""

import collections
import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pytest

from irguard import settings
from irguard.card.autograd import keep_forkable
from irguard.model import CannotStart
from irguard.pytest_plugin.collected import Collected
from irguard.pytest_plugin.crash_recovery import fork_until_done
from irguard.pytest_plugin.exploring import Exploring
from irguard.pytest_plugin.progress import show_progress
from irguard.pytest_plugin.summary import Summary
from irguard.settings.schema import LARGEST_NUMBER
from irguard.settings.search import DEFAULT_SECONDS, SearchSettings
from irguard.subjects.children import parent as children
from irguard.subjects.in_process import WORKERS_HERE, emulated_card, options_for
from irguard.subjects.tests.autotuning import EachConfig
from irguard.subjects.tests.outcomes import Outcomes, SkippedAsTooLarge

_SECONDS_FOR_A_RERUN = 600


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
    arch, lcov = given.irguard_emulate, given.irguard_coverage and config.invocation_params.dir / given.irguard_coverage
    if searches := given.irguard_explore or given.irguard_trial is not None:
        keep_forkable()
    try:
        written = settings.load_or_default(config.rootpath)
        project = written.overridden(
            budget=given.irguard_budget, autotune=given.irguard_autotune, setup=given.irguard_setup
        )
        options = options_for(project.tests, project.waivers_for("tests", arch))
        options = replace(options, too_large=SkippedAsTooLarge, notes_coverage=lcov is not None)
        options = replace(options, notes_reach=given.irguard_reach, on_progress=partial(show_progress, config))
        device = stack.enter_context(emulated_card(project, arch, options))
    except CannotStart as error:
        raise pytest.UsageError(f"irguard: {error}") from error
    config.pluginmanager.register(EachConfig(device, project.tests.autotune == "all"), "irguard-autotuning")
    config.pluginmanager.register(Outcomes(device, project.root), "irguard-outcomes")
    config.pluginmanager.register(collected := Collected(project.root), "irguard-collected")
    has_raised_budget = project.tests.budget_or_default > written.tests.budget_or_default
    config.pluginmanager.register(Summary(project, device, collected.ids, lcov, has_raised_budget), "irguard-summary")
    if searches:
        seconds = _SECONDS_FOR_A_RERUN if given.irguard_trial else given.irguard_explore_seconds or DEFAULT_SECONDS
        search = SearchSettings.of(project, "tests", arch, min(seconds, LARGEST_NUMBER), given.irguard_seed or 0)
        config.pluginmanager.register(Exploring(device, project.root, search, given.irguard_trial), "irguard-exploring")
    config.pluginmanager.register(_Xdist(), "irguard-xdist")
