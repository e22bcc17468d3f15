"""`pytest --irguard-emulate`, in a real pytest."""

import os
import re
import signal
import subprocess
import sys

import pytest

from tests.existing.conftest import repository_in
from tests.workers.test_interruption import wait_until

CONFTEST = "import torch\nassert torch.cuda.get_device_properties(0).gcnArchName.startswith('gfx950')\n"
TESTS = """
    import concurrent.futures, ctypes, os
    import pytest, torch
    from gpu_ops import add_one_by_one, axpy, racy_fill

    POOL = concurrent.futures.ThreadPoolExecutor(1)
    POOL.submit(int).result()

    @pytest.fixture
    def x():
        return torch.ones(64, device="cuda")

    @pytest.fixture(scope="module")
    def large():
        add_one_by_one(torch.ones(64 << 16, device="cuda"), 1000, 1 << 16)

    def test_right(x):
        assert POOL.submit(axpy, x, x).result(timeout=120).eq(3).all()

    def test_wrong(x):
        assert axpy(x, x).eq(4).all()

    def test_race(x):
        racy_fill(x)
        print("it ran on")

    @pytest.mark.xfail
    def test_race_in_an_expected_failure(x):
        racy_fill(x)
        assert False

    def test_swallowed_fault(x):
        try:
            add_one_by_one(torch.ones(64), 1, 1)
        except Exception:
            pytest.skip("no luck")

    def test_abort(x):
        os.write(2, b"LLVM ERROR: cannot select")
        os.abort()

    def test_race_left_in_the_queue(x):
        with torch.cuda.stream(torch.cuda.Stream()):
            axpy(x[1:], x[1:], x[:-1].expand(63), n=65)

    @pytest.mark.parametrize("turn", [1, 2])
    def test_large_fixture(large, turn):
        pass

    def test_large_and_swallowed():
        try:
            add_one_by_one(torch.ones(64 << 16, device="cuda"), 1000, 1 << 16)
        except BaseException:
            pass

    def test_hip():
        ctypes.CDLL("libhipblaslt.so.999")

    def test_unanswered():
        torch.cuda.memory_snapshot()

    def test_no_kernel(x):
        assert POOL.submit(x.sum).result(timeout=120) == 64
"""
EXPECTED = {
    "test_right": "PASSED",
    "test_wrong": "FAILED",
    "test_race": "FAILED",
    "test_race_in_an_expected_failure": "FAILED",
    "test_swallowed_fault": "FAILED",
    "test_abort": "FAILED",
    "test_race_left_in_the_queue": "FAILED",
    "test_large_fixture[1]": "SKIPPED",
    "test_large_fixture[2]": "SKIPPED",
    "test_large_and_swallowed": "SKIPPED",
    "test_hip": "SKIPPED",
    "test_unanswered": "FAILED",
    "test_no_kernel": "PASSED",
}
COUNTS = (
    "1 passed, 4 failed with a finding, 1 failed on something that irguard does not support, 2 failed otherwise, "
    "3 skipped as too large, 1 skipped for want of a HIP library, 1 passed but launched no kernel"
)


def emulated(project, *args, env=None):
    plugins = ("-p", "no:cacheprovider", "-p", "no:hypothesispytest")
    ours = ("--irguard-emulate", "gfx950", "--irguard-budget=1")
    return project.python("-m", "pytest", "-v", *plugins, *ours, *args, env=env)


def outcomes(report):
    lines = report.out.partition("= FAILURES =")[0].splitlines()
    found = [(re.search(r"::(\S+)", line), re.search("PASSED|FAILED|SKIPPED", line)) for line in lines]
    return {name[1]: word[0] for name, word in found if name and word}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = repository_in(tmp_path_factory.mktemp("repository"))
    project.write("conftest.py", CONFTEST)
    project.write("test_ops.py", TESTS)
    return project


@pytest.fixture(scope="module")
def report(project):
    return emulated(project, "--junitxml=junit.xml")


def summary(report):
    return report.out.partition("= irguard: emulated gfx950 =")[2].partition("short test summary")[0]


def test_each_test_ends_as_it_should(report):
    assert (outcomes(report), report.code) == (EXPECTED, 1)
    assert COUNTS in summary(report)
    assert "it ran on" in report.out


def test_the_summary_lists_each_site_once_with_its_tests(report, project):
    line = project.line_of("gpu_ops.py", "out[0] = ")
    (race,) = [block for block in summary(report).split("\n\n") if f"\n  gpu_ops.py:{line}  " in block]
    assert race.endswith("met by:\n    test_ops.py::test_race\n    test_ops.py::test_race_in_an_expected_failure")
    assert 'at = "gpu_ops.py::fill_kernel"' in race
    for words in (
        "needs HIP: libhipblaslt.so",
        "unsupported: torch.cuda.memory_snapshot",
        "65,536 workgroups",
        "made up",
    ):
        assert words in summary(report)


def test_an_abort_fails_one_test_and_loses_no_report(report, project):
    assert "killed by SIGABRT during this test\nLLVM ERROR: cannot select" in report.out
    assert (project.root / "junit.xml").read_text().count("<testcase ") == len(EXPECTED)


def test_a_restart_prints_nothing_twice_and_warns_of_no_fork(report):
    assert (report.out.count("test session starts"), report.out.count("::test_right PASSED")) == (1, 1)
    assert "DeprecationWarning" not in report.out + report.err


@pytest.mark.slow
def test_each_of_several_crashes_fails_one_test(repository):
    bodies = ("os.abort()", "axpy(*torch.ones(2, 4).cuda())", "os._exit(0)", "axpy(*torch.ones(2, 4).cuda())")
    tests = "".join(f"def test_{number}():\n    {body}\n" for number, body in enumerate(bodies))
    repository.write("test_it.py", f"import os\nfrom gpu_ops import *\n{tests}")
    report = emulated(repository)
    assert list(outcomes(report).values()) == ["FAILED", "PASSED"] * 2
    assert "2 failed, 2 passed" in report.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "said"), [("pass", "os.abort()", "3 passed"), ("os.abort()", "pass", "not run")]
)
def test_random_ids_end_the_run_after_a_crash_only_if_the_crashed_test_has_one(repository, first, second, said):
    random = f"@pytest.mark.parametrize('n', [os.getpid()])\ndef test_first(n):\n    {first}\n"
    repository.write("test_it.py", f"import os, pytest\n{random}def test_second():\n    {second}\ndef test_last(): ...")
    report = emulated(repository)
    assert report.code == 1 and said in report.out, report


def test_an_exit_on_import_is_not_green(repository):
    repository.write("test_it.py", "import os\nos._exit(0)\n")
    report = emulated(repository)
    assert (report.code, report.err) == (3, "irguard: the process exited with status 0 outside any test\n")


def test_a_finding_fails_the_run_even_if_a_plugin_hides_it(repository):
    repository.write("test_it.py", "from gpu_ops import *\n\ndef test_it():\n    racy_fill(torch.ones(2).cuda())\n")
    repository.write(
        "conftest.py",
        """
        import pytest

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_makereport():
            report = yield
            report.outcome = "passed"
            return report
        """,
    )
    report = emulated(repository)
    assert (outcomes(report), report.code) == ({"test_it": "PASSED"}, 1)


@pytest.mark.slow
def test_xdist_gives_the_same(project):
    report = emulated(project, "-n", "2")
    assert (outcomes(report), report.code) == (EXPECTED, 1)
    assert COUNTS in summary(report)


def test_a_run_that_checked_no_kernel_fails(project):
    report = emulated(project, "-k", "no_kernel or hip")
    assert report.code == 1
    assert "no test launched a kernel" in report.out


def test_a_waiver_and_a_stand_in(repository):
    waiver = '[[tool.irguard.waivers]]\nkind = "race"\nat = "gpu_ops.py::fill_kernel"\nreason = "either will do"\n'
    repository.write("pyproject.toml", f'[tool.irguard]\nsetup = "stand_ins"\n{waiver}')
    repository.write("hip_ops.py", "import ctypes\n\ndef zeros():\n    ctypes.CDLL('libamdhip64.so.999')\n")
    repository.write("stand_ins.py", "import hip_ops, torch\nhip_ops.zeros = lambda: torch.zeros(1, device='cuda')\n")
    repository.write(
        "test_it.py", "import gpu_ops, hip_ops\n\ndef test_it():\n    gpu_ops.racy_fill(hip_ops.zeros())\n"
    )
    report = emulated(repository)
    assert (outcomes(report), report.code) == ({"test_it": "PASSED"}, 0)
    assert "waived: race at gpu_ops.py::fill_kernel: either will do" in report.out


@pytest.mark.slow
def test_todays_findings_can_be_waived_until_they_are_mended(repository):
    repository.write("test_it.py", "from gpu_ops import *\n\ndef test_it():\n    racy_fill(torch.ones(2).cuda())\n")
    assert "added 1 waiver" in emulated(repository, "--irguard-waive").out
    assert emulated(repository).code == 0
    repository.edit("gpu_ops.py", "out[0] = ", "out[fx.block_idx.x] = ")
    report = emulated(repository)
    assert (outcomes(report), report.code) == ({"test_it": "PASSED"}, 1)
    assert "stale-waiver" in report.out


def test_ctrl_c_prints_what_finished(repository):
    repository.write(
        "test_it.py",
        """
        import time
        from gpu_ops import *

        def test_race():
            racy_fill(torch.ones(2).cuda())

        def test_long():
            open("started", "w").close()
            time.sleep(600)

        def test_later():
            open("later", "w").close()
        """,
    )
    with subprocess.Popen(
        [sys.executable, "-m", "pytest", "--irguard-emulate", "gfx950"],
        cwd=repository.root,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        wait_until((repository.root / "started").exists)
        os.killpg(run.pid, signal.SIGINT)  # as a terminal does
        out, _ = run.communicate(timeout=60)
    assert run.returncode == pytest.ExitCode.INTERRUPTED
    assert out.count("met by:\n    test_it.py::test_race\n") == 1
    assert "1 failed with a finding" in out and "passed" not in out
    assert not (repository.root / "later").exists()


def test_an_unknown_architecture_is_a_usage_error(repository):
    report = emulated(repository, "--irguard-emulate", "mi300")
    assert report.code == 4
    assert "no architecture 'mi300'; it has gfx90a" in report.err
