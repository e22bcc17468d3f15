import numpy as np
import pytest
from runtime import decay_step


@pytest.mark.parametrize(("rows", "width"), [(1, 64), (5, 192)])
def test_decay_step(rows, width):
    random = np.random.default_rng(0)
    x, state = (random.standard_normal((rows, width), np.float32) for _ in range(2))
    expected = 0.75 * state + x
    out = decay_step(x, state, 0.75)
    np.testing.assert_allclose(state, expected, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(out, expected.sum(axis=1), rtol=1e-5, atol=1e-5)
