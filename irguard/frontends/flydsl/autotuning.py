"""Takes the place of FlyDSL's autotuner, which would time its configs, and keep the made-up winner on disk."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

from irguard.findings import chain_of
from irguard.frontends import swallowed
from irguard.frontends.flydsl.launcher import launches_of
from irguard.frontends.session import Session
from irguard.frontends.tuning import Autotuner, FirstCall, TunedKey, as_text
from irguard.ir import Module, types
from irguard.model import Call, Kind, LaunchError, target_for

_NEVER_MEANT = (LaunchError, NameError, AttributeError, ImportError, SyntaxError)


class _TooMuchLds(Exception):
    irguard_kind = Kind.RESOURCE_LIMIT


def run_current_config(session: Session, original: Any, /, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    def run(config: Any) -> Any:
        on_call = session.on_call
        session.on_call = lambda call: on_call(_if_it_fits(session, call))
        try:
            return tuner._run_config(config, args, kwargs)
        finally:
            session.on_call = on_call

    def as_searched(config: Any, position: int) -> Any:
        """On a card, the first call for a key searches, on the call's own tensors."""
        if (side_launches := session.tuning.side_launches) is None:
            return run(config)
        key = session.tuning.keys.setdefault((id(tuner), tuner._make_key(args, kwargs)), TunedKey(tuner))
        if not key.is_first_call(position):
            return run(config)

        def time_and_launch() -> None:
            timing = copy.copy(tuner)
            timing._do_bench, timing.validate_hook = lambda kernel_call, **options: kernel_call(), None
            timing._bench_one(config, args, kwargs)
            run(config)

        function = inspect.unwrap(getattr(tuner.fn, "func", tuner.fn))
        has_hooks = any((config.pre_hook, tuner.pre_hook, tuner.post_hook))
        arguments, launch = _arguments(tuner, args, kwargs), functools.partial(run, config)
        return side_launches.first_call(FirstCall(function, arguments, (), has_hooks, launch, time_and_launch))

    with session.trace_lock:
        return _in_turn(session, tuner, args, kwargs, run, as_searched)


def current_config(session: Session, original: Any, /, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    return _in_turn(session, tuner, args, kwargs, lambda config: config, lambda config, position: config)


def _in_turn(
    session: Session,
    tuner: Any,
    args: Any,
    kwargs: Any,
    use: Callable[[Any], Any],
    use_searched: Callable[[Any, int], Any],
) -> Any:
    """The first config is the one that FlyDSL would take with no search, if there is one."""
    listed = list(tuner.configs(*args, **kwargs) if callable(tuner.configs) else tuner.configs)
    preferred = tuner._load_artifact(tuner._artifact_ref(args, kwargs, required=False), args, kwargs)
    if preferred is None and tuner.default is not None:
        preferred = tuner.default(*args, **kwargs)
    configs = list(tuner._prune(listed, args, kwargs))
    if preferred is not None:
        configs = [preferred, *(config for config in configs if config.to_dict() != preferred.to_dict())]
    lists = {"key": tuner.key, "reset_to_zero": tuner.reset_to_zero, "restore_value": tuner.restore_value}
    name = as_text(getattr(tuner.fn, "func", tuner.fn))
    described = Autotuner("flydsl", name, tuple(tuner.arg_names), tuple(map(_settings, listed)), lists)
    is_preferred = False

    def run(position: int, is_taken: bool) -> Any:
        nonlocal is_preferred
        is_preferred = configs[position] is preferred
        return use_searched(configs[position], position) if is_taken and preferred is None else use(configs[position])

    def refusal(error: Exception) -> str | None:
        """A search passes over any config that raises. Nothing passes over the preferred one."""
        if is_preferred or any(isinstance(each, _NEVER_MEANT) for each in chain_of(error)):
            return None
        swallowed.expect(error)
        return str(error).partition("\n")[0]

    return session.tuning.launch(
        described, list(map(_settings, configs)), run, refusal, _arguments(tuner, args, kwargs)
    )


def _arguments(tuner: Any, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(tuner.arg_names, args, strict=False)) | kwargs


def _if_it_fits(session: Session, call: Call) -> Call:
    """On a card the linker or the launch would raise, and the search would go on."""
    variables = Module(call.program.device_ir).variables.values()
    static = sum(types.allocation_size(each.type) for each in variables if each.space == types.LDS)
    needed = static + max((launch.dynamic_lds for launch in launches_of(call)), default=0)
    if needed > (most := target_for(session.arch).lds_bytes):
        session.programs[:] = [program for program in session.programs if program != call.program]
        raise _TooMuchLds(f"it needs {needed} bytes of LDS, and {session.arch} has {most}")
    return call


def _settings(config: Any) -> dict[str, str]:
    return {name: as_text(value) for name, value in config.to_dict().items()}
