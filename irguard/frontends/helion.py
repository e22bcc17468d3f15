"""Takes the place of Helion's autotuner, which would search for minutes, and save a choice made by made-up times.

Helion compiles to Triton, whose front end sees the launches.
"""

import contextlib
import functools
from typing import Any

from irguard.frontends import session as sessions
from irguard.frontends.imports import changing
from irguard.frontends.tuning import Autotuner, as_text


def without_timing() -> contextlib.AbstractContextManager[None]:
    return changing("helion.runtime.kernel", _hook)


@functools.cache
def _hook(module: Any) -> contextlib.AbstractContextManager[None]:
    sessions.hook(module.BoundKernel, "autotune", _choose)
    return contextlib.nullcontext()


def _choose(session: sessions.Session, original: Any, /, bound: Any, *args: Any, **options: Any) -> Any:
    if not (configs := bound.kernel.configs):
        session.tuning.skipped[f"Helion did not search for a config of `{bound.kernel.name}`; its default ran"] = None
    config = configs[0] if configs else bound.config_spec.default_config()
    bound.set_config(config)
    if len(configs) > 1:
        bound._run = functools.partial(_run_current_config, bound, bound._run)
    return config


def _run_current_config(bound: Any, run_first: Any, *args: Any) -> Any:
    if sessions.active is None:
        return run_first(*args)
    configs = bound.kernel.configs

    def run(position: int, *_: object) -> Any:
        return bound.compile_config(configs[position])(*args)

    listed = tuple({name: as_text(value) for name, value in config.items()} for config in configs)
    tuner = Autotuner("helion", bound.kernel.name, (), listed, {})
    arguments = dict(zip(bound.kernel.signature.parameters, args, strict=False))
    return sessions.active.tuning.launch(tuner, listed, run, _refusal, arguments)


def _refusal(error: Exception) -> str | None:
    return str(error) if type(error).__name__ == "OutOfResources" else None
