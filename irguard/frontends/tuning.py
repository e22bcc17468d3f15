"""Which config each autotuned kernel takes. Any config may win on a real card, so each gets a turn."""

import contextlib
from collections.abc import Callable, Iterator


class Tuning:
    """In round n, every autotuned launch takes its n-th config. One with fewer configs starts over."""

    def __init__(self) -> None:
        self._round = 0
        self._rounds = 1
        self._taken: dict[str, None] = {}
        self.skipped: dict[str, None] = {}
        """The configs that cannot win because the card refuses them, each with its cause."""
        self.without_effect: Callable[[], contextlib.AbstractContextManager[None]] | None = None
        """For code that runs only once. Each launch first tries its other configs in this block, which undoes them."""

    def rounds(self) -> Iterator[int]:
        """Repeat a piece of work until every config of every kernel that it launches has had its turn."""
        self._round, self._rounds = 0, 1
        try:
            while self._round < self._rounds:
                self._taken.clear()
                yield self._round
                self._round += 1
            self._taken.clear()
        finally:
            self._round = 0

    def order(self, configs: int) -> list[int]:
        """The positions of a launch's configs, in the order in which to try them."""
        self._rounds = max(self._rounds, configs)
        return [(self._round + offset) % configs for offset in range(configs)]

    def take(self, config: str) -> None:
        self._taken[config] = None

    def drop(self, config: str) -> None:
        self._taken.pop(config, None)

    def skip(self, config: str, cause: str) -> None:
        self.drop(config)
        self.skipped[f"{config} is never chosen: {cause}"] = None

    def describe(self) -> str:
        """A line for each config taken in this round."""
        return "\n".join(f"with {config}" for config in self._taken)
