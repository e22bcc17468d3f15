"""`irguard explore` starts workgroups in other orders."""

from pathlib import Path

import numpy as np
import pytest

from irguard.emulator.execution.grid import REVERSED, ReorderedGrid
from tests.support import Project


@pytest.mark.parametrize("order", [REVERSED, 1, 2])
def test_each_workgroup_starts_once_and_within_its_window(order):
    def started(batch):
        grid = ReorderedGrid((50, 3, 2), order, window=64, run=16)
        return np.concatenate([grid.take(batch) for _ in range(0, 300, batch)]) @ [1, 50, 150]

    places = np.arange(300)
    assert sorted(started(16)) == list(places) and (started(16) != places).mean() > 0.8
    assert (started(16) // 64 == places // 64).all() and (started(100) == started(16)).all()


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("orders"))
    project.write("suites.py", (Path(__file__).parent / "orders.txt").read_text())
    return project.irguard("explore", "--json", "--seconds", 600)


@pytest.mark.slow
def test_a_ticket_is_not_the_workgroups_id(explored):
    assert explored.code == 1 and set(explored.kinds("ticket/bad")) == {"wrong-output"}
    assert "found with workgroups starting in reverse\nit passes when" in explored.messages("ticket/bad")
    assert explored.entry("ticket/bad")["next"].endswith("--seed 0")


@pytest.mark.slow
@pytest.mark.parametrize("entry", ["ticket/good", "look_back", "total/counted"])
def test_a_right_kernel_passes_in_every_order(explored, entry):
    result = explored.entry(entry)
    assert result["status"] == "ok", result
    assert (
        "orders, compared: workgroups starting in reverse, workgroups starting in shuffled order 1, "
        in result["notes"][0]
    )


@pytest.mark.slow
def test_no_order_is_tried_for_a_kernel_that_only_accumulates(explored):
    result = explored.entry("total/plain")
    assert result["status"] == "ok" and "orders" not in result["notes"][0]
