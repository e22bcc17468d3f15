"""How far apart two results are said to be. Results that differ never differ by 0."""

import numpy as np
import pytest

from irguard.drift.results import compare
from irguard.model.seen import CaseSeen, Contents


@pytest.mark.parametrize(
    ("dtype", "old", "new", "words"),
    [
        ("float32", [0.0, 1], [-0.0, 1], "1 of 2 elements differ, only in the sign of a zero"),
        ("float16", [0.0, 2], [-0.0, 3], "by up to 1 among values of about 1.41; 1 only in the sign of a zero"),
        ("int64", [2**60, 0], [2**60 + 1, 0], "1 of 2 elements differ, by up to 1 among values of about 8.15e+17"),
        ("complex64", [1j, 1], [3j, 1], "1 of 2 elements differ, by up to 2 among values of about 1"),
    ],
)
def test_the_distance(dtype, old, new, words):
    data = {"old": np.array(old, dtype).tobytes(), "new": np.array(new, dtype).tobytes()}
    seen = ({"c": CaseSeen("", {"out": Contents(key=key, dtype=dtype, shape=(2,))}, ())} for key in data)
    assert compare(*seen, data.get).detail.endswith(words)
