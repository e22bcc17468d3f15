"""Compares one tensor after a launch with what the reference made of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from irguard.authoring.case import Output, State, WrittenSpec
from irguard.card.poison import bits, is_spare
from irguard.cases.buffers import Buffer, pieces
from irguard.cases.mismatches import Tally
from irguard.cases.tolerance import Tolerance
from irguard.model import Finding, Kind


@dataclass(frozen=True)
class Expectation:
    """What the reference made of one block of a tensor."""

    values: torch.Tensor
    written: torch.Tensor
    origin: tuple[int, ...]


def comparable(tensor: torch.Tensor) -> torch.Tensor:
    """Floats in float64; booleans as bytes, since poison is neither true nor false."""
    if tensor.dtype.is_floating_point:
        return tensor.double()
    return tensor.view(torch.uint8) if tensor.dtype == torch.bool else tensor


class Comparison:
    """One output or state, fed block by block."""

    def __init__(self, buffer: Buffer, before: torch.Tensor) -> None:
        assert isinstance(buffer.spec, WrittenSpec)
        self._buffer = buffer
        self._spec = buffer.spec
        self._after = buffer.argument.tensor()
        self._before = buffer.argument_in(before)
        self._wrong, self._unwritten, self._stray = (Tally(buffer.argument.shape) for _ in range(3))
        self.written = self.numbers = 0
        """How many elements the reference wrote, and how many of those are not NaN."""
        self._tolerance = ""
        self._all_zero = self._zeros_pass = self._old_state_passes = True

    def add(self, expected: Expectation) -> None:
        shape = tuple(expected.values.shape)
        block = tuple(slice(low, low + size) for low, size in zip(expected.origin, shape, strict=True))
        values, is_written = expected.values.to(self._after.device), expected.written.to(self._after.device)
        tolerance = Tolerance(self._spec, self._after.dtype, values, is_written)
        for start, (after, before, want, written) in pieces(
            self._after[block], self._before[block], values, is_written
        ):
            want = comparable(want)
            place = (start, shape, expected.origin)
            untouched = bits(after) == bits(before)
            got = comparable(after)
            self._stray.add(~written & ~untouched, got, comparable(before), *place)
            if not written.any():
                continue
            bad = written & ~tolerance.accepts(got, want, start)
            if isinstance(self._spec, Output) and is_spare(after.dtype):
                bad |= written & untouched
            self._unwritten.add(bad & untouched, got, want, *place)
            self._wrong.add(bad & ~untouched, got, want, *place)
            self._note_weakness(tolerance, start, want, comparable(before), written)
            if bad.any() or not self._tolerance:
                self._tolerance = str(tolerance)

    def _note_weakness(
        self, tolerance: Tolerance, start: int, want: torch.Tensor, old: torch.Tensor, written: torch.Tensor
    ) -> None:
        def passes(guess: torch.Tensor) -> bool:
            is_close = (tolerance.accepts_anywhere(guess, want) | ~written).all()  # the quick test first
            return bool(is_close and (tolerance.accepts(guess, want, start) | ~written).all())

        self.written += int(written.sum())
        self.numbers += int((written & (want == want)).sum())
        self._all_zero = self._all_zero and bool(((want == 0) | ~written).all())
        self._zeros_pass = self._zeros_pass and passes(torch.zeros_like(want))
        self._old_state_passes = self._old_state_passes and isinstance(self._spec, State) and passes(old)

    def findings(self) -> Iterator[Finding]:
        is_state = isinstance(self._spec, State)
        subject = f"`{self._buffer.name}` ({self._buffer.description})"
        unit = "page" if is_state else "row"
        wrong, unwritten, stray = self._wrong, self._unwritten, self._stray
        # Among many wrong bytes, about one in 256 equals the poison by chance.
        by_chance = self._after.element_size() == 1 and unwritten.count * 32 <= wrong.count
        if wrong.count or (is_state and unwritten.count):
            shown = wrong if wrong.count else unwritten
            count = wrong.count + (unwritten.count if is_state or by_chance else 0)
            shown.rows |= unwritten.rows if is_state else set()
            kept = f"; {unwritten.count} kept their old value" if is_state and unwritten.count else ""
            yield Finding(
                Kind.WRONG_STATE if is_state else Kind.WRONG_OUTPUT,
                f"{subject}\n{count} of {self.written} written elements are wrong, {shown.where(unit)}{kept}\n"
                f"worst: {shown.worst} ({self._tolerance})",
            )
        if unwritten.count and not is_state and not by_chance:
            yield Finding(
                Kind.UNWRITTEN_OUTPUT,
                f"{subject}\n{unwritten.count} of {self.written} elements that the reference writes still hold "
                f"poison, {unwritten.where(unit)}\nworst: {unwritten.worst}",
            )
        if stray.count:
            yield Finding(
                Kind.STRAY_WRITE,
                f"{subject}\n{stray.count} elements that the reference leaves alone were changed, "
                f"{stray.where(unit)}\nworst: {stray.worst}",
            )
        if self.numbers and (self._old_state_passes or (self._zeros_pass and not self._all_zero)):
            accepted = "the old state" if self._old_state_passes else "zeros"
            yield Finding(
                Kind.WEAK_CHECK,
                f"{subject}\n{self._tolerance} would accept {accepted} in all {self.written} elements that the "
                "reference changed\ntighten the tolerance, or choose inputs that move the result further",
            )


def changed_input(buffer: Buffer, before: torch.Tensor) -> Iterator[Finding]:
    if torch.equal(buffer.raw, before):
        return
    tally = Tally(buffer.argument.shape)
    for start, (now, old) in pieces(buffer.argument.tensor(), buffer.argument_in(before)):
        origin = (0,) * len(tally.shape)
        tally.add(bits(now) != bits(old), comparable(now), comparable(old), start, tally.shape, origin)
    if tally.count:
        yield Finding(
            Kind.STRAY_WRITE,
            f"`{buffer.name}` ({buffer.description})\n{tally.count} elements of an input were changed, "
            f"{tally.where('row')}\nworst: {tally.worst}",
        )


def changed_surroundings(buffer: Buffer, before: torch.Tensor) -> Iterator[Finding]:
    """The guard bands, and the gaps of a view."""
    address, size = buffer.argument.span
    low = address - buffer.raw.data_ptr()
    parts = [(0, buffer.raw[:low], before[:low]), (low + size, buffer.raw[low + size :], before[low + size :])]
    if not buffer.argument.tensor().is_contiguous():
        restored = buffer.raw.clone()
        elements = bits(buffer.argument_in(restored))
        # An expanded view has elements that share memory, which `copy_` refuses.
        once = tuple(slice(None) if stride else slice(1) for stride in elements.stride())
        elements[once] = bits(buffer.argument_in(before))[once]
        parts = [(0, restored, before)]
    changed = torch.cat([(now != old).nonzero().view(-1) + start for start, now, old in parts])
    if len(changed):
        first = int(changed[0]) - low
        place = "before its start" if first < 0 else "past its end" if first >= size else "in a gap of the view"
        yield Finding(
            Kind.STRAY_WRITE,
            f"`{buffer.name}` ({buffer.description})\n{len(changed)} bytes around the tensor were changed\n"
            f"the first is {place}, at byte {first} from its first element",
        )
