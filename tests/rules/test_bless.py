"""When bless takes an entry, and what the golden file becomes."""

import pytest

from irguard.commands.candidate import Candidate, admit, merged
from irguard.commands.inspection import Inspected
from irguard.goldens.format import Damaged, GoldenFile
from irguard.model import Finding, Kind, Level, Result, Status
from tests.rules.values import CRASH, ID, KERNELS, OLD_TOOLCHAIN, TOOLCHAIN, entry, file_of, golden, lowered, recorded

OTHER = ID._replace(config="b")


def candidate(file=None, new=None, second=None, subject=None):
    new = new or lowered()
    admitted = admit(subject or entry(), new, recorded(file), TOOLCHAIN, whole_file=True)
    return admitted.lowered_again(second or lowered(new.fingerprint.device_ir, kernels=KERNELS), Inspected())


def ran(device, *kinds):
    findings = tuple(Finding(kind, "detail") for kind in kinds)
    return Result(ID, Status.of(findings), findings, device=device, validated=not kinds)


@pytest.mark.parametrize("file", [Damaged("it is truncated"), file_of(golden(), OLD_TOOLCHAIN)])
def test_a_damaged_file_or_another_toolchains_is_blessed_only_whole(file):
    assert admit(entry(), lowered(), recorded(file), TOOLCHAIN, whole_file=False).status is Status.ERROR
    assert isinstance(admit(entry(), lowered(), recorded(file), TOOLCHAIN, whole_file=True), Candidate)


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
    assert proven.result(Level.RUN, None).status.value == status


@pytest.mark.parametrize(
    ("old", "new", "change", "passed"),
    [
        (None, None, "new", ("emulator",)),
        (golden("emulator", "cuda"), None, "unchanged", ("emulator", "cuda")),
        (golden("cuda"), None, "evidence", ("emulator", "cuda")),
        (golden("emulator", "cuda"), lowered(ir="edited"), "changed", ("emulator",)),
    ],
)
def test_gpu_evidence_stays_while_the_code_does(old, new, change, passed):
    result = candidate(old and file_of(old), new).ran(ran("emulator")).result(Level.RUN, old)
    assert (result.change, result.evidence) == (change, passed)


def test_merging_keeps_other_entries_and_evidence_that_arrived_meanwhile():
    meanwhile = GoldenFile(TOOLCHAIN, {ID: golden("rocm"), OTHER: golden("cuda")})
    file = merged(meanwhile, {ID: candidate().ran(ran("emulator"))}, TOOLCHAIN, whole_file=False)
    assert file.entries == {ID: golden("emulator", "rocm"), OTHER: golden("cuda")}


def test_a_file_goes_with_its_last_entry():
    assert merged(file_of(golden()), {ID: None}, TOOLCHAIN, whole_file=False) is None
