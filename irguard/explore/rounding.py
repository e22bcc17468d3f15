"""Tells a sum that was only taken in another order from a wrong result."""

import torch

from irguard.authoring.case import WrittenSpec
from irguard.card.recording import unobserved
from irguard.cases.loaded import LoadedCase
from irguard.cases.reference import expectations
from irguard.cases.tolerance import Tolerance

_TOLERANCES = 4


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
