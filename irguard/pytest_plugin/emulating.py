"""`pytest --irguard-emulate ARCH`: any tests, on an emulated card."""

import contextlib
from dataclasses import replace

import pytest

from irguard import settings
from irguard.model import CannotStart
from irguard.pytest_plugin.crash_recovery import CrashRecovery
from irguard.pytest_plugin.summary import Summary
from irguard.subjects.in_process import emulated_card, options_for
from irguard.subjects.tests.autotuning import EachConfig
from irguard.subjects.tests.outcomes import Outcomes, SkippedAsTooLarge


def start(config: pytest.Config) -> None:
    given, stack = config.known_args_namespace, contextlib.ExitStack()
    config.add_cleanup(stack.close)
    arch, lcov = given.irguard_emulate, given.irguard_coverage and config.invocation_params.dir / given.irguard_coverage
    try:
        project = settings.load_or_default(config.rootpath).overridden(
            budget=given.irguard_budget, autotune=given.irguard_autotune, setup=given.irguard_setup
        )
        options = options_for(project.tests, project.waivers_for("tests", arch))
        options = replace(options, too_large=SkippedAsTooLarge, notes_reach=True, notes_coverage=lcov is not None)
        config.pluginmanager.register(CrashRecovery(), "irguard-crash-recovery")
        device = stack.enter_context(emulated_card(project, arch, options))
    except CannotStart as error:
        raise pytest.UsageError(f"irguard: {error}") from error
    config.pluginmanager.register(EachConfig(device, project.tests.autotune == "all"), "irguard-autotuning")
    config.pluginmanager.register(Outcomes(device, project.root), "irguard-outcomes")
    config.pluginmanager.register(Summary(project, arch, lcov), "irguard-summary")
