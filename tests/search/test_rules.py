"""Sizes, rounding, waivers and the order of stages, as plain functions."""

import math

import pytest
import torch

from irguard.explore.calls import layouts
from irguard.explore.calls.growth import DoesNotGrow, Growth
from irguard.explore.calls.pending import Signature, TensorFacts
from irguard.explore.rounding import Mismatch
from irguard.explore.search import Search
from irguard.explore.tried import Depth, Tried
from irguard.model import CannotStart, Finding, Frame, Kind
from irguard.model.coverage import Coverage
from irguard.settings import load_or_default, waivers
from irguard.settings.search import SearchSettings
from irguard.subjects.tests.search import parameters


@pytest.mark.parametrize(
    ("value", "sizes", "changes", "changed"),
    [
        (64, {"p": 64}, {"p": 0}, 0),
        ((2, -1, 5), {"p[0]": 2, "p[2]": 5}, {"p[2]": 9}, (2, -1, 9)),
        (torch.Size([3]), {"p[0]": 3}, {"p[0]": 1}, torch.Size([1])),
        ({"n": 4, "dtype": "f16", "on": True}, {"p['n']": 4}, {"p['n']": 5}, {"n": 5, "dtype": "f16", "on": True}),
        ([0, 15, 100], {"p.length[0]": 15, "p.length[1]": 85}, {"p.length[0]": 0}, [0, 0, 85]),
        ((0, 4), {"p[1]": 4}, {"p[1]": 2}, (0, 2)),
    ],
)
def test_the_sizes_in_a_value(value, sizes, changes, changed):
    resized = parameters.resized(value, "p", changes)
    assert parameters.sizes_in(value, "p") == sizes and (resized, type(resized)) == (changed, type(changed))


def test_smaller_sizes_keep_equal_sizes_equal_and_multiples_whole():
    own = {"B": 4, "T": 4096, "H": 8, "HQ": 16, "K": 512, "V": 512}
    ladder = parameters.reductions(own)
    assert ladder[-1] == own and parameters.volume(ladder[0]) < parameters.USUAL_VOLUME
    assert all(each["K"] == each["V"] and each["HQ"] % each["H"] == 0 and min(each.values()) > 1 for each in ladder)


@pytest.mark.parametrize("layout", [*layouts.NEAR, layouts.FAR], ids=lambda layout: layout.name)
def test_a_layout_keeps_the_values_and_moves_them(layout):
    tensor = torch.arange(60, dtype=torch.uint8).view(3, 1, 4, 5)
    copy = layout.copy_of(tensor, 1)
    assert torch.equal(copy, tensor) and (not copy.is_contiguous() or copy.storage_offset() % 2)
    names = {"torch": torch, "x": tensor}
    if layout is not layouts.FAR:
        exec(layout.code("x", TensorFacts.of(tensor), 1), names)
        assert torch.equal(names["x"], tensor) and names["x"].stride() == copy.stride()


def test_packed_fp4_is_moved_and_compared_as_bytes():
    tensor = torch.arange(12, dtype=torch.uint8).view(3, 4).view(torch.float4_e2m1fn_x2)
    copy = layouts.NEAR[0].copy_of(tensor, 0)
    assert copy.dtype == tensor.dtype and not copy.is_contiguous() and Mismatch.of(copy, tensor).error == 0


def signature(rows, scales):
    shapes = {"x": (rows, 8), "scales": (scales,), "bias": (8,)}
    return Signature({name: TensorFacts.of(torch.empty(shape)) for name, shape in shapes.items()}, {"n": rows}, {})


def test_arguments_grow_in_proportion_and_a_bias_does_not():
    growth = Growth({rows: signature(rows, rows // 32) for rows in (64, 128, 256)})
    assert growth.range.multiple_of == 32 and growth.tensor_bytes(1 << 20) == [32 << 20, 4 << 15, 32]
    assert min(growth.crossings(1 << 31, in_bytes=False)) == 1 << 28
    with pytest.raises(DoesNotGrow, match="in proportion"):
        Growth({rows: signature(rows, rows * rows) for rows in (64, 128, 256)})


def test_a_mismatch_is_rounding_if_it_is_small_or_moves_with_the_last_digit():
    def off_by(*errors):
        return Mismatch.of(torch.tensor([8.0, 0.0]) + torch.tensor(errors), torch.tensor([8.0, 0.0]))

    assert off_by(0, 1e-3).is_small(2**-23) and not off_by(0, 1e-2).is_small(2**-23)
    assert not off_by(0, math.nan).is_small(2**-7) and not off_by(1, 0).is_small(2**-7)
    assert off_by(0, 1).is_unstable(off_by(0, 0.5)) and not off_by(0, 1).is_unstable(off_by(0, 0.99))


def test_a_stage_that_costs_more_gets_fewer_turns_unless_it_reaches_new_lines():
    search, turns = Search(SearchSettings(600, 0, (), math.inf)), []

    def stage(name, seconds, has_new_lines=False):
        for number in range(40):
            turns.append(name)
            coverage = Coverage({Frame(name, number): True} if has_new_lines else {})
            yield search.charge(Tried(Depth.COMPARED, seconds=seconds, coverage=coverage))

    for each in (stage("cheap", 1), stage("costly", 4), stage("new", 4, has_new_lines=True)):
        search.add("sizes", each)
    search.run()
    first = turns[:45]
    assert min(first.count("cheap"), first.count("new")) > 3 * first.count("costly") > 0 and len(turns) == 120


def test_a_waiver_for_the_search_covers_only_what_a_trial_found(tmp_path):
    table = {"kind": "wrong-output", "at": "ops.py", "reason": "never passed"}
    (waiver,) = waivers.parse([{**table, "only": ["explore"]}], tmp_path)
    place = str(tmp_path / "ops.py"), 1
    assert waiver.covers(Finding(Kind.WRONG_OUTPUT, "", *place, trial="n = 1", fatal=True))
    assert not waiver.covers(Finding(Kind.WRONG_OUTPUT, "", *place)) and not waiver.applies("tests", "gfx950")
    for only in ([], ["explore", "tests"]):
        with pytest.raises(ValueError, match="only these can be waived"):
            waivers.parse([{**table, "only": only}], tmp_path)


@pytest.mark.parametrize("line", ["largest-tensor-gib = 0", 'largest-tensor-gib = "2"', "largest-tensor = 2"])
def test_a_wrong_setting_is_refused(tmp_path, line):
    (tmp_path / "pyproject.toml").write_text(f"[tool.irguard.explore]\n{line}\n")
    with pytest.raises(CannotStart, match="largest-tensor-gib"):
        load_or_default(tmp_path)
