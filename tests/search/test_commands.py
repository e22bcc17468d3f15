"""The options, waivers and settings of a search from tests."""

import re
import shlex

import pytest

from tests.triton_gate.support import TRITONS

SHOWN_BY = ("test_ragged", "test_layout", "test_scale", "test_default", "test_masked_data")


def rerun_commands(report):
    return [shlex.split(line)[1:] for line in dict.fromkeys(re.findall(r"rerun: (.*)", report.out))]


def test_a_finding_is_rerun_by_its_option_and_waived_by_its_site(new_repository):
    repository = new_repository
    found = repository.explore("-k", "test_layout", "--irguard-waive", FAULTY="1")
    (rerun,) = rerun_commands(found)
    settings = (repository.root / "pyproject.toml").read_text()
    assert found.code == 1 and 'kind = "wrong-layout"\nat = "ops.py::trusting"\nonly = ["explore"]' in settings, found
    waived = repository.pytest(*rerun, FAULTY="1")
    assert waived.code == 0 and "waived: wrong-layout at ops.py::trusting" in waived.out, waived
    (repository.root / "pyproject.toml").unlink()
    again = repository.pytest(*rerun, FAULTY="1")
    assert again.code == 1 and "1 trial (layouts 1)" in again.out and "found with `x` in padded rows" in again.out


@pytest.mark.slow
def test_each_kind_of_trial_fails_alone_until_the_bug_is_fixed(repository):
    commands = rerun_commands(repository.explore(*(f"test_ops.py::{name}" for name in SHOWN_BY), FAULTY="1"))
    assert len(commands) == len(SHOWN_BY)
    for command in commands:
        before, after = (repository.pytest(*command, FAULTY=faulty, ALL_STAGES="1") for faulty in "10")
        assert (before.code, after.code) == (1, 0) and "1 failed with a finding" in before.out, (before, after)


@pytest.mark.slow
def test_a_waived_finding_hides_no_wrong_result(new_repository):
    waiver = 'kind = "out-of-bounds"\nat = "ops.py"\nonly = ["explore"]\nreason = "the allocator pads"\n'
    new_repository.write("pyproject.toml", f"[[tool.irguard.waivers]]\n{waiver}")
    report = new_repository.explore("-k", "two_bugs", FAULTY="1")
    assert report.code == 1 and "\nwrong-output\n" in report.out and "\nout-of-bounds\n" not in report.out, report


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trial", "cause"),
    [
        ("test_layout@@call9:twice", "it has no such trial"),
        ("test_ragged[64]@m=3@", "the test has no size `m`"),
        ("test_ragged[64]@n=400000000@", "not tried (too large"),
    ],
)
def test_a_trial_that_does_not_run_is_no_pass(repository, trial, cause):
    report = repository.pytest("--irguard-emulate=gfx950", f"--irguard-trial=test_ops.py::{trial}")
    assert report.code == 1 and "this test could not be searched" in report.out and cause in report.out, report


@pytest.mark.slow
def test_no_tensor_is_larger_than_the_project_supports(new_repository):
    new_repository.write("pyproject.toml", "[tool.irguard.explore]\nlargest-tensor-gib = 8\n")
    report = new_repository.explore("-v", "-k", "scale or far_rows or large_output", FAULTY="1")
    assert report.code == 0 and "rows = 2,097,152\n" in report.out, report


@pytest.mark.slow
def test_every_stage_together_finds_nothing_in_right_code_under_xdist(new_repository):
    new_repository.write("pyproject.toml", "[tool.irguard.explore]\nlargest-tensor-gib = 1\n")
    report = new_repository.explore("-n2", "-k", "test_ragged or test_loss", ALL_STAGES="1")
    assert report.code == 0 and "3 passed" in report.out, report
    assert re.search(
        r"test_loss: \d+ trials \((?=.*sizes)(?=.*gradients)(?=.*layouts)(?=.*data)(?=.*scale)", report.out
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--irguard-explore"], "add --irguard-emulate gfx950"),
        (["--irguard-emulate=gfx950", "--irguard-seed=1"], "need --irguard-explore"),
        (["--irguard-emulate=gfx950", "--irguard-explore", "--irguard-explore-seconds=0"], "invalid seconds value"),
        (["--irguard-emulate=gfx950", "--irguard-trial=n=3"], "'n=3' is no trial"),
        (["--irguard-emulate=gfx950", "--irguard-trial=test_ops.py::test_gone@@"], "not among these tests"),
    ],
)
def test_a_wrong_option_is_refused(repository, options, cause):
    report = repository.pytest(*options)
    assert report.code == pytest.ExitCode.USAGE_ERROR and cause in report.err, report


@pytest.mark.slow
def test_a_search_that_cannot_start_is_no_pass(new_repository):
    new_repository.write(
        "test_once.py",
        """
        import os, pytest, torch, ops

        PROCESS = os.getpid()

        @pytest.mark.stages("sizes")
        @pytest.mark.parametrize("skips", [True, False])
        def test_once(skips):
            if skips:
                pytest.skip()
            assert os.getpid() == PROCESS, "not in a fork"
            ops.times(torch.ones(4, device="cuda"), 2)
        """,
    )
    report = new_repository.explore("test_once.py")
    assert report.code == 1 and "this test could not be searched: AssertionError: not in a fork" in report.out


@pytest.mark.slow
def test_irguard_explore_takes_pinned_tests(new_repository):
    settings = f"""
        [tool.irguard]
        flavors = {{ only = "{TRITONS["triton39"]}" }}
        tests = {{ paths = ["test_ops.py::test_ragged", "test_ops.py::test_in_place"], archs = ["gfx950"] }}
        """
    new_repository.write("pyproject.toml", settings)
    clean = new_repository.irguard("explore", "--json", "--seconds", 800)
    assert clean.code == 0 and "n, compared: 1 " in clean.entry("test_ops/test_ragged[128]")["notes"][0], clean
    new_repository.edit("ops.py", 'os.environ.get("FAULTY") == "1"', "True")
    report = new_repository.irguard("explore", "--json", "--seconds", 800)
    assert report.code == 1 and report.kinds("test_ops/test_ragged[128]") == {"out-of-bounds"}, report
    assert report.kinds("test_ops/test_in_place") == {"wrong-layout"}
    assert "it shares the search of" in report.entry("test_ops/test_ragged[64]")["notes"][0]


@pytest.mark.slow
def test_tests_of_any_style_are_searched_and_no_fixture_is_torn_down_twice(new_repository):
    new_repository.write(
        "test_styles.py",
        """
        import os, unittest, numpy, pytest, torch, ops

        pytestmark = pytest.mark.stages("sizes")

        class TestUnit(unittest.TestCase):
            def setUp(self):
                super().setUp()
                self.x = torch.randn(128, device="cuda")

            def test_it(self):
                self.assertTrue(torch.allclose(ops.whole_tiles(self.x), 2 * self.x))

        @pytest.fixture(scope="module", params=[64, 192])
        def length(request):
            owner = os.getpid()
            yield request.param
            if os.getpid() != owner:
                os.mkdir("torn down by another process")

        def test_wide_fixture(length, tmp_path):
            print("only", "once")
            x = torch.randn(length, device="cuda")
            numpy.testing.assert_allclose(ops.whole_tiles(x).cpu().numpy(), 2 * x.cpu().numpy())

        def test_without_a_kernel():
            assert torch.ones(2).sum() == 2
        """,
    )
    report = new_repository.explore("-s", "test_styles.py", FAULTY="1")
    assert "3 failed with a finding, 1 passed but launched no kernel" in report.out, report
    assert "not searched (it launches no kernel):\n    test_styles.py::test_without_a_kernel" in report.out
    assert report.out.count("only once") == 2 and not (new_repository.root / "torn down by another process").exists()
