"""`irguard.emulate` and the project's waivers."""

import contextlib
import os
import re
import sys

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


def test_code_that_turns_on_flydsls_disk_cache_writes_nothing_there(tmp_path, monkeypatch):
    """Another process would take what it found there for one of its own programs."""
    with irguard.emulate("gfx90a"), monkeypatch.context() as patch:
        patch.setenv("FLYDSL_RUNTIME_ENABLE_CACHE", "1")
        patch.setenv("FLYDSL_RUNTIME_CACHE_DIR", str(tmp_path))
        assert gpu_ops.axpy(torch.ones(3), torch.ones(3)).tolist() == [3] * 3
        assert os.environ["FLYDSL_RUNTIME_ENABLE_CACHE"] == "1"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("then", [lambda: None, sys.exit], ids=["goes on", "exits"])
def test_a_finding_that_is_caught_in_the_block_is_raised_at_its_end(then):
    with pytest.raises(irguard.LaunchError, match=r"^race: "), irguard.emulate("gfx942"):
        with contextlib.suppress(Exception):
            gpu_ops.racy_fill(torch.ones(1))
        then()


def test_work_that_is_queued_when_the_block_exits_is_checked():
    with pytest.raises(irguard.LaunchError, match=r"^out-of-bounds: "), irguard.emulate("gfx942"):
        with torch.cuda.stream(torch.cuda.Stream()):
            gpu_ops.axpy(torch.ones(64), torch.ones(64), n=65)
        sys.exit()


def test_a_race_is_of_a_store_only_if_both_parties_write():
    x = torch.arange(129.0)
    for launch, access in (
        (lambda: gpu_ops.axpy(x[1:], x[1:], x[:-1]), "load"),
        (lambda: gpu_ops.racy_fill(x), "store"),
    ):
        with pytest.raises(irguard.LaunchError, match=r"^race: ") as raised, irguard.emulate("gfx942"):
            launch()
        assert {finding.access for finding in (*raised.value.earlier, raised.value.finding)} == {access}


def overrun_at_one_line():
    """Its kernel loads and stores past the tensor at the same line."""
    with irguard.emulate("gfx942"):
        gpu_ops.add_one_by_one(torch.ones(60), 1, 1)


def test_a_waiver_for_loads_leaves_the_store_at_the_same_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    at = f"{os.path.relpath(gpu_ops.__file__)}::repeat_kernel"
    for_loads = f'[[tool.irguard.waivers]]\nkind = "out-of-bounds"\nat = "{at}"\nreason = "padded"\n'
    (tmp_path / "pyproject.toml").write_text(for_loads)
    with pytest.raises(irguard.LaunchError, match="store to `x`") as raised:
        overrun_at_one_line()
    assert raised.value.earlier == ()
    for_stores = re.search(r"(?s)\[\[tool.irguard.waivers.*", str(raised.value))[0].replace('"..."', '"padded"')
    (tmp_path / "pyproject.toml").write_text(for_loads + for_stores)
    overrun_at_one_line()


def test_a_fault_that_is_caught_in_the_block_is_raised_at_its_end():
    with pytest.raises(irguard.LaunchError, match=r"^illegal-launch: "), irguard.emulate("gfx942"):  # noqa: SIM117
        with contextlib.suppress(Exception):
            gpu_ops.add_one_by_one(torch.ones(64), 1, -1)


def test_a_projects_card_is_gone_after_the_block(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('tool.irguard.cards.gfx942 = {name="A", compute-units=7, memory-gib=1}')
    units = []
    for folder in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(folder)
        with irguard.emulate("gfx942"):
            units.append(torch.cuda.get_device_properties(0).multi_processor_count)
    assert units == [7, 304]
