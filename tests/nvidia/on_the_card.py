"""Run by `test_emulated_card.py` under `--irguard-emulate`. The probes also pass on a real Hopper card."""

import json
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.nvidia.faults import FAULTS
from tests.nvidia.probes import PROBES

ARCH = "sm_{}{}".format(*torch.cuda.get_device_capability())
RECORDED = json.loads((Path(__file__).parent / "recorded" / "probes.json").read_text())


@pytest.mark.parametrize("name", [name for name, probe in PROBES.items() if ARCH in probe.archs])
def test_probe(name):
    cards = (RECORDED["sm_90"] | RECORDED[ARCH])[name]
    results = list(PROBES[name].run())
    assert [output for output, _, _ in results] == list(cards)
    differences = {}
    for output, result, bound in results:
        kept = np.frombuffer(b64decode(cards[output]), bound.kept(result).dtype)
        if difference := bound.difference(result, kept):
            differences[output] = difference
    assert not differences


@pytest.mark.parametrize("name", FAULTS)
def test_fault(name):
    FAULTS[name][1](True)


@pytest.mark.parametrize("name", FAULTS)
def test_twin(name):
    FAULTS[name][1](False)
