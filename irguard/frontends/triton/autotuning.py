"""Takes the place of Triton's autotuner, which would time its configs."""

import contextlib
import copy
import hashlib
import math
import sys
import traceback
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from irguard.frontends import swallowed
from irguard.frontends.session import Session
from irguard.frontends.triton import failures
from irguard.frontends.triton.internals import internal, is_3_6
from irguard.frontends.tuning import Autotuner, FirstCall, TunedKey, as_text

_MADE_UP_TIMES = [1.0] * 3
IS_PINNED = "irguard_is_pinned"
"""Marks a copy of a tuner that has one config, and so may run as it is."""


@dataclass
class _Choice(TunedKey):
    configs: list[Any] = field(default_factory=list)
    """What pruning left at the first call for the key. On a card, any of them may be the one that is kept."""
    entered: tuple[dict[Any, Any], Any, Any] | None = None
    """The tuner's cache, the key, and the config that irguard has put there."""


def withdraw_choices(session: Session) -> None:
    """The process may go on to use a real card, which must not take them."""
    for choice in session.tuning.keys.values():
        if isinstance(choice, _Choice) and choice.entered is not None:
            cache, key, config = choice.entered
            if cache.get(key) is config:
                del cache[key]


def run_current_config(session: Session, original: Any, /, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    if IS_PINNED in vars(tuner):
        return original(tuner, *args, **kwargs)
    return TunedCall(session, original, tuner, args, kwargs, is_stock=True).run()


@dataclass
class TunedCall:
    session: Session
    original: Any
    """The `run` that was called."""
    tuner: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_stock: bool
    """That `run` is Triton's own."""

    @property
    def arguments(self) -> dict[str, Any]:
        named = dict(zip(self.tuner.arg_names, self.args, strict=False)) | self.kwargs
        return {name: value for name, value in named.items() if name in self.tuner.arg_names}

    def run(self) -> Any:
        tuner, tuning = self.tuner, self.session.tuning
        lists = {"key": tuner.keys, "reset_to_zero": tuner.reset_to_zero, "restore_value": tuner.restore_value}
        listed = tuple(map(_settings, tuner.configs))
        described = Autotuner("triton", tuner.base_fn.__name__, tuple(tuner.arg_names), listed, lists)
        if len(tuner.configs) == 1:
            tuning.note(described)
            return self._launch(tuner.configs[0], leaves_results=True)
        tuning.kept_choices.watch(_wrappers())
        choice, is_new = self._choice(listed)
        # What is hashed for a call must not depend on the calls before it.
        configs = self._pruned() if tuning.is_hashed and not (is_new and choice.is_timed) else choice.configs
        if tuning.is_hashed:
            self._check_kept([config for config in choice.configs if config not in configs], choice)
        elif not is_new and choice.is_timed and len(configs) < len(listed):
            fact = f"the configs of `{described.kernel}` as they were pruned at the first call for this key"
            tuning.remark(described, fact)

        def run(position: int, is_taken: bool) -> Any:
            config = configs[position]
            if not is_taken:
                return self._launch(config)
            is_timed = len(choice.configs) > 1 or is_3_6()
            if is_timed and tuning.side_launches is not None and choice.is_first_call(position):
                result = tuning.side_launches.first_call(self._first_call(config))
            else:
                result = self._launch(config, leaves_results=True)
            self._enter(choice, config)
            return result

        return tuning.launch(described, list(map(_settings, configs)), run, _refusal, self.arguments)

    def _key(self) -> tuple[Any, ...]:
        """As Triton's `run` makes it."""
        arguments = self.arguments
        types = (str(value.dtype) for value in arguments.values() if hasattr(value, "dtype"))
        return (*(arguments[name] for name in self.tuner.keys if name in arguments), *types)

    @property
    def _has_plain_cache(self) -> bool:
        return self.is_stock and type(self.tuner.cache) is dict

    def _choice(self, listed: object) -> tuple[_Choice, bool]:
        """The choice for this call's key, and whether this call is the first for it."""
        tuning, key = self.session.tuning, self._key()
        ours = (id(self.tuner), *map(_without_memory, key), repr(listed) if tuning.is_hashed else None)
        choice = tuning.keys.get(ours)
        cached = self.tuner.cache.get(key) if self._has_plain_cache and _is_hashable(key) else None
        if isinstance(choice, _Choice):
            expected = choice.entered[2] if choice.entered else None if choice.is_timed else choice.configs[0]
            if cached is expected:
                return choice, False
        configs = self._pruned() if cached is None else [cached]
        choice = tuning.keys[ours] = _Choice(self.tuner, is_timed=cached is None, configs=configs)
        return choice, True

    def _pruned(self) -> list[Any]:
        pruning = copy.copy(self.tuner)
        pruning.nargs = dict(zip(self.tuner.arg_names, self.args, strict=False))
        return list(pruning.prune_configs(self.kwargs))

    def _enter(self, choice: _Choice, config: Any) -> None:
        """Leave what tuning leaves. Code that is hashed gets no cache, by which it could choose other launches."""
        if choice.is_timed:
            timings = {each: _MADE_UP_TIMES if each is config else [math.inf] * 3 for each in choice.configs}
            self.tuner.configs_timings, self.tuner.bench_time = timings, 0.0
            if self._has_plain_cache and not self.session.tuning.is_hashed:
                choice.entered = self.tuner.cache, self._key(), config
                self.tuner.cache[self._key()] = config

    def _check_kept(self, configs: list[Any], choice: _Choice) -> None:
        """These would be pruned now, but a card may have kept one of them from an earlier call."""
        tuning = self.session.tuning
        if tuning.side_launches is None or not configs or not tuning.is_first_round:
            return
        for config in configs:
            why = f"with the config ({config}), which the autotuner's cache may hold for this call"
            if choice.is_timed:
                why += "; Triton prunes once for each key, so add to `key` what the pruning reads"
            try:
                tuning.side_launches.without_effect(partial(self._launch, config), self.arguments, why)
            except Exception as error:
                if _refusal(error) is None:
                    raise

    def _first_call(self, config: Any) -> FirstCall[Any]:
        tuner = self.tuner

        def time_and_launch() -> None:
            with self._pinned(config, leaves_results=False) as timing:
                timing.do_bench = lambda kernel_call, **options: kernel_call() or _MADE_UP_TIMES
                type(timing)._bench(timing, *self.args, config=config, **self.kwargs)
                timing.pre_hook({**timing.nargs, **self.kwargs, **config.all_kwargs()}, reset_only=True)
            self._launch(config)

        has_hooks = tuner.user_defined_pre_hook or tuner.user_defined_post_hook or tuner.reset_to_zero
        return FirstCall(
            tuner.base_fn,
            self.arguments,
            tuner.reset_to_zero,
            bool(has_hooks),
            lambda: self._launch(config, leaves_results=True),
            time_and_launch,
        )

    def _launch(self, config: Any, leaves_results: bool = False) -> Any:
        if leaves_results:
            self.tuner.best_config = config
        with self._pinned(config, leaves_results) as pinned:
            return self.original(pinned, *self.args, **self.kwargs)

    @contextlib.contextmanager
    def _pinned(self, config: Any, leaves_results: bool) -> Iterator[Any]:
        """A copy of the tuner that knows only this config, times nothing, and has no cache to save a choice in."""
        pinned = copy.copy(self.tuner)
        changes = {
            IS_PINNED: True,
            "nargs": dict(zip(self.tuner.arg_names, self.args, strict=False)),
            "configs": [config],
            "cache": {},
            "cache_results": False,
            "prune_configs": lambda kwargs: [config],
            "do_bench": lambda *args, **options: _MADE_UP_TIMES,
            "_bench": lambda *args, **options: _MADE_UP_TIMES,
        }
        vars(pinned).update(changes)
        given = vars(pinned).copy()
        yield pinned
        if leaves_results:  # what a subclass notes of its call
            for name, value in vars(pinned).items():
                if name not in changes and (name not in given or given[name] is not value):
                    vars(self.tuner)[name] = value


def _wrappers() -> Iterator[object]:
    """Those that are calling the tuner. One may keep the kernel that it gets, and then launch it directly."""
    interface, stock = internal("runtime.jit", "KernelInterface"), internal("runtime.autotuner", "Autotuner")
    running = (it.f_locals.get("self") for it, _ in traceback.walk_stack(sys._getframe()) if it.f_code.co_name == "run")
    return (owner for owner in running if isinstance(owner, interface) and not isinstance(owner, stock))


def _is_hashable(key: tuple[Any, ...]) -> bool:
    return all(isinstance(part, Hashable) for part in key)


def _without_memory(part: Any) -> Any:
    """Part of a key. A tensor is known by its identity, and a subclass may have its own way with a list."""
    return id(part) if hasattr(part, "data_ptr") else part if isinstance(part, Hashable) else repr(part)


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
