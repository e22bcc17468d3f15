"""`irguard emulate`."""

import pytest

HEADER = "import os, signal, sys, torch\nfrom gpu_ops import *\nx = torch.ones(64, device='cuda')\n"
ENDINGS = {
    "passes": ("assert sys.argv[1:] == ['--arch', '-m'] and axpy(x, x).eq(3).all()", 0, "1 launch;"),
    "race": ("racy_fill(x); print('it ran on'); os._exit(0)", 1, "irguard: race\n  gpu_ops.py:"),
    "no kernel": ("sys.exit(0)", 2, "launched no kernel"),
    "fails": ("axpy(x, x); assert 1 == 2", 1, "AssertionError"),
    "too large": ("axpy(x, x); add_one_by_one(x, 2**30, 1)", 2, "too large: `repeat_kernel"),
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


def test_a_missing_script_is_refused(repository):
    report = repository.irguard("emulate", "--arch", "gfx942", "absent.py")
    assert (report.code, report.err) == (2, "irguard: there is no script absent.py\n")
