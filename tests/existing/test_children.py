"""What a forked child or a subprocess does on the card counts, whatever becomes of its exit status."""

import re

import pytest

from tests.existing.test_pytest import emulated, outcomes, summary

WORK = """
    import torch
    from gpu_ops import axpy, racy_fill

    def race():
        if torch.cuda.is_available():
            racy_fill(torch.ones(1, device="cuda"))

    def work(size=64):
        x = torch.ones(size, device="cuda")
        return axpy(x, x).sum().item()

    def queue_an_overrun():
        x = torch.ones(64, device="cuda")
        with torch.cuda.stream(torch.cuda.Stream()):
            axpy(x, x, n=65)
"""
HEADER = """
    import multiprocessing, os, subprocess, sys
    import pytest, torch
    from work import *

    def in_fork(function):
        if (pid := os.fork()) == 0:
            try:
                function()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)

    def in_process(method, function):
        child = multiprocessing.get_context(method).Process(target=function)
        child.start(), child.join()

    def python(code, **env):
        done = subprocess.run([sys.executable, "-c", code], env={**os.environ, **env}, capture_output=True, text=True)
        return done.stdout + done.stderr
"""
QUICK = """
    def test_fails_in_a_fork():
        in_fork(race)

    def test_passes_in_a_fork():
        in_fork(work)

    def test_fails_in_a_grandchild():
        in_fork(lambda: in_process("fork", race))

    def test_fails_for_what_a_child_left_queued():
        in_process("fork", queue_an_overrun)

    def test_fails_in_a_pool():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(race)

    def test_skips_in_a_pool():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply_async(work, [1 << 40]).get(300)

    def test_skips_in_a_fork():
        in_fork(lambda: work(1 << 40))

    def test_passes_with_a_data_loader():
        assert [each.item() for each in torch.utils.data.DataLoader([1, 2], num_workers=1)] == [1, 2]
        work()

    def test_fails_in_a_subprocess(tmp_path):
        (tmp_path / "sitecustomize.py").write_text("print('their own')")
        assert python("import flydsl.compiler, work; work.race()", PYTHONPATH=str(tmp_path)) == "their own\\n"

    def test_passes_with_a_subprocess_that_needs_no_card():
        asks = "import importlib.util, sys; importlib.util.find_spec('torch'); print('torch' in sys.modules)"
        assert python(asks) == "False\\n"
        work()
"""
SLOW = """
    @pytest.mark.parametrize("method", ["spawn", "forkserver"])
    def test_fails_in_a_new_process(method):
        in_process(method, race)

    def test_passes_in_a_new_process():
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            assert pool.apply(work) == 192

    def test_fails_in_a_shell():
        os.system(f"{sys.executable} -c 'import work; work.race()'")

    def test_passes_with_a_data_loader():
        loader = torch.utils.data.DataLoader([1, 2], num_workers=1, multiprocessing_context="spawn")
        assert [each.item() for each in loader] == [1, 2]
        work()

    def test_passes_with_the_gpu_hidden():
        assert python("import torch; print(torch.cuda.is_available())", HIP_VISIBLE_DEVICES="") == "False\\n"
        work()

    def test_fails_where_no_card_can_start():
        python("import sys; sys.modules['irguard'] = None; import work; work.race()")

    def test_skips_for_hip_in_a_subprocess():
        python("import torch, amdsmi")
"""
FORKING_PLUGIN = """
    import multiprocessing, os, pickle, tempfile
    from _pytest.runner import runtestprotocol

    def pytest_runtest_protocol(item):
        if "forked" not in item.name:
            return None
        with tempfile.TemporaryFile() as file:
            if (pid := os.fork()) == 0:
                pickle.dump(runtestprotocol(item, log=False), file)
                file.flush()
                os._exit(0)
            os.waitpid(pid, 0)
            file.seek(0)
            for report in pickle.load(file):
                item.ihook.pytest_runtest_logreport(report=report)
        return True

    def pytest_sessionfinish():
        import work
        multiprocessing.get_context("fork").Process(target=work.queue_an_overrun).start()
"""
WORDS = {"fails": "FAILED", "passes": "PASSED", "skips": "SKIPPED"}


@pytest.fixture
def project(repository):
    repository.write("work.py", WORK)
    return repository


def ends_as_named(report):
    found = outcomes(report)
    return found and found == {name: WORDS[name.split("_")[1]] for name in found}


@pytest.mark.parametrize("tests", [QUICK, pytest.param(SLOW, marks=pytest.mark.slow)], ids=["quick", "slow"])
def test_a_childs_launches_count_for_its_test(project, tests):
    project.write("test_it.py", HEADER + tests)
    report = emulated(project)
    assert ends_as_named(report), report.out
    assert "no kernel" not in report.out and "failed otherwise" not in report.out


def test_a_test_that_a_plugin_forks_is_judged_once_and_so_is_what_follows_the_last(project):
    names = {"fails_forked": "race", "passes": "work", "passes_forked": "work"}
    project.write(
        "test_it.py", "from work import *\n" + "".join(f"def test_{n}():\n {f}()\n" for n, f in names.items())
    )
    project.write("conftest.py", FORKING_PLUGIN)
    report = emulated(project)
    assert ends_as_named(report), report.out
    assert "\n4 launches;" in summary(report)
    assert re.search(r"(?s)out-of-bounds.*met by:\n    \(after the last test\)", summary(report))


@pytest.mark.parametrize(
    ("way", "body", "code"),
    [
        ("script", "in_fork(race); work()", 1),
        ("script", "os.fork() or sys.exit(); assert os.wait()[1] == 0; in_fork(work)", 0),
        pytest.param("script", "work(); multiprocessing.Process(target=race).start()", 1, marks=pytest.mark.slow),
        ("block", "with irguard.emulate('gfx942'): in_fork(race)", 1),
        pytest.param(
            "block", "with irguard.emulate('gfx942'): python('from work import *; race()')", 1, marks=pytest.mark.slow
        ),
    ],
)
def test_scripts_and_blocks(project, way, body, code):
    project.write("script.py", f"{HEADER}\n    import irguard\n    {body}\n")
    command = ("-m", "irguard", "emulate", "--arch", "gfx942") if way == "script" else ()
    report = project.python(*command, "script.py")
    assert (report.code, len(re.findall(r"(irguard|_Found): race", report.err))) == (code, code), report


@pytest.mark.slow
def test_a_pinned_test_may_not_launch_in_a_child(project):
    project.write("test_it.py", f"{HEADER}\n    def test_it():\n        work(), in_fork(work)\n")
    project.write("pyproject.toml", '[tool.irguard.tests]\npaths = ["test_it.py"]\narchs = ["gfx942"]\n')
    report = project.irguard("bless", "--json")
    assert (report.code, report.kinds("test_it")) == (1, {"unsupported"})
