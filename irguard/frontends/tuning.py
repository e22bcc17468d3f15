"""Which config each autotuned kernel takes. Any config may win on a real card, so each gets a turn."""

import functools
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, Generic, Protocol, TypeVar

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


@dataclass(frozen=True)
class Turn:
    """The config that an autotuner has taken."""

    tuner: Autotuner
    position: int


def as_text(value: Any) -> str:
    """A constant's value, with no address in it."""
    value = getattr(value, "value", value)
    return " ".join(re.sub(r" at 0x\w+", "", getattr(value, "__name__", None) or str(value)).split())


def described(config: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in config.items())


@dataclass(frozen=True)
class FirstCall(Generic[T]):
    """A call for which a card would time the configs, on the call's own tensors."""

    function: Any
    """The user's, under its decorators."""
    arguments: Mapping[str, Any]
    zeroed: Sequence[str]
    """The arguments that the timing sets to zero."""
    has_hooks: bool
    """The timing may write memory by other means than the kernel."""
    launch: Callable[[], T]
    time_and_launch: Callable[[], None]
    """Runs the config once as the timing would, with its hooks, and then as the winner."""


class SideLaunches(Protocol):
    """Runs what an autotuner would launch beside the config whose turn it is. Nothing of it is hashed."""

    def first_call(self, first: FirstCall[T]) -> T: ...

    def without_effect(self, launch: Callable[[], object], arguments: Mapping[str, Any], why: str = "") -> None:
        """Check the launch, and undo what it wrote. `why` is added to each finding."""


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("irguard.")


def _callers() -> list[tuple[str, int]]:
    frames = traceback.walk_stack(sys._getframe())
    return [(it.f_code.co_filename, line) for it, line in frames if not _is_ours(it)]


@dataclass
class TunedKey:
    """One key of one autotuner, from its first call on."""

    tuner: object
    is_timed: bool = True
    """If not, the code has given the choice itself."""
    _first_callers: object = field(default_factory=_callers, init=False)
    _timed: set[int] = field(default_factory=set, init=False)

    def is_first_call(self, position: int) -> bool:
        """Once for each config. In a later round it is the same line's call, as a warm-up may not come again."""
        is_first = self.is_timed and position not in self._timed and _callers() == self._first_callers
        self._timed.add(position)
        return is_first


class KeptChoices:
    """What objects around an autotuner keep of its choice, and would use in the next round without asking it."""

    def __init__(self) -> None:
        self._tables: dict[int, tuple[dict[Any, Any], set[Any]]] = {}

    def watch(self, owners: Iterable[object]) -> None:
        """Their dicts, also those in a tuple or a list, as with one for each device."""
        for value in (value for owner in owners for value in vars(owner).values()):
            for table in value if type(value) in (tuple, list) else (value,):
                if isinstance(table, dict) and id(table) not in self._tables:
                    self._tables[id(table)] = table, set(table)

    def forget(self) -> None:
        """Take out what the dicts have gained since they were first watched."""
        for table, known in self._tables.values():
            for key in table.keys() - known:
                del table[key]
        self.keep()

    def keep(self) -> None:
        self._tables.clear()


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
        self._only_round: int | None = None
        self._rounds = {False: 1, True: 1}
        self.taken: dict[str, Turn] = {}
        """In this round, by their descriptions."""
        self._tuned_kernels: set[str] = set()
        self.met: dict[str, Autotuner] = {}
        """The autotuners that have launched, each once."""
        self.skipped: dict[str, None] = {}
        """The configs that cannot win because the card refuses them, each with its cause."""
        self.is_hashed = True
        self.side_launches: SideLaunches | None = None
        self.tries_all_at_once = False
        """For code that runs only once. Each launch first tries its other configs, without effect."""
        self.keys: dict[object, TunedKey] = {}
        self.kept_choices = KeptChoices()
        self._waiting: dict[tuple[str, int], set[int]] = {}
        """By kernel and number of configs, the positions that have not had their turn."""

    @property
    def is_first_round(self) -> bool:
        return self._round == 0

    @property
    def most_configs(self) -> int:
        """Of any kernel that has launched since the rounds began."""
        return max(self._rounds.values())

    def stay_in(self, round: int) -> None:
        """For a trial: from now on there is only this round, for every front end."""
        self._only_round, self._rounds = round, {False: 1, True: 1}
        self.taken.clear()
        self.kept_choices.forget()

    def note(self, tuner: Autotuner) -> None:
        self.met[repr(tuner.hashed)] = tuner  # kernels with the same configs share a key
        if len(tuner.configs) > 1:
            self._tuned_kernels.add(tuner.kernel)

    def take_tuned_kernels(self) -> set[str]:
        """The names of those with several configs that have launched since the last call."""
        names, self._tuned_kernels = self._tuned_kernels, set()
        self.met.clear()
        return names

    def forget(self) -> None:
        self.met.clear()
        self._tuned_kernels.clear()
        self.skipped.clear()

    def rounds(self, further: bool = True) -> Iterator[int]:
        """Repeat a piece of work until every config of every kernel that it launches has had its turn."""
        if self._only_round is not None:
            yield 0
            return
        self._rounds, self._waiting, count = {False: 1, True: 1}, {}, 0
        try:
            for self.is_further in (False, True) if further else (False,):
                self._round = int(self.is_further)  # every first config has had its turn by then
                while self._round < self._rounds[self.is_further]:
                    self.taken.clear()
                    if self.is_further or not self.is_hashed:  # in the main rounds it would move a hash
                        self.kept_choices.forget()
                    yield count
                    self._round, count = self._round + 1, count + 1
            self.taken.clear()
            for (kernel, configs), waiting in self._waiting.items():
                if waiting and further:
                    missed = f"{len(waiting)} of the {configs} autotune configs of `{kernel}` never ran"
                    self.skipped[f"{missed}: when the code is run again, it does not reach the autotuner"] = None
        finally:
            self._round, self.is_further = 0, False

    def order(self, configs: int, frontend: str) -> list[int]:
        """The positions of a launch's configs, in the order in which to try them."""
        is_further = frontend not in self.in_main_rounds
        self._rounds[is_further] = max(self._rounds[is_further], configs)
        first = self._round if is_further == self.is_further else 0
        first = first if self._only_round is None else self._only_round
        return [(first + offset) % configs for offset in range(configs)]

    def launch(
        self,
        tuner: Autotuner,
        configs: Sequence[Mapping[str, str]],
        run: Callable[[int, bool], T],
        refusal: Callable[[Exception], str | None],
        arguments: Mapping[str, Any],
    ) -> T:
        """`run` the config whose turn it is. `refusal` says why the autotuner would pass one over.

        `run` is given a config's position, and whether it is taken and not only tried.
        """
        self.note(tuner)
        if not configs:
            raise RuntimeError(f"`{tuner.kernel}` has no autotune config left after pruning")

        def take(position: int) -> str:
            settings = described(configs[position])
            name = f"autotune config {position + 1} of {len(configs)} of `{tuner.kernel}` ({settings})"
            self.taken[name] = Turn(tuner, position)
            return name

        order = self.order(len(configs), tuner.frontend)
        self._waiting.setdefault((tuner.kernel, len(configs)), set(order)).discard(order[0])
        if self.tries_all_at_once and self.side_launches is not None:
            for position in order[1:]:
                name = take(position)
                try:
                    self.side_launches.without_effect(functools.partial(run, position, False), arguments)
                except Exception as error:
                    if refusal(error) is None:
                        raise
                self.taken.pop(name, None)
        for position in order[:-1]:
            name = take(position)
            try:
                return run(position, True)
            except Exception as error:
                if (cause := refusal(error)) is None:
                    raise
                self.taken.pop(name, None)
                self.skipped[f"{name} is never chosen: {cause}"] = None
        take(order[-1])
        return run(order[-1], True)

    def remark(self, tuner: Autotuner, fact: str) -> None:
        """Add to what `describe` says of this round."""
        self.taken[fact] = Turn(tuner, 0)

    def describe(self) -> str:
        """A line for each config taken in this round."""
        return "\n".join(f"with {config}" for config in self.taken)
