"""What `run` makes of what a device reported."""

from dataclasses import replace

from irguard.devices import CUDA, ROCM, Card
from irguard.model import Finding, Identities, Kind, Outcome, Result, Status
from irguard.project.inspection import Inspected
from irguard.project.running import decide
from irguard.subjects.results import Ran
from tests.rules.values import CRASH, ID, lowered

CARD = Card(CUDA, "H100", "sm_90")
PASSED = Ran(Identities(), (), (), validated=True)


def test_a_pass_counts_only_if_the_hashed_code_is_what_ran():
    assert decide(ID, CARD, PASSED, lowered(), Inspected()).validated
    assert not decide(ID, CARD, PASSED, lowered(has_reference=False), Inspected()).validated
    ran = replace(PASSED, identities=Identities(programs=frozenset([lowered().fingerprint])))
    other = decide(ID, CARD, ran, lowered(), Inspected())
    assert ([finding.kind for finding in other.findings], other.validated) == ([Kind.NONDETERMINISTIC], False)


def test_a_finding_from_elsewhere_takes_the_pass_away():
    result = decide(ID, CARD, PASSED, None, Inspected((Finding(Kind.NAME_COLLISION, "k"),)))
    assert (result.status, result.validated) == (Status.FAILED, False)
    assert result.next == f"irguard run {ID.flags} --device cuda"


def test_a_dead_worker_is_an_error():
    assert decide(ID, CARD, CRASH, None, Inspected()).status is Status.ERROR


def test_only_a_native_device_is_tied_to_one_architecture():
    card = Card(ROCM, "MI300X", "gfx942")
    assert [card.can_run("gfx942"), card.can_run("gfx950"), CARD.can_run("gfx950")] == [True, False, True]


def test_skips_and_expected_errors_alone_are_not_a_run():
    idle = (Result(ID, Status.NOT_RUN), Result(ID, Status.EXPECTED_ERROR))
    assert Outcome("run", idle).ran_nothing
    assert not Outcome("run", (*idle, Result(ID, Status.OK))).ran_nothing
