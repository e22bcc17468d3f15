"""The plugin, in a real pytest."""

import re

import pytest
import torch

from tests import warm
from tests.gate.sources import CONFIGS, STORE, TWO_CONFIGS, add_scale, before_call
from tests.support import Project

needs_no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="it is about machines with no GPU")


def outcomes(project, *args):
    options = ("-v", "-rs", "-p", "no:cacheprovider", "-p", "no:hypothesispytest")
    report = project.python("-m", "pytest", *options, *args, env=warm.for_a_new_pytest())
    found = {}
    for line in report.out.splitlines():
        item, word = re.search(r"\.\w+::(\S+)", line), re.search(r"\b(PASSED|FAILED|SKIPPED|XFAIL)\b", line)
        if item and word:
            found[item[1].replace("/gfx942/installed", "")] = word[1]
    return found, report


@pytest.fixture(scope="module")
def drifted(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("plugin"), require="none")
    with (project.root / "pyproject.toml").open("a") as file:
        file.write('[tool.pytest.ini_options]\ntestpaths = ["tests"]\n')
    project.write("tests/test_own.py", "def test_own():\n    assert 1 + 1 == 2\n")
    add_scale(project, "sound", TWO_CONFIGS)
    add_scale(project, "broken")
    add_scale(project, "known", before_call("1 / 0"), (CONFIGS, CONFIGS + ', expected_errors={"a": "not ported"}'))
    assert project.irguard("bless", "--write").code == 0
    add_scale(project, "sound")
    add_scale(project, "broken", (STORE, STORE + " + 1"))
    return project


@needs_no_gpu
def test_each_entry_is_an_item_with_the_same_result_under_xdist(drifted):
    found, report = outcomes(drifted)
    assert found == {
        "test_own": "PASSED",
        "check[sound/a]": "PASSED",
        "check[sound/b]": "FAILED",
        "check[broken/a]": "FAILED",
        "check[known/a]": "XFAIL",
        "emulator[sound/a]": "PASSED",
        "emulator[broken/a]": "FAILED",
        "emulator[known/a]": "XFAIL",
        **{f"silicon[{name}/a]": "SKIPPED" for name in ("sound", "broken", "known")},
    }
    for words in ("the device IR changed", "next: irguard bless --write --suite broken", "there is no GPU", "fadd"):
        assert words in report.out
    assert outcomes(drifted, "-n", "2")[0] == found


@needs_no_gpu
def test_naming_a_device_turns_the_skip_into_a_failure(drifted):
    found, report = outcomes(drifted, "--irguard-device", "cuda", "-k", "silicon and sound")
    assert found == {"silicon[sound/a]": "FAILED"}
    assert "there is no cuda device" in report.out


@pytest.mark.parametrize("args", [("tests/test_own.py", "-q"), ("-k", "test_own"), ("-c", "ci/pytest.ini", "tests")])
def test_pytest_says_when_the_gate_is_left_out(drifted, args):
    drifted.write("ci/pytest.ini", "[pytest]\n")
    _, report = outcomes(drifted, *args)
    assert (report.code, "leave the gate out" in report.out) == (0, True)


@pytest.mark.parametrize("args", [("tests/",), ("./tests",), ("-c", "ci/pytest.ini", ".")])
def test_the_gate_is_collected_however_all_the_tests_are_asked_for(drifted, args):
    drifted.write("ci/pytest.ini", "[pytest]\n")
    _, report = outcomes(drifted, "--collect-only", "-qq", *args)
    assert report.out.count("check[sound/a/gfx942/installed]") == 1


def test_bad_settings_are_a_collection_error_and_no_settings_are_nothing(project):
    project.write(
        "test_own.py", "import sys\n\ndef test_own():\n    assert 'irguard.project.matrix' not in sys.modules\n"
    )
    project.configure(require="always")
    _, report = outcomes(project)
    assert report.code == 2
    assert "require is 'always'" in report.out
    project.write("pyproject.toml", '[project]\nname = "other"\ndependencies = ["irguard"]\n')
    found, report = outcomes(project)
    assert (found, report.code) == ({"test_own": "PASSED"}, 0)
