"""Stopping irguard leaves no worker behind, and no half-written golden."""

import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from irguard import files
from tests.gate.sources import add_scale, before_call
from tests.support import REPOSITORY

pytestmark = pytest.mark.slow


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def living_members(group):
    members = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, process_group = stat.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        members += [stat] if int(process_group) == group and state != "Z" else []
    return members


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_workers_die_with_the_parent(project, tmp_path_factory, stop, code):
    announce = "open('group.tmp', 'w').write(str(os.getpgrp())); os.rename('group.tmp', 'group')"
    add_scale(project, "slow", before_call(f"{announce}; __import__('time').sleep(600)"))
    temporary = tmp_path_factory.mktemp("temporary")
    parent = subprocess.Popen(
        [sys.executable, "-m", "irguard", "bless", "--write"],
        cwd=project.root,
        env={**os.environ, "TMPDIR": str(temporary)},
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((project.root / "group").exists)
    group = int((project.root / "group").read_text())
    assert len(living_members(group)) >= 4
    parent.send_signal(stop)
    assert parent.wait(60) == code
    wait_until(lambda: not living_members(group))
    assert (project.goldens(), list(temporary.glob("irguard-*"))) == ({}, [])


def test_a_failed_write_replaces_no_file(tmp_path):
    first, blocked = tmp_path / "a.yaml", tmp_path / "not-a-folder" / "b.yaml"
    first.write_text("old")
    blocked.parent.write_text("")
    with pytest.raises(OSError):
        files.write_all_atomically({first: b"new", blocked: b"new"})
    assert first.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.yaml", "not-a-folder"]


def test_a_terminal_gets_bars_and_a_log_gets_lines(project):
    add_scale(project, "scale")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "irguard", "check", "--no-cache"]
    process = subprocess.Popen(
        command, cwd=project.root, stdout=theirs, stderr=theirs, env={**os.environ, "TERM": "xterm"}
    )
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError):  # a terminal's end of file
        while True:
            shown += os.read(ours, 1 << 16)
    assert process.wait() == 1
    assert "━" in shown.decode()
    assert b"to do" not in shown
    logged = project.irguard("check")
    assert "lowering: 1 to do" in logged.err
    assert "\x1b" not in logged.out + logged.err


AT_AN_IMPORT = """
import os, runpy, signal, sys

module, how, entry, *sys.argv[1:] = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)


class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


def interrupt(event, args):
    if event == "import" and args[0] == module:
        try:
            Finalized() if how == "in a finalizer" else signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as error:
            if how == "aborting":
                os.abort()
            raise ImportError("the extension did not load") if how == "converted" else error


sys.addaudithook(interrupt)
if how == "at exit":
    __import__("atexit").register(signal.raise_signal, signal.SIGINT)
if entry == "-m":
    runpy.run_module("irguard", run_name="__main__")
else:
    runpy.run_path(entry, run_name="__main__")
"""
SCRIPT, BLESS = Path(sys.executable).with_name("irguard"), REPOSITORY / "tools/bless.py"


@pytest.mark.parametrize(
    "arguments",
    [
        ("irguard.model", "plainly", "-m", "check"),
        ("irguard.model", "in a finalizer", SCRIPT, "check"),
        ("irguard.model", "converted", BLESS),
        ("torch", "aborting", "-m", "emulate", "--arch", "gfx950", "script.py"),
        ("concurrent.futures", "converted", "-m", "check", "--no-cache"),
        ("concurrent.futures", "in a finalizer", "-m", "check", "--no-cache"),
        ("", "at exit", "-m", "--version"),
    ],
)
def test_ctrl_c_is_a_clean_exit_at_any_moment(project, arguments):
    add_scale(project, "scale")
    report = project.python("-c", AT_AN_IMPORT, *arguments)
    assert (report.code, report.err.endswith("irguard: interrupted\n"), "Traceback" in report.err) == (130, True, False)


def test_nothing_is_imported_before_ctrl_c_can_be_answered(project):
    script = "import sys; before = {*sys.modules}; import irguard.__main__; print(sorted({*sys.modules} - before))"
    assert (
        project.python("-S", "-c", script, env={"PYTHONPATH": str(REPOSITORY)}).out
        == "['irguard', 'irguard.__main__']\n"
    )
