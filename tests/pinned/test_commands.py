"""`[tool.irguard.tests]`: tests as entries of the gate."""

import shutil

import pytest

from irguard.commands.init.command import gpu_test_folders
from irguard.settings import existing_tests
from tests.existing.conftest import repository_in
from tests.gate.sources import add_scale, before_call
from tests.support import Project

LONG = "a/b::" + "x" * 150
TESTS = f"""
    import subprocess
    import pytest, torch
    from gpu_ops import add_one_by_one, axpy

    @pytest.mark.parametrize("size", [64, 100], ids=["64", "{LONG}"])
    def test_axpy(size, tmp_path):
        assert "gfx950" in subprocess.check_output(["rocminfo"], text=True)
        x = torch.randn(size, device="cuda")
        for _ in range(3):
            assert torch.allclose(axpy(x, x), 3 * x)

    def test_large():
        add_one_by_one(torch.ones(64 << 16, device="cuda"), 1000, 1 << 16)

    def test_no_kernel():
        pass
"""
AXPY = "tests.test_ops/test_axpy[64]"


@pytest.fixture(scope="module")
def blessed(tmp_path_factory):
    project = repository_in(tmp_path_factory.mktemp("pinned"))
    project.write("tests/test_ops.py", TESTS)
    assert project.irguard("init", "--tests").code == 0
    project.edit("pyproject.toml", "archs =", "budget = 1\narchs =")
    waiver = '[[tool.irguard.waivers]]\nkind = "unchecked"\nat = "tests/test_ops.py::test_large"\nreason = "nightly"\n'
    project.write("pyproject.toml", (project.root / "pyproject.toml").read_text() + waiver)
    return project, project.irguard("bless", "--write", "--json", "--device", "emulator")


@pytest.fixture
def project(blessed):
    project = blessed[0]
    before = {path: path.read_bytes() for path in project.root.rglob("*") if path.suffix in (".py", ".toml", ".yaml")}
    yield project
    for path, data in before.items():
        path.write_bytes(data)


def test_bless_records_the_tests_that_pass_and_says_why_not_the_others(blessed):
    project, report = blessed
    assert report.code == 0, report
    assert sorted(report.statuses.values()) == ["not-run", "not-run", "ok", "ok"]
    assert report.entry(AXPY)["evidence"] == ["own-assertions"]
    assert "too large" in report.entry("tests.test_ops/test_large")["notes"][0]
    assert "no kernel" in report.entry("tests.test_ops/test_no_kernel")["notes"][0]
    assert list(project.goldens()) == ["goldens/tests.test_ops/installed.yaml"]
    assert "reach: {axpy_kernel_0 argument 0: 8 GiB" in (project.root / next(iter(project.goldens()))).read_text()


@pytest.mark.slow
def test_check_passes_and_is_then_cached(project):
    assert project.irguard("check").code == 0
    again = project.irguard("check", env={"CI_RUN": "another"})
    assert (again.code, again.err) == (0, "")
    assert project.irguard("run", "--shard", "1/2", "--device", "emulator").code == 0
    assert project.irguard("check", "--config", "test_no_kernel").code == 2


@pytest.mark.slow
def test_a_changed_constant_is_drift_at_its_line_and_cannot_be_blessed(project):
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Bless"]):
        project.git(*command)
    project.edit("gpu_ops.py", "* 2.0", "* 2.5")
    report = project.irguard("check", "--json")
    assert report.entry(AXPY)["status"] == "drift"
    assert f"{AXPY}/gfx950/installed: drift: the device IR changed" in report.err
    diff = project.irguard("diff").out
    assert f"gpu_ops.py:{project.line_of('gpu_ops.py', '* 2.5')}" in diff
    assert "results differ in 2 entries" in diff and "the result of call 1: 64 of 64 elements differ" in diff
    refused = project.irguard("bless", "--write", "--json", "--config", "*64*")
    assert (refused.code, refused.kinds(AXPY)) == (1, {"wrong-output"})


@pytest.mark.slow
def test_a_pinned_test_that_fails_or_skips_fails_the_check(project):
    project.edit("tests/test_ops.py", "x = torch.randn(", "size == 64 or pytest.skip()\n    x = torch.randn(")
    project.edit("tests/test_ops.py", "3 * x", "4 * x")
    project.write("tests/test_broken.py", "import a_module_that_is_not_there")
    project.write("tests/test_fatal.py", "import os\nos.abort()")
    report = project.irguard("check", "--json")
    assert sorted(report.statuses.values()) == ["error", "error", "failed", "not-run", "not-run", "orphan"]
    assert "a_module_that_is_not_there" in report.messages("tests.test_broken")
    assert "SIGABRT" in report.messages("tests.test_fatal")
    assert report.entry(AXPY)["findings"][0]["line"] == project.line_of("tests/test_ops.py", "4 * x")
    for name in ("broken", "fatal"):
        (project.root / f"tests/test_{name}.py").unlink()


@pytest.mark.slow
def test_a_path_that_names_a_test_which_is_gone_is_blamed_once(project):
    project.edit("pyproject.toml", 'paths = ["tests"]', 'paths = ["tests/test_ops.py::test_axpy[32]"]')
    report = project.irguard("diff")
    assert (report.code, report.err.count("not found"), "imports on" in report.err) == (2, 1, False), report
    assert "`paths`" in report.err and "parameters" in report.err


@pytest.mark.slow
@pytest.mark.parametrize("shard", [(), ("--shard", "1/1")])
def test_no_expectation_is_met_by_comparing_nothing(project, shard):
    report = project.irguard("diff", "--expect", "identical", "--config", "test_no_kernel", *shard)
    assert report.code == 2 and "nothing was compared" in report.err, report


@pytest.mark.slow
def test_run_has_the_sanitizers(project):
    project.edit("tests/test_ops.py", "    pass", "    __import__('gpu_ops').racy_fill(torch.ones(1).cuda())")
    report = project.irguard("run", "--json", "--device", "emulator", "--config", "test_no_kernel")
    assert (report.code, report.kinds("tests.test_ops")) == (1, {"race"})


@pytest.mark.slow
def test_suites_have_rocm_only_if_their_setup_asks(tmp_path):
    project = Project(tmp_path, setup="hook", require="none")
    project.write("hook.py", "import irguard")
    add_scale(project, "scale", before_call("assert b'gfx942' in __import__('subprocess').check_output('rocminfo')"))
    if not shutil.which("rocminfo"):
        assert "rocminfo" in project.irguard("check", "--json").messages("scale")
    project.write("hook.py", "import irguard\nirguard.provide_rocm()")
    report = project.irguard("check")
    assert "1 missing" in report.out and "starts a process" not in report.out


def test_init_finds_the_folders_of_gpu_tests(repository):
    for path in ("test_top.py", "tests/gpu/test_a.py", "tests/gpu/deep/test_b.py", ".venv/test_c.py", "tests/d.py"):
        repository.write(path, "import triton")
    repository.write("tests/host/test_e.py", "import json")
    assert gpu_test_folders(repository.root) == ["test_top.py", "tests/gpu"]
    assert "irguard init --tests" in repository.irguard("init").out


def test_init_pins_only_the_tests_that_it_is_given(repository):
    for path in ("tests/test_a.py", "tests/test_b.py"):
        repository.write(path, "import triton")
    refused = repository.irguard("init", "--tests", "tests/test_c.py")
    assert (refused.code, "'tests/test_c.py', which is no file" in refused.err) == (2, True)
    assert repository.irguard("init", "--tests", repository.root / "tests/test_a.py").code == 0
    assert 'paths = ["tests/test_a.py"]' in (repository.root / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"paths": ["."]}, "give both"),
        ({"paths": "tests", "archs": ["gfx950"]}, "list of strings"),
        ({"paths": [".."], "archs": ["gfx950"]}, "no file or folder of the project"),
        ({"paths": ["."], "archs": ["sm_100"]}, "run on the emulator"),
        ({"budget": float("nan")}, "above 0"),
        ({"path": []}, "unknown key 'path'"),
    ],
)
def test_bad_settings_are_named(tmp_path, table, words):
    with pytest.raises(ValueError, match=words):
        existing_tests.parse(table, tmp_path)
