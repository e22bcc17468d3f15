"""How a case's arguments reach its wrapper."""

import pytest

from irguard.cases.calling import bound


@pytest.mark.parametrize("function", [lambda y, x: (x, y), lambda a, b: (a, b), lambda *x: x, lambda x, y, /: (x, y)])
def test_arguments_go_by_name_or_else_in_order(function):
    assert bound(function, {"x": 1, "y": 2}, optional=())() == (1, 2)
