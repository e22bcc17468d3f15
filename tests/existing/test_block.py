"""`irguard.emulate` and the project's waivers."""

import os
import re

import pytest
import torch

import irguard
from tests.existing import gpu_ops


def test_the_waiver_that_a_finding_prints_silences_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(irguard.LaunchError, match=r"^race: ") as raised, irguard.emulate("gfx942"):
        gpu_ops.racy_fill(torch.ones(1))
    waiver = re.search(r"(?s)\[\[tool.irguard.waivers.*", str(raised.value))[0]
    assert f"{os.path.relpath(gpu_ops.__file__)}::fill_kernel" in waiver
    (tmp_path / "pyproject.toml").write_text(waiver.replace('"..."', '"either will do"'))
    out = torch.full((1,), 5.0)
    with irguard.emulate("gfx942"):
        gpu_ops.racy_fill(out)
    assert out.item() in (0, 1)
