"""Emulated tests give one process's verdict on xdist's remote workers and in shards, at other paths."""

import re
import socket
import subprocess
import sys

import pytest

from irguard.render.output import FORMATS
from tests import warm
from tests.existing.conftest import repository_in
from tests.gate.sources import STORE, add_scale
from tests.shards.checkouts import checked_out, committed
from tests.workers.test_interruption import wait_until

pytestmark = pytest.mark.slow

TESTS = """
    import irguard, pytest, torch
    from gpu_ops import add_one_by_one, axpy, racy_fill

    add_one_by_one(torch.ones(64, device="cuda"), 1, 1)

    def test_axpy():
        x = torch.ones(64, device="cuda")
        assert axpy(x, x).eq(3).all()

    @pytest.mark.parametrize("groups", [1, 2])
    def test_hip(groups):
        raise irguard.NeedsHip("an extension")

    @pytest.mark.parametrize("size", [1, 2])
    def test_race(size):
        racy_fill(torch.ones(size, device="cuda"))
"""
WAIVER = '[[tool.irguard.waivers]]\nkind = "{}"\nat = "gpu_ops.py::{}"\nreason = "accepted"\n'
EMULATE = ("-m", "pytest", "--irguard-emulate=gfx950", "-p", "no:cacheprovider")


def files_named(name, prefix="--irguard-"):
    return [f"{prefix}{each}={name}.{each}" for each in FORMATS]


def contents(project, name):
    return {each: (project.root / f"{name}.{each}").read_text() for each in FORMATS}


def summary(report):
    """With the command to run next, whose options differ, cut off."""
    text = re.split(r"(?m)^=+ irguard: emulated.*\n", report.out)[-1]
    return re.sub(r"(?m)--irguard-waive .*|^(pytest exited.*|!.*)\n", "", re.split(r"(?m)^=+ ", text)[0])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = repository_in(tmp_path_factory.mktemp("emulated") / "ours")
    project.write("pyproject.toml", WAIVER.format("race", "gone") + WAIVER.format("misaligned", "fill_kernel"))
    project.write("test_ops.py", TESTS)
    return committed(project)


@pytest.fixture(scope="module")
def alone(project):
    report = project.python(*EMULATE, *files_named("alone"))
    for words in ("race\n  gpu_ops.py:", "gpu_ops.py::gone waives nothing", "2 tests were not checked"):
        assert words in summary(report)
    return summary(report), contents(project, "alone")


@pytest.fixture
def server(tmp_path):
    """The address of a server of execnet's, which takes one worker."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with (log := tmp_path / "server.log").open("w") as output:
        command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
        started = subprocess.Popen(command, cwd=tmp_path, stdout=output, stderr=output)
    wait_until(lambda: "Accept" in log.read_text())
    yield address
    started.kill()
    started.wait()


def test_remote_workers_give_the_summary_coverage_and_waivers_of_one_process(project, alone, server, tmp_path):
    ours, first, second = (checked_out(project, tmp_path / name) for name in ("ours", "first", "second"))
    workers = (f"--tx=socket={server}//chdir={first.root}", f"--tx=popen//chdir={second.root}", "--dist=load")
    report = ours.python(*EMULATE, *workers, *files_named("all"), "--irguard-waive")
    found, _, added = summary(report).partition("added 2 waivers")
    assert (report.code, found) == (1, alone[0].partition("to write those")[0])
    assert contents(ours, "all") == alone[1]
    assert added.splitlines()[1:] == ["  race at gpu_ops.py::fill_kernel", "  unchecked at test_ops.py::test_hip"]
    assert (first.root / "pyproject.toml").read_text() == (project.root / "pyproject.toml").read_text()


def test_shards_merge_into_the_summary_and_coverage_of_one_process(project, alone, tmp_path):
    files = [tmp_path / f"{number}.json" for number in (1, 2)]
    for number, options in ((1, ()), (2, ("-n1",))):
        shard = (f"--irguard-shard={number}/2", "--irguard-shard-file", files[number - 1])
        report = checked_out(project, tmp_path / str(number)).python(*EMULATE, *shard, *options)
        assert "waives nothing" not in report.out
    merged = project.irguard("merge", *files, *files_named("merged", "--"))
    assert (merged.code, summary(merged)) == (1, alone[0])
    assert "--irguard-waive --irguard-emulate=gfx950 -p no:cacheprovider\n" in merged.out
    assert contents(project, "merged") == alone[1]
    assert project.irguard("merge", *files, "--json").out == f"{alone[1]['json-file']}\n"


def test_tests_that_another_plugin_divides_judge_no_waiver(project, alone, tmp_path):
    other = checked_out(project, tmp_path / "other")
    hook = "def pytest_collection_modifyitems(config, items):\n    config.hook.pytest_deselected(items=[items.pop()])\n"
    other.write("conftest.py", hook)
    assert "1 deselected" in (out := other.python(*EMULATE).out) and "waives nothing" not in out


def test_the_merge_passes_only_if_every_test_ran_and_passed(repository, tmp_path_factory):
    files = [tmp_path_factory.mktemp("files") / "shard.json" for _ in range(2)]
    repository.write("pyproject.toml", WAIVER.format("race", "fill_kernel"))
    repository.write(
        "test_ops.py",
        """
        import os, torch
        from gpu_ops import racy_fill

        def test_a():
            racy_fill(torch.ones(1, device="cuda"))

        def test_b():
            assert "FAIL" not in os.environ

        def test_c(): pass
        def test_d(): pass
        """,
    )
    committed(repository)

    def shard(number, *options, **variables):
        given = (f"--irguard-shard={number}/2", f"--irguard-shard-file={files[number - 1]}")
        return repository.python(*EMULATE, *given, *options, env=variables).code

    assert (shard(1), shard(2), repository.irguard("merge", *files).code) == (0, 0, 0)
    assert shard(2, FAIL="1") == 1
    failed = repository.irguard("merge", *files)
    assert failed.code == 1 and "status 1 in shard 2/2" in failed.out and "  test_ops.py::test_b" in failed.out
    assert shard(2, "-x", FAIL="1") == 1
    assert "no shard has a result for the test test_ops.py::test_d" in repository.irguard("merge", *files).err


@pytest.fixture
def repository(tmp_path):
    return repository_in(tmp_path)


def test_the_gate_runs_on_workers_with_checkouts_of_their_own(repository, server, tmp_path_factory):
    repository.configure(require="none")
    add_scale(repository, "sound")
    add_scale(repository, "broken", (STORE, STORE + " + 1"))
    first, second = (checked_out(repository, tmp_path_factory.mktemp("worker") / "copy") for _ in range(2))
    workers = (f"--tx=socket={server}//chdir={first.root}", f"--tx=popen//chdir={second.root}", "--dist=each")
    report = repository.python("-m", "pytest", *workers, "-k", "emulator", "-rN", env=warm.for_a_new_pytest())
    assert " 2 failed, 2 passed " in report.out
    assert len(re.findall(r"wrong-output\n  suites/broken\.py:", report.out)) == 2
