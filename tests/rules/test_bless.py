"""When bless takes an entry, and what the golden file becomes."""

from dataclasses import replace

import pytest

from irguard.commands.bless.rules import Candidate, ConflictingChange, candidate_for, merged, renamed_from
from irguard.devices import CUDA, EMULATOR, Card
from irguard.goldens.folder import Recorded
from irguard.goldens.format import Damaged, GoldenFile
from irguard.model import Finding, Kind, Level, Result, Status
from irguard.project.inspection import Inspected
from tests.rules.values import (
    CRASH,
    ID,
    KERNELS,
    OLD_TOOLCHAIN,
    TOOLCHAIN,
    entry,
    file_of,
    format_1_golden,
    golden,
    lowered,
    recorded,
)

OTHER = ID._replace(config="b")


def candidate(file=None, new=None, second=None, subject=None):
    new = new or lowered()
    considered = candidate_for(subject or entry(), new, recorded(file), whole_file=True)
    return considered.lowered_again(second or replace(new, kernels=KERNELS), Inspected())


def ran(device, *kinds):
    findings = tuple(Finding(kind, "detail") for kind in kinds)
    return Result(ID, Status.of(findings), findings, device=device, validated=not kinds)


@pytest.mark.parametrize("file", [Damaged("it is truncated"), file_of(golden(), OLD_TOOLCHAIN)])
def test_a_damaged_file_or_another_toolchains_is_blessed_only_whole(file):
    assert candidate_for(entry(), lowered(), recorded(file), whole_file=False).status is Status.ERROR
    assert isinstance(candidate_for(entry(), lowered(), recorded(file), whole_file=True), Candidate)


@pytest.mark.parametrize(
    ("proven", "status"),
    [
        (candidate(), "unvalidated"),
        (candidate().ran(ran("emulator")), "ok"),
        (candidate().ran(ran("emulator")).ran(ran("cuda", Kind.WRONG_OUTPUT)), "failed"),
        (candidate().ran(ran("emulator", Kind.UNSUPPORTED)), "unsupported"),
        (candidate().ran(ran("emulator", Kind.UNSUPPORTED)).ran(ran("cuda")), "ok"),
        (candidate(second=lowered(ir="other")).ran(ran("emulator")), "failed"),
        (candidate(second=CRASH), "error"),
        (candidate(subject=entry(budget={"vgprs": 8})).ran(ran("emulator")), "failed"),
    ],
)
def test_an_entry_is_proven_by_a_pass_and_no_failure(proven, status):
    assert proven.result(Level.RUN).status.value == status


@pytest.mark.parametrize(
    ("old", "new", "change", "passed"),
    [
        (None, None, "new", ("emulator",)),
        (golden("emulator", "cuda"), None, "unchanged", ("emulator", "cuda")),
        (format_1_golden("emulator", "cuda"), None, "upgraded", ("emulator", "cuda")),
        (format_1_golden("cuda"), lowered(cases="edited"), "changed", ("emulator",)),
        (golden("cuda"), None, "evidence", ("emulator", "cuda")),
        (golden("emulator", "cuda"), lowered(ir="edited"), "changed", ("emulator",)),
    ],
)
def test_gpu_evidence_stays_while_the_code_does(old, new, change, passed):
    result = candidate(old and file_of(old), new).ran(ran("emulator")).result(Level.RUN)
    assert (result.change, result.evidence) == (change, passed)
    assert any("drops its evidence from cuda" in note for note in result.notes) == (change == "changed")


def test_merging_keeps_other_entries_and_evidence_that_arrived_meanwhile():
    meanwhile = GoldenFile(TOOLCHAIN, {ID: golden("rocm"), OTHER: golden("cuda")})
    file = merged(None, meanwhile, {ID: candidate().ran(ran("emulator"))}, whole_file=False)
    assert file.entries == {ID: golden("emulator", "rocm"), OTHER: golden("cuda")}


def test_a_file_goes_with_its_last_entry():
    assert merged(file_of(golden()), file_of(golden()), {ID: None}, whole_file=False) is None


@pytest.mark.parametrize("now", [Damaged("it holds git's conflict markers"), file_of(golden("rocm"), OLD_TOOLCHAIN)])
@pytest.mark.parametrize("whole_file", [False, True])
def test_a_file_that_went_bad_meanwhile_is_not_written(now, whole_file):
    with pytest.raises(ConflictingChange):
        merged(file_of(golden()), now, {ID: candidate()}, whole_file)


def test_a_newer_format_or_a_strangers_file_is_never_replaced():
    file = Damaged("it has format 3", refusal="upgrade irguard")
    assert candidate_for(entry(), lowered(), recorded(file), whole_file=True).status is Status.ERROR
    assert merged(file, file, {ID: None}, whole_file=True) is file


def test_repairing_a_damaged_file_names_the_evidence_that_it_may_have_held():
    result = candidate(Damaged("it is truncated", passed=("emulator", "rocm"))).ran(ran("emulator")).result(Level.RUN)
    assert result.notes == ("drops any evidence from rocm that its damaged file held",)


def test_the_emulator_always_runs_and_a_gpu_when_the_emulator_cannot():
    pinned, emulator, gpu = candidate(file_of(golden("emulator", "cuda"))), Card(EMULATOR), Card(CUDA, "H100")
    assert pinned.is_due_on(emulator) and not pinned.ran(ran("emulator")).is_due_on(gpu)
    unsupported = pinned.ran(ran("emulator", Kind.UNSUPPORTED))
    assert unsupported.is_due_on(gpu)
    assert "drops its evidence from emulator: it did not pass there now" in unsupported.result(Level.RUN).notes


@pytest.mark.parametrize(
    ("old_id", "old_golden", "toolchain", "inherits"),
    [
        (ID._replace(suite="before"), golden("rocm"), TOOLCHAIN, True),
        (ID._replace(flavor="before"), format_1_golden("rocm"), TOOLCHAIN, True),
        (OTHER._replace(arch="gfx950"), golden("rocm"), TOOLCHAIN, False),
        (OTHER, golden("rocm"), OLD_TOOLCHAIN, False),
        (OTHER, replace(golden("rocm"), launches=lowered(scalars="other").launches), TOOLCHAIN, False),
    ],
)
def test_evidence_follows_only_the_same_code_and_launches_through_a_rename(old_id, old_golden, toolchain, inherits):
    old = Recorded(old_id, recorded(None).folder, GoldenFile(toolchain, {old_id: old_golden}))
    assert renamed_from([candidate()], [old]) == ({ID: old} if inherits else {})
