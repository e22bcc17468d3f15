"""The same suites on the emulator and, where there is one, on an NVIDIA GPU. None of them faults or hangs."""

from unittest.mock import Mock

import pytest
import torch

from irguard.devices.cuda.device import Cuda
from irguard.findings import Kind, LaunchError
from irguard.model import target_for
from tests.kernels.museum import GEMM_HOST_SIGNAL
from tests.kernels.mutants import GDN_MUTANTS, install
from tests.silicon.support import REFUSALS, marked_line, project_of, require


@pytest.mark.parametrize("device", ["emulator", "cuda"])
def test_instructions_pass(tmp_path, device):
    require(device)
    report = project_of(tmp_path, "instructions").irguard("run", "--device", device, "--json")
    assert {name: entry["findings"] for name, entry in report.entries.items() if entry["findings"]} == {}
    assert len(report.entries) == 19
    assert {(entry["device"], entry["validated"]) for entry in report.entries.values()} == {(device, True)}


def test_mutants_fail_on_cuda_as_on_the_emulator(project):
    require("cuda")
    mutants = [*(mutant for mutant in GDN_MUTANTS if mutant.in_bounds), GEMM_HOST_SIGNAL]
    controls = [GDN_MUTANTS[0].control(), GEMM_HOST_SIGNAL.control()]
    project.configure(install(project.root, mutants + controls))
    emulator, cuda = (project.irguard("run", "--device", device, "--json") for device in ("emulator", "cuda"))
    for mutant in mutants:
        assert mutant.finding in cuda.kinds(mutant.name), cuda.entry(mutant.name)
        assert cuda.kinds(mutant.name) == emulator.kinds(mutant.name)
    for control in controls:
        assert cuda.entry(control.name)["validated"], cuda.entry(control.name)


def test_what_cuda_cannot_do_faithfully_is_unsupported(tmp_path):
    require("cuda")
    report = project_of(tmp_path, "refusals").irguard("run", "--device", "cuda", "--json")
    assert report.code == 1
    assert len(report.entries) == 7
    for name, entry in report.entries.items():
        places = [(finding["kind"], finding["file"], finding["line"]) for finding in entry["findings"]]
        assert places == [("unsupported", str(REFUSALS), marked_line(name.split("/")[1]))], entry


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("CUDA error: an illegal memory access was encountered\nand advice", Kind.OUT_OF_BOUNDS),
        ("cuLaunchKernel: misaligned address", Kind.MISALIGNED),
        ("CUDA error: unspecified launch failure", Kind.ERROR),
    ],
)
def test_a_fault_ends_the_launch(monkeypatch, error, kind):
    monkeypatch.setattr(torch.accelerator, "synchronize", Mock(side_effect=RuntimeError(error)))
    with pytest.raises(LaunchError) as raised:
        Cuda(target_for("gfx942")).synchronize()
    assert raised.value.finding.kind is kind
    assert raised.value.finding.message.endswith(error.partition("\n")[0])
