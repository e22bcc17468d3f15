"""Counts what a case has really compared, over all its steps. A pass means nothing without that."""

from collections import Counter
from collections.abc import Iterator, Mapping

from irguard.authoring.case import Output, WrittenSpec
from irguard.cases.buffers import Buffer
from irguard.model import Finding, Kind


class Compared:
    def __init__(self) -> None:
        self._written: Counter[str] = Counter()
        self._numbers: Counter[str] = Counter()

    def add(self, name: str, written: int, numbers: int) -> None:
        self._written[name] += written
        self._numbers[name] += numbers

    @property
    def has_numbers(self) -> bool:
        return self._numbers.total() > 0

    def gaps(self, buffers: Mapping[str, Buffer]) -> Iterator[Finding]:
        results = {name: buffer for name, buffer in buffers.items() if isinstance(buffer.spec, WrittenSpec)}
        if not results:
            yield Finding(Kind.WEAK_CHECK, "the case has a reference, but no Output or State, and returns nothing")
        # An empty tensor has nothing to compare.
        results = {name: buffer for name, buffer in results.items() if 0 not in buffer.argument.shape}
        for name, buffer in results.items():
            if self._written[name] and not self._numbers[name]:
                fault = (
                    "all that the reference wrote to it is NaN, which a wrong kernel gives too\nchoose finite inputs"
                )
            elif not self._written[name] and (isinstance(buffer.spec, Output) or not self._written.total()):
                fault = (
                    "it was never compared: the reference neither wrote to it nor returned a value for it\n"
                    "a reference writes in place, as in `out[:] = ...`, or returns what the wrapper returns"
                )
            else:
                continue
            yield Finding(Kind.WEAK_CHECK, f"`{name}` ({buffer.description})\n{fault}")
