"""Which calls of an edited test are compared, and what counts as an improvement."""

import pytest

from irguard.drift.calls import matched
from irguard.drift.reach import changed_reach
from irguard.drift.results import compare
from irguard.model import Finding, Kind
from irguard.model.reach import Reach
from irguard.model.seen import CallInputs, CallSeen, CaseSeen, Contents


def call(names="f k", x="x", follows=(), **scalars):
    return CallInputs(frozenset(names.split()), {"argument 1": x}, scalars, frozenset(follows))


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ([call(), call(x="y")], [call(x="y"), call()], {0: 1, 1: 0}),
        ([call()], [call(), call()], {0: 0}),
        ([call(eps="1")], [call(eps="2")], {}),
        ([call(eps="None")], [call(eps="2")], {}),
        ([call(eps="1")], [call(eps="1", fused="True")], {0: 0}),
        ([call(eps="1")], [call(epsilon="1")], {0: 0}),
        ([call(eps="1")], [call(epsilon="2")], {}),
        ([call()], [call("f tiled")], {0: 0}),
        ([call()], [call("g other")], {}),
        ([call("guard f"), call("guard g")], [call("guard g"), call("guard f")], {0: 1, 1: 0}),
        ([call(), call("back", follows=[0])], [call(x="y"), call("back", follows=[0])], {}),
        ([call(), call("back", follows=[0])], [call(x="y"), call(), call("back", follows=[1])], {1: 0, 2: 1}),
        ([None], [None], {}),
        ([call(**{"sizes[0]": "1", "sizes[1]": "2"})], [call(**{"sizes[0]": "1"})], {}),
        ([call(window="64")], [call(**{"window[0]": "64", "window[1]": "0"})], {}),
    ],
)
def test_calls_are_matched_by_their_inputs(old, new, found):
    assert matched(old, new) == found


def seen(code, inputs=None, key="a", findings=(), waived=()):
    calls = (CallSeen(inputs or call(), {"the result": Contents(key, "float32", (1,))}),)
    return {"": CaseSeen(code, {}, findings, frozenset(waived), calls)}


def test_what_the_same_test_code_passes_differently_is_the_projects_doing():
    old, new = seen("test", call(eps="1")), seen("test", call(eps="2"), key="b")
    assert compare(old, new, {}.get).differ
    assert not compare(old, seen("edited", call(eps="2"), key="b"), {}.get).differ


@pytest.mark.parametrize("new", [seen("test", call(x="from another file")), seen(None)], ids=["other data", "skipped"])
def test_an_unchanged_test_that_did_something_else_proves_nothing(new):
    results = compare(seen("test", findings=(Finding(Kind.RACE, "store"),)), new, {}.get)
    assert (results.sameness.value, results.findings_gone) == ("results not compared", ())


def test_a_difference_names_a_new_argument():
    results = compare(seen("old"), seen("new", call(scale="2"), key="b"), {}.get)
    assert results.differ and results.detail.endswith("only the new call has scale = 2")


RACE, FAULT = Finding(Kind.RACE, "store"), Finding(Kind.OUT_OF_BOUNDS, "load", fatal=True)
WAIVED = [(Kind.RACE, "k.py::f")]


@pytest.mark.parametrize(
    ("new", "is_gone"),
    [
        (seen("new"), True),
        (seen("new", waived=WAIVED), False),
        (seen("new", findings=(RACE,)), False),
        (seen("new", waived=[(Kind.RACE, "k.py::renamed")]), False),
        (seen("new", call(x="smaller")), False),
        (seen("new", findings=(FAULT,)), False),
    ],
)
def test_a_finding_is_gone_only_if_the_same_inputs_ran_without_it(new, is_gone):
    assert bool(compare(seen("old", waived=WAIVED), new, {}.get).findings_gone) == is_gone


NARROW, WIDE = Reach(1 << 32), Reach()


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ({0: WIDE, 1: NARROW}, {0: NARROW, 1: WIDE}, [0, 1]),
        ({0: NARROW, 2: WIDE}, {2: NARROW, 4: WIDE}, []),
        ({0: NARROW, 1: WIDE}, {0: WIDE, 1: NARROW, 2: WIDE}, [0]),
        ({0: WIDE, 1: WIDE}, {0: WIDE, 1: NARROW, 2: WIDE}, [1]),
        ({0: NARROW}, {0: Reach(is_known=False)}, []),
        ({0: WIDE}, {0: Reach(1 << 32, is_weight=True)}, []),
    ],
)
def test_reach_is_compared_although_parameters_are_renumbered(old, new, changed):
    old, new = ({f"k argument {number}": reach for number, reach in side.items()} for side in (old, new))
    assert [name for name, *_ in changed_reach(old, new)] == [f"k argument {number}" for number in changed]
