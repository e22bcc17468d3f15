"""Runs tests/conformance on the emulated card."""

import json
import shutil

import pytest

from tests.support import REPOSITORY, Project
from tests.triton_gate.support import as_if_installed

pytestmark = pytest.mark.slow

FOLDER = REPOSITORY / "tests" / "conformance"
FILES = sorted(str(path.relative_to(FOLDER)) for path in FOLDER.rglob("test_*.py"))
REPORTER = """
    import json

    from irguard.subjects.tests.outcomes import log_of

    def pytest_runtest_logreport(report):
        if report.when == "call" or not report.passed:
            kinds = sorted({finding.kind.value for finding in log_of(report).findings})
            text = "\\n".join([report.longreprtext, *(text for _, text in report.sections)])
            ending = [report.head_line, report.outcome, kinds, dict(report.user_properties), text]
            with open("endings.jsonl", "a") as file:
                print(json.dumps(ending), file=file)
"""


def is_as_expected(outcome, kinds, properties, text):
    if outcome == "skipped":
        return "Skipped: for " in text
    return (outcome, kinds) == (("failed", [properties["bug"]]) if "bug" in properties else ("passed", []))


@pytest.mark.parametrize(("arch", "flavor"), [("gfx950", "triton39"), ("gfx942", "triton36")])
@pytest.mark.parametrize("file", FILES)
def test_the_emulated_card_does_what_a_real_one_does(tmp_path, file, arch, flavor):
    project = Project(tmp_path)
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    project.write("reporter.py", REPORTER)
    report = project.python(
        "-m", "pytest", "--irguard-emulate", arch, "-p", "reporter", file, env=as_if_installed(flavor)
    )
    assert report.code in (0, 1) and (tmp_path / "endings.jsonl").exists(), report
    endings = map(json.loads, (tmp_path / "endings.jsonl").read_text().splitlines())
    surprises = [f"{name}: {rest[:3]}\n{rest[3]}" for name, *rest in endings if not is_as_expected(*rest)]
    assert not surprises, "\n\n".join(surprises)


@pytest.mark.parametrize("file", ["test_tensor_copies.py", "test_instructions.py"])
def test_gfx1250(tmp_path, file):
    test_the_emulated_card_does_what_a_real_one_does(tmp_path, file, "gfx1250", "triton39")


def test_sm_90(tmp_path):
    """All in one process, as the folder has run on an H200."""
    test_the_emulated_card_does_what_a_real_one_does(tmp_path, ".", "sm_90", "triton36")
