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
