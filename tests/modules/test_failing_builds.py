"""An error of hipcc, comgr or hiprtc that the code catches."""

import re
from pathlib import Path

import pytest

from tests.modules.support import Folder, needs_clang

pytestmark = needs_clang
PASS = ("expected[with_hipcc]", "expected[with_comgr]", "expected[with_hiprtc]", "expected_by_unittest", "probes")
PASS += ("a_flag_is_given_up", "flags_from_the_environment")
SWALLOWED = {
    "swallowed[with_hipcc]": r"fill.hip:2 +`fill.hip` did not run.*undeclared identifier 'VALUE'",
    "swallowed[with_comgr]": r"test_it.py:\d+ +`fill.ll` did not run.*line 2 of the IR",
    "swallowed[with_hiprtc]": r"test_it.py:\d+ +`fill.hip` did not run.*'absent.h' file not found",
    "another_error_is_expected": "undeclared identifier 'VALUE'",
    "skipped": "line 2 of the IR",
    "a_link_that_fails": "hipcc ended with the status 1",
    "a_path_is_given_up": "undeclared identifier 'misspelt'",
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("failing"))
    folder.write("test_it.py", Path(__file__).with_name("failing_builds.txt").read_text())
    return folder.emulate().out


def failure_of(report, name):
    return "".join(re.findall(rf"(?ms)^_+ test_{re.escape(name)} _+\n(.*?)^(?:___|===)", report))


@pytest.mark.parametrize("name", PASS)
def test_what_hides_nothing_passes(report, name):
    assert f"PASSED (no kernel) test_it.py::test_{name}\n" in report, failure_of(report, name)


@pytest.mark.parametrize("name", SWALLOWED)
def test_a_swallowed_error_fails_the_test(report, name):
    assert f"FAILED test_it.py::test_{name}" in report
    assert re.search(f"(?s)swallowed-error\n.*{SWALLOWED[name]}", failure_of(report, name)), failure_of(report, name)


def test_an_error_that_ends_the_test_is_not_called_swallowed(report):
    assert "comgr failed" in failure_of(report, "shown") and "swallowed-error" not in failure_of(report, "shown")
