"""Takes the place of Triton's autotuner, which would time its configs."""

import copy
import hashlib
from pathlib import Path
from typing import Any

from irguard.frontends import swallowed
from irguard.frontends.session import Session
from irguard.frontends.triton import failures
from irguard.frontends.tuning import Autotuner, as_text


def run_current_config(session: Session, original: Any, /, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    lists = {"key": tuner.keys, "reset_to_zero": tuner.reset_to_zero, "restore_value": tuner.restore_value}
    listed = tuple(map(_settings, tuner.configs))
    described = Autotuner("triton", tuner.base_fn.__name__, tuple(tuner.arg_names), listed, lists)
    if len(tuner.configs) == 1:
        session.tuning.note(described)
        return original(tuner, *args, **kwargs)
    one_config = copy.copy(tuner)
    one_config.nargs = dict(zip(tuner.arg_names, args, strict=False))
    configs = list(one_config.prune_configs(kwargs))

    def run(position: int) -> Any:
        one_config.configs = [configs[position]]
        tuner.best_config = configs[position]
        return original(one_config, *args, **kwargs)

    return session.tuning.launch(described, list(map(_settings, configs)), run, _refusal)


def _settings(config: Any) -> dict[str, str]:
    settings = {name: as_text(value) for name, value in config.all_kwargs().items()}
    if path := settings.get("ir_override"):
        # By contents, so that the hash is the same wherever the file lies.
        settings["ir_override"] = hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]
    return settings


def _refusal(error: Exception) -> str | None:
    if not isinstance(error, failures.refusals()):
        return None
    swallowed.expect(error)
    return (getattr(error, "error_message", None) or str(error)).partition("\n")[0]
