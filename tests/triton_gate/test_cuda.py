"""Triton's own cubin, where there is an sm_90 card."""

import pytest

from tests.silicon.support import require
from tests.triton_gate.support import TRITONS, project_with_suites


@pytest.mark.parametrize("flavor", TRITONS)
def test_the_cubin_runs_under_the_gate_and_is_evidence_from_silicon(tmp_path, flavor):
    require("cuda")
    project = project_with_suites(tmp_path, flavor, require="silicon")
    ran = project.irguard("run", "--device", "cuda", "--arch", "sm_90", "--json")
    if ran.code == 2 and "nothing was run" in ran.err:
        pytest.skip("the card is not sm_90")
    failed = {name.partition("/")[0] for name, entry in ran.entries.items() if not entry["validated"]}
    assert (failed, len(ran.entries)) == ({"wrong_in_one_config"}, 5), ran.out
    assert "with autotune config 4 of 4 of `_scale` (block=256" in ran.messages("wrong_in_one_config")

    blessed = project.irguard("bless", "--suite", "tuned", "--json")
    assert (blessed.entry("tuned/default/sm_90")["status"], blessed.entry("tuned/default/gfx942")["status"]) == (
        "ok",
        "unvalidated",
    )
    assert blessed.entry("tuned/default/gfx942")["evidence"] == ["emulator", "cuda"]
