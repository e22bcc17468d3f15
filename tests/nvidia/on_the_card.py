"""Run by `test_emulated_card.py` under `--irguard-emulate`. The probes also pass on a real Hopper card."""

import pytest
import torch

from tests.nvidia.faults import FAULTS
from tests.nvidia.probes import PROBES
from tests.nvidia.probes.registry import on_the_card

ARCH = "sm_{}{}".format(*torch.cuda.get_device_capability())


@pytest.mark.parametrize("name", [name for name, probe in PROBES.items() if ARCH in probe.archs])
def test_probe(name):
    differences = {
        output: bound.difference(result, on_the_card(ARCH, name, output, bound.kept(result).dtype))
        for output, result, bound in PROBES[name].run()
    }
    assert differences and not any(differences.values()), {output: it for output, it in differences.items() if it}


@pytest.mark.parametrize("name", FAULTS)
def test_fault(name, record_property):
    record_property("kind", FAULTS[name][0])
    FAULTS[name][1](True)


@pytest.mark.parametrize("name", FAULTS)
def test_twin(name):
    FAULTS[name][1](False)
