"""The gate fails each mutant of the real GDN kernel and of the kernels' handshakes."""

import pytest

from tests.kernels.museum import NO_RESET
from tests.kernels.mutants import GDN_MUTANTS, Edit, Mutant, install
from tests.support import Project


def _handshake(name, edits, finding):
    return Mutant(name, "gemm_a16w16", edits, "Multiplier(Tile(16, 32, 64, 1, 2, split_k=3)).one_step()", finding)


def _without(line):
    return Edit("splitk.py", line, "")


# What a graph meets when it is replayed on another queue that has reached the same dispatch id.
_REPEATED_ID = Edit("splitk.py", "device.dispatch_id() + 1", "fx.Int64(7)")

HANDSHAKES = (
    _handshake("split_repeated_id", (_REPEATED_ID,), None),
    _handshake("split_no_reset", (NO_RESET,), None),
    _handshake("split_repeated_id_no_reset", (_REPEATED_ID, NO_RESET), "replay"),
    _handshake("split_no_release", (_without("    device.release_fence()\n"),), "race"),
    _handshake("split_early_publish", (Edit("splitk.py", "results)\n        fx.barrier()", "results)"),), "race"),
    _handshake("split_no_publish", (_without("    device.store_relaxed(words + READY, token)\n"),), "deadlock"),
)
# A missing acquire shows here and not in split-K, whose waiters touch the tile only with device-wide atomics.
STEP_NO_ACQUIRE = Mutant(
    "step_no_acquire",
    "rank_step",
    (Edit("kernel.py", "    device.acquire_fence()\n", ""),),
    "step_case(rows=32, k=64)",
    "race",
    options="archs=['gfx950']",
)
MUTANTS = (*GDN_MUTANTS, GDN_MUTANTS[0].control(), *HANDSHAKES, STEP_NO_ACQUIRE)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("mutants")
    return Project(root, suites=install(root, MUTANTS))


@pytest.fixture(scope="module")
def report(project):
    return project.irguard("run", "--device", "emulator", "--json")


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_a_mutant_gets_its_finding_and_a_sound_copy_none(report, mutant):
    entry = report.entry(mutant.name)
    if mutant.finding:
        assert entry["status"] == "failed"
        assert mutant.finding in report.kinds(mutant.name), entry
    else:
        assert (entry["status"], entry["validated"]) == ("ok", True), entry


def test_a_fault_in_the_output_alone_or_the_state_alone_is_not_blamed_on_the_other(report):
    assert report.kinds("gdn_output_high") == {"wrong-output"}
    assert report.kinds("gdn_state_not_written") == {"wrong-state"}


@pytest.mark.slow
def test_bless_refuses_a_kernel_that_forgets_its_state(project):
    refused = project.irguard("bless", "--write", "--json", "--suite", "gdn_state_not_written")
    assert (refused.code, refused.kinds("gdn_state_not_written")) == (1, {"wrong-state"})
    assert project.goldens() == {}
