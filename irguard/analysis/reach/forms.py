"""An integer or an address as a sum: a constant, plus a step for each thing that varies.

The launch's scalars are known, so a stride is a number here. It is still marked as given at run time, since another
launch could make it as large as it likes.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from irguard.kernel.operations import Operation


@dataclass(frozen=True, eq=False)
class Varying:
    """An id, a loop's count of rounds, a value from memory, or what is left of one after a division or a mask."""

    largest: float
    is_data: bool = False
    quotient_of: "tuple[Linear, int] | None" = None
    modulus: float = math.inf
    """What it is a remainder by, in this launch. Another may divide by more, so it does not limit `largest`."""


@dataclass(frozen=True)
class Term:
    """What one `Varying` adds to a value."""

    step: float = 1
    tile: float = 0
    """The step before it first met a run-time factor, or 0 if it has met none."""
    room: float = math.inf
    """How large the term can grow before something on its way here wraps."""
    wraps_at: Operation | None = None
    grown_by: tuple[float, Operation | None] = (0, None)
    """The largest factor since it was last widened, and where. A wrap is blamed on that."""
    wraps_alone: bool = False
    """Nothing had been added to it where its room was set."""

    @property
    def pitch(self) -> float:
        """The stride of the axis that it walks along, as far as that can be told."""
        return abs(self.step / (self.tile or 1))


@dataclass(frozen=True)
class Linear:
    constant: int = 0
    terms: Mapping[Varying, Term] = field(default_factory=dict)
    is_runtime: bool = False
    """The constant comes from the launch."""
    tensors: frozenset[str] = frozenset()
    """What it points into. Its constant then counts from there."""
    is_half: bool = False
    """It is the low half of a 64-bit value whose high half travels beside it, so it stands for the whole."""

    @classmethod
    def varying(cls, largest: float, is_data: bool = False) -> "Linear":
        return cls(terms={Varying(largest, is_data): Term()})

    @property
    def is_fixed(self) -> bool:
        return not self.terms and not self.is_runtime and not self.tensors

    @property
    def is_data(self) -> bool:
        return any(source.is_data for source in self.terms)

    @property
    def largest(self) -> float:
        if self.is_runtime or any(term.tile for term in self.terms.values()):
            return math.inf
        return abs(self.constant) + sum(abs(term.step) * source.largest for source, term in self.terms.items())

    def plus(self, other: "Linear") -> "Linear":
        terms = dict(self.terms)
        for source, term in other.terms.items():
            if source in terms:
                step = terms[source].step + term.step
                term = replace(max(terms[source], term, key=lambda each: abs(each.step)), step=step)
            terms[source] = term
        terms = {source: term for source, term in _with_remainders(terms).items() if term.step}
        is_runtime, is_half = self.is_runtime or other.is_runtime, self.is_half or other.is_half
        return Linear(self.constant + other.constant, terms, is_runtime, self.tensors | other.tensors, is_half)

    def times(self, factor: int, at: Operation | None = None, is_runtime: bool = False) -> "Linear":
        """`at` is the multiplication, if it is narrow enough to be blamed."""

        def scaled(term: Term) -> Term:
            weight = math.inf if is_runtime else abs(factor)
            # A count of rows that wraps at 2^31 says nothing of bytes while a row can have any length.
            room = math.inf if is_runtime and not term.tile else term.room * abs(factor)
            grown_by = (weight, at) if at and weight > term.grown_by[0] else term.grown_by
            tile = term.tile or abs(term.step) * is_runtime
            return replace(term, step=term.step * factor, tile=tile, room=room, grown_by=grown_by)

        terms = {source: scaled(term) for source, term in self.terms.items() if factor}
        return Linear(self.constant * factor, terms, self.is_runtime or is_runtime)

    def narrowed(self, at: Operation) -> "Linear":
        def blamed(term: Term) -> Term:
            return replace(term, grown_by=(math.inf if term.tile else abs(term.step), at))

        return replace(self, terms={source: blamed(term) for source, term in self.terms.items()})

    def read(self, bound: float, at: Operation) -> "Linear":
        """The value as `at` reads it, for which it wraps at `bound`. Until it is read, wrapping does no harm."""
        if self.tensors or self.is_half:
            return replace(self, is_half=False)
        is_alone = len(self.terms) == 1 and not self.constant

        def limited(source: Varying, term: Term) -> Term:
            if (term.tile or abs(term.step) * source.largest > bound) and bound < term.room:
                return Term(term.step, term.tile, bound, term.grown_by[1] or at, wraps_alone=is_alone)
            return replace(term, grown_by=(0, None), wraps_alone=term.wraps_alone and (is_alone or bound > 2**32))

        return replace(self, terms={source: limited(source, term) for source, term in self.terms.items()})

    def over(self, divisor: "Linear", largest: float) -> "Linear":
        """The quotient, which walks along an axis of its own."""
        by = max(abs(divisor.constant), 1)
        first = min(self.terms.values(), key=lambda term: term.room, default=Term())
        largest = min(self.largest, largest) / (by if divisor.is_fixed else 1)
        source = Varying(largest, self.is_data, (self, by))
        # A run-time divisor, such as a number of heads, could be 1 in another launch, so it gives no limit.
        return Linear(
            terms={source: Term(room=first.room / by if divisor.is_fixed else math.inf, wraps_at=first.wraps_at)}
        )


def either(choices: Iterable[Linear]) -> Linear:
    """One of several values, as a select or a phi gives. Each term is taken at its worst."""
    first, *others = choices
    if not others:
        return first
    terms = dict(first.terms)
    for source, term in (item for other in others for item in other.terms.items()):
        terms[source] = min(terms.get(source, term), term, key=lambda each: (each.room, -abs(each.step)))
    # The one that varies most is the real offset, and a constant beside it is for idle lanes.
    main = max(first, *others, key=lambda each: (len(each.terms), each.is_runtime))
    return replace(main, terms=terms, tensors=first.tensors.union(*(other.tensors for other in others)))


def _with_remainders(terms: dict[Varying, Term]) -> dict[Varying, Term]:
    """`x - x / d * d` is a remainder, which does not grow with x."""
    for quotient in [source for source in terms if source.quotient_of]:
        assert quotient.quotient_of is not None
        dividend, divisor = quotient.quotient_of
        if quotient not in terms or not dividend.terms:
            continue
        factor = -terms[quotient].step / divisor
        if all(source in terms and terms[source].step == factor * term.step for source, term in dividend.terms.items()):
            largest = quotient.largest if terms[quotient].tile else divisor
            terms = {source: term for source, term in terms.items() if source not in (quotient, *dividend.terms)}
            terms[Varying(largest, quotient.is_data, modulus=divisor)] = Term(factor)
    return terms
