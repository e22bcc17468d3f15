"""Tells a result that was only rounded in another way from a wrong one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch

from irguard.authoring.case import WrittenSpec
from irguard.card.recording import unobserved
from irguard.card.tape import TensorRef
from irguard.cases.loaded import LoadedCase
from irguard.cases.reference import expectations
from irguard.cases.tolerance import Tolerance
from irguard.kernel.arrays import Array

_TOLERANCES = 4
_LARGEST_SHARE = 0.05
"""Of the largest value. Half the digits of a bf16 would excuse nearly twice that."""


@dataclass(frozen=True)
class Mismatch:
    """Two tensors that should be equal, as f64."""

    got: Array
    want: Array

    @classmethod
    def of(cls, got: torch.Tensor, want: torch.Tensor) -> "Mismatch":
        with unobserved():
            parts = (torch.view_as_real(it.resolve_conj()) if it.is_complex() else it for it in (got, want))
            return cls(*(as_numbers(part.detach()).to(torch.float64, copy=True).numpy() for part in parts))

    @property
    def errors(self) -> Array:
        """Infinite where only one is finite."""
        if self.got.shape != self.want.shape:
            return np.full(1, math.inf)
        with np.errstate(all="ignore"):
            is_same = (self.got == self.want) | (np.isnan(self.got) & np.isnan(self.want))
            return np.where(
                is_same, 0, np.nan_to_num(self.got - self.want, nan=math.inf, posinf=math.inf, neginf=math.inf)
            )

    @property
    def error(self) -> float:
        return float(np.abs(self.errors).max(initial=0))

    @property
    def scale(self) -> float:
        """The largest finite value of the side that has the smaller one, unless that is all zeros."""
        largest = (float(np.abs(side[np.isfinite(side)]).max(initial=0)) for side in (self.got, self.want))
        return min(filter(None, largest), default=0)

    def is_small(self, epsilon: float, least_scale: float = 0) -> bool:
        """Whether they agree in the first half of the digits of the largest value."""
        return self.error <= max(min(epsilon**0.5, _LARGEST_SHARE), 2 * epsilon) * max(self.scale, least_scale)

    def is_unstable(self, nudged: "Mismatch") -> bool:
        """Whether a change in the inputs' last digit moves the errors about as far as they are large."""
        if math.inf in (self.error, nudged.error) or self.errors.shape != nudged.errors.shape:
            return nudged.error < self.error
        return bool(_TOLERANCES * np.abs(self.errors - nudged.errors).max(initial=0) >= self.error)

    def described(self, epsilon: float) -> str:
        if self.got.shape != self.want.shape:
            return f"the shapes are {self.got.shape} and {self.want.shape}"
        errors = np.abs(self.errors)
        worst = np.unravel_index(errors.argmax(), errors.shape)
        count = int((errors > min(epsilon**0.5 * self.scale, self.error / 2)).sum())
        values = f"{self.got[worst]:.6g} against {self.want[worst]:.6g}"
        return f"{count:,} of {errors.size:,} elements differ; the worst, {[*map(int, worst)]}, is {values}"


def as_numbers(tensor: torch.Tensor) -> torch.Tensor:
    """Torch cannot even copy a type that packs two values into a byte, so those count as bytes."""
    return tensor.view(torch.uint8) if str(tensor.dtype).endswith("_x2") else tensor


def epsilon_of(dtypes: Iterable[torch.dtype]) -> float:
    """Of the coarsest float among them. An 8-bit float is a code, which the arithmetic does not round to."""
    floats = (dtype for dtype in dtypes if (dtype.is_floating_point or dtype.is_complex) and dtype.itemsize > 1)
    return max((torch.finfo(dtype).eps for dtype in floats), default=0)


def is_exact(dtype: torch.dtype) -> bool:
    """As an index or a count is. A byte may be a quantised value."""
    return not (dtype.is_floating_point or dtype.is_complex) and dtype.itemsize > 1


def nudge(tensors: Iterable[torch.Tensor], *, breaks_ties: bool) -> None:
    """Change the last digit of each float, unseen by autograd. With `breaks_ties`, zeros and infinities move too."""
    generator = np.random.default_rng(0)
    with unobserved():
        for tensor in tensors:
            if not (epsilon := epsilon_of([tensor.dtype])) or tensor.is_complex() or 0 in tensor.stride():
                continue
            raw = TensorRef.of(tensor).tensor()
            values, noise = raw.double(), torch.as_tensor(generator.uniform(-1, 1, tuple(raw.shape)))
            if bool((values == values.round()).all()) and (values.any() or not breaks_ties):
                continue  # a mask, or counts
            if breaks_ties:
                huge = torch.finfo(raw.dtype).max ** 0.5 * (2 + noise)
                values = torch.where(values.isinf(), values.sign() * huge, values + (values == 0) * epsilon * noise)
            raw.copy_(values * (1 + epsilon * noise.sign()))


def right_but_for_rounding(loaded: LoadedCase) -> set[str]:
    """The float results that are within a few times their tolerance, or have half the digits of their largest value."""
    names = set()
    loaded.case = loaded.case.but(chunks=None)
    with unobserved():
        (expected,) = expectations(loaded)
        for name, each in expected.items():
            spec, got = loaded.buffers[name].spec, loaded.buffers[name].argument.tensor()
            if not (isinstance(spec, WrittenSpec) and got.dtype.is_floating_point and each.written.any()):
                continue
            usual, want = Tolerance(spec, got.dtype, each.values, each.written), each.values.double()[each.written]
            largest = float(want.nan_to_num(0, 0, 0).abs().max())
            atol = max(_TOLERANCES * usual.atol, torch.finfo(got.dtype).eps ** 0.5 * largest)
            if torch.allclose(got.double()[each.written], want, _TOLERANCES * usual.rtol, atol, equal_nan=True):
                names.add(name)
    return names
