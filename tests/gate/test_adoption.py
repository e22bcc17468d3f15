"""A repository that was not written for irguard."""

import pytest

from tests.gate.sources import CALL, CONFIGS, add_module, add_scale, before_call
from tests.support import Project

pytestmark = pytest.mark.slow

WRAPPER = """
import probing_package
from suites.scale import build

WEIGHTS = torch.full((100,), 0.5, device="cuda")


@irguard.suite(archs=["gfx942", "gfx1201"])
def wrapper(arch):
    launcher = build(2.0)

    def launch(x):
        properties = torch.cuda.get_device_properties(x.device)
        assert properties.gcnArchName.startswith(arch) and probing_package.ARCH == arch
        assert properties.warp_size == (64 if arch == "gfx942" else 32)
        assert torch.cuda.is_available() and x.is_cuda and x.device == torch.device("cuda", torch.cuda.current_device())
        assert x.data_ptr() % 256 == 0 and not x.cpu().is_cuda
        side = torch.cuda.Stream()
        weighted = x * WEIGHTS + torch.tensor([1.0], device="cuda")
        out = torch.empty(100, device=x.device)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.device(x.device), torch.cuda.stream(side):
            launcher(weighted, out, 100)
        torch.cuda.synchronize()
        return {"out": out}

    def reference(x, out):
        out[:] = (x * 0.5 + 1) * 2 + 1.5

    return Case("unchanged", {"x": Input((100,), torch.float32)}, launch, reference)
"""
PER_ARCH = """
from flydsl.runtime.device import get_rocm_arch
from suites.scale import scale

assert get_rocm_arch() != "gfx942", "written for newer cards"


@irguard.suite(archs=["gfx950", "gfx1201"], configs={f"for-{get_rocm_arch()}": {}})
def per_arch():
    return scale(2.0)
"""
TABLE = 'configs=irguard.table("tuned.csv", lambda row: {"gain": 6 / row["tile"]}, lambda row: row["m"] > 1)'


def test_init_writes_a_project_that_passes_and_keeps_what_was_there(project):
    project.write("pyproject.toml", "").write_bytes(b'[project]\r\nname = "theirs"')
    assert project.irguard("init").code == 0
    assert (
        (project.root / "pyproject.toml")
        .read_bytes()
        .startswith(b'[project]\r\nname = "theirs"\r\n\r\n[tool.irguard]\r\n')
    )
    assert project.irguard("check").code == 1
    assert project.irguard("bless", "--write", "--device", "emulator").code == 0
    assert project.irguard("check", "--json").entry("saxpy/b64/gfx950")["validated"]
    again = project.irguard("init")
    assert (again.code, "already has [tool.irguard]" in again.err) == (2, True)


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("theirs"), setup="ci_setup:prepare")
    project.write("probing_package.py", "import os\n\nARCH = os.environ['THEIR_GPU']\n")
    project.write("ci_setup.py", "import os\n\n\ndef prepare(arch):\n    os.environ['THEIR_GPU'] = arch\n")
    project.write("tuned.csv", "m,tile,us\n1,2,9.0\n2,2,8.5\n4,2,7.1\n8,3,6.6\n16,0,1.0\n")
    add_scale(project, "scale")
    add_module(project, "wrapper", WRAPPER)
    add_module(project, "per_arch", PER_ARCH)
    add_scale(project, "tuned", (CONFIGS, TABLE))
    expected = (CONFIGS, CONFIGS + ', expected_errors={"a/gfx94*": "needs a newer LLVM"}')
    add_scale(project, "known_bad", expected, before_call("1 / 0"))
    add_scale(project, "now_builds", expected)
    add_scale(project, "host_tensor", (CALL, "launcher(x.cpu(), out, 100)"))
    return project


@pytest.fixture(scope="module")
def report(theirs):
    return theirs.irguard("run", "--json", "--device", "emulator")


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
def test_a_wrapper_full_of_gpu_queries_runs_unchanged(report, arch):
    entry = report.entry(f"wrapper/default/{arch}")
    assert (entry["findings"], entry["validated"]) == ([], True)


def test_a_host_tensor_is_not_device_memory(report):
    assert report.kinds("host_tensor") == {"out-of-bounds"}


def test_a_module_is_asked_about_each_architecture_under_that_architecture(report):
    assert {entry: status for entry, status in report.statuses.items() if entry.startswith("per_arch")} == {
        "per_arch/for-gfx1201/gfx1201/installed": "ok",
        "per_arch/for-gfx950/gfx950/installed": "ok",
    }


def test_an_expected_error_is_no_failure_until_it_builds(theirs, report):
    assert report.entry("known_bad")["status"] == "expected-error"
    assert "needs a newer LLVM" in report.messages("now_builds")
    blessed = theirs.irguard("bless", "--write", "--suite", "known_bad", "--suite", "scale", "--device", "emulator")
    assert (blessed.code, list(theirs.goldens())) == (0, ["goldens/scale/installed.yaml"])
    assert "1 ok, 1 expected-error" in blessed.out


def test_every_row_is_accounted_for_and_a_failed_one_fails_the_run(theirs, report):
    (finding,) = report.entry("tuned/line-6")["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == ("error", "tuned.csv", 6)
    listed = theirs.irguard("list", "--suite", "tuned")
    assert listed.code == 1
    assert "5 rows of tuned.csv: 2 built, 1 duplicate, 1 filtered, 1 failed" in listed.out


def test_shards_partition_the_matrix(theirs, report):
    shards = [list(theirs.irguard("list", "--json", "--shard", f"{index}/3").entries) for index in (1, 2, 3)]
    assert sorted(entry for shard in shards for entry in shard) == sorted(report.entries)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@pytest.mark.parametrize("selection", [("--suite", "nothing"), ("--flavor", "llvm9"), ("--shard", "99/99")])
def test_an_empty_selection_is_not_a_pass(theirs, report, selection):
    empty = theirs.irguard("check", "--json", *selection)
    assert (empty.code, empty.out) == (2, "")
    assert "nothing selected" in empty.err
