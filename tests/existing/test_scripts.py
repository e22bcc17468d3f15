"""`irguard emulate`."""

import subprocess
import sys

import pytest

HEADER = "import os, signal, sys, torch\nfrom gpu_ops import *\nx = torch.ones(64, device='cuda')\n"
ENDINGS = {
    "passes": ("assert sys.argv[1:] == ['--arch', '-m'] and axpy(x, x).eq(3).all()", 0, "1 launch;"),
    "race": ("racy_fill(x); print('it ran on'); os._exit(0)", 1, "irguard: race\n  gpu_ops.py:"),
    "no kernel": ("sys.exit(0)", 2, "launched no kernel"),
    "fails": ("axpy(x, x); assert 1 == 2", 1, "AssertionError"),
    "too large": ("axpy(x, x); add_one_by_one(x, 2**30, 1)", 2, "too large: `repeat_kernel"),
    "fails on its fallback": ("try: import amdsmi\nexcept ImportError: assert axpy(x, x).eq(4).all()", 1, "failed"),
    "fails after a stop": ("try: add_one_by_one(x, 2**30, 1)\nexcept BaseException: assert False", 1, "failed"),
    "needs HIP": ("axpy(x, x); import amdsmi", 2, "needs HIP: the package amdsmi"),
    "exits with work queued": (
        "with torch.cuda.stream(torch.cuda.Stream()): axpy(x, x, n=65); os._exit(0)",
        1,
        "bounds",
    ),
    # Tests that a shell runs in the background inherit an ignored SIGINT.
    "ctrl-c": ("axpy(x, x); signal.signal(2, signal.default_int_handler); os.kill(os.getpid(), 2)", 130, "1 launch;"),
}
QUICK = ("passes", "race")


@pytest.mark.parametrize("name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in ENDINGS])
def test_the_status_says_how_the_script_ended(repository, name):
    body, code, words = ENDINGS[name]
    repository.write("script.py", HEADER + body)
    program = ("-m", "script") if name == "passes" else ("script.py",)
    report = repository.irguard("emulate", "--arch", "gfx942", "--budget", "0.5", *program, "--arch", "-m")
    assert (report.code, words in report.err) == (code, True), report
    assert ("it ran on" in report.out) == (name == "race")


@pytest.mark.slow
def test_two_runs_that_waive_at_once_leave_one_waiver_and_the_files_mode(repository):
    meet = "open(f'{os.getpid()}.started', 'w').close()\nwhile len(glob.glob('*.started')) < 2: time.sleep(0.05)\n"
    repository.write("script.py", f"import glob, time\n{HEADER}{meet}racy_fill(x)")
    settings = repository.write("pyproject.toml", "[project]\nname = 'p'\n")
    settings.chmod(0o600)
    command = [sys.executable, "-m", "irguard", "emulate", "--arch", "gfx942", "--waive", "script.py"]
    runs = [subprocess.Popen(command, cwd=repository.root, stderr=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait(600) for run in runs] == [1, 1]
    assert (settings.read_text().count("[[tool.irguard.waivers]]"), settings.stat().st_mode & 0o777) == (1, 0o600)


def test_a_missing_script_is_refused(repository):
    report = repository.irguard("emulate", "--arch", "gfx942", "absent.py")
    assert (report.code, report.err) == (2, "irguard: there is no script absent.py\n")
