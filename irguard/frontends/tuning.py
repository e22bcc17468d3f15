"""Which config each autotuned kernel takes. Any config may win on a real card, so each gets a turn."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Autotuner:
    """One autotuned kernel, as its front end describes it."""

    frontend: str
    kernel: str
    parameters: tuple[str, ...]
    configs: tuple[Mapping[str, str], ...]
    """The settings of each, before any is pruned."""
    lists: Mapping[str, Sequence[str]]
    """Its options that name parameters, such as `key` and `restore_value`."""

    @property
    def hashed(self) -> Any:
        """A parameter is known by its position, so that renaming one is no drift."""
        known = {name: f"#{position}" for position, name in enumerate(self.parameters)}
        configs = [sorted((known.get(name, name), value) for name, value in each.items()) for each in self.configs]
        return [configs, {key: sorted(known.get(it, it) for it in names) for key, names in self.lists.items() if names}]

    def lines(self) -> Iterator[str]:
        yield from (f"`{self.kernel}` has the config {described(config)}" for config in self.configs)
        yield from (f"`{self.kernel}` has {key}={list(names)}" for key, names in self.lists.items() if names)


def as_text(value: Any) -> str:
    """A constant's value, with no address in it."""
    value = getattr(value, "value", value)
    return " ".join(re.sub(r" at 0x\w+", "", getattr(value, "__name__", None) or str(value)).split())


def described(config: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in config.items())


class Tuning:
    """In round n, every autotuned launch takes its n-th config. One with fewer configs starts over.

    An entry's main hashes cover only the main rounds, so that they are what format 2 recorded. The kernels that take
    their first config in all of those get their turns afterwards, in further rounds.
    """

    def __init__(self) -> None:
        self.in_main_rounds = {"triton"}
        """The front ends whose kernels take their turns in the main rounds."""
        self.is_further = False
        self._round = 0
        self._rounds = {False: 1, True: 1}
        self._taken: dict[str, None] = {}
        self.met: dict[str, Autotuner] = {}
        """The autotuners that have launched, each once."""
        self.skipped: dict[str, None] = {}
        """The configs that cannot win because the card refuses them, each with its cause."""
        self.without_effect: Callable[[], contextlib.AbstractContextManager[None]] | None = None
        """For code that runs only once. Each launch first tries its other configs in this block, which undoes them."""

    def note(self, tuner: Autotuner) -> None:
        self.met[repr(tuner.hashed)] = tuner

    def take_tuned_kernels(self) -> set[str]:
        """The names of those with several configs that have launched since the last call."""
        names = {tuner.kernel for tuner in self.met.values() if len(tuner.configs) > 1}
        self.met.clear()
        return names

    def forget(self) -> None:
        self.met.clear()
        self.skipped.clear()

    def rounds(self, further: bool = True) -> Iterator[int]:
        """Repeat a piece of work until every config of every kernel that it launches has had its turn."""
        self._rounds, count = {False: 1, True: 1}, 0
        try:
            for self.is_further in (False, True) if further else (False,):
                self._round = int(self.is_further)  # every first config has had its turn by then
                while self._round < self._rounds[self.is_further]:
                    self._taken.clear()
                    yield count
                    self._round, count = self._round + 1, count + 1
            self._taken.clear()
        finally:
            self._round, self.is_further = 0, False

    def order(self, configs: int, frontend: str) -> list[int]:
        """The positions of a launch's configs, in the order in which to try them."""
        is_further = frontend not in self.in_main_rounds
        self._rounds[is_further] = max(self._rounds[is_further], configs)
        first = self._round if is_further == self.is_further else 0
        return [(first + offset) % configs for offset in range(configs)]

    def launch(
        self,
        tuner: Autotuner,
        configs: Sequence[Mapping[str, str]],
        run: Callable[[int], T],
        refusal: Callable[[Exception], str | None],
    ) -> T:
        """`run` the config whose turn it is, by its position. `refusal` says why the autotuner would pass one over."""
        self.note(tuner)
        if not configs:
            raise RuntimeError(f"`{tuner.kernel}` has no autotune config left after pruning")

        def take(position: int) -> str:
            settings = described(configs[position])
            name = f"autotune config {position + 1} of {len(configs)} of `{tuner.kernel}` ({settings})"
            self._taken[name] = None
            return name

        order = self.order(len(configs), tuner.frontend)
        if self.without_effect is not None:
            for position in order[1:]:
                name = take(position)
                try:
                    with self.without_effect():
                        run(position)
                except Exception as error:
                    if refusal(error) is None:
                        raise
                self._taken.pop(name, None)
        for position in order[:-1]:
            name = take(position)
            try:
                return run(position)
            except Exception as error:
                if (cause := refusal(error)) is None:
                    raise
                self._taken.pop(name, None)
                self.skipped[f"{name} is never chosen: {cause}"] = None
        take(order[-1])
        return run(order[-1])

    def describe(self) -> str:
        """A line for each config taken in this round."""
        return "\n".join(f"with {config}" for config in self._taken)
