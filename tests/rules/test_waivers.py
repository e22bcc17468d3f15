"""What a waiver in the settings covers, and how one is written."""

import re
import sys
from dataclasses import replace

import pytest

from irguard import Case
from irguard.analysis.reach import overflows_by_data
from irguard.model import CannotStart, Finding, Frame, Kind
from irguard.model.reach import Extent
from irguard.settings import load, load_or_default, sites, waivers
from tests.explore.test_reach import STORE, TABLE, X, launch_of

KERNELS = """\
def block_reduce():
    load()


def build():
    @kernel
    def softmax():
        block_reduce()
        load()

    def other():
        load()
"""


@pytest.fixture
def race(project):
    kernels, helpers = (str(project.write(name, KERNELS)) for name in ("norm/softmax.py", "common.py"))
    stack = (Frame(helpers, 2), Frame(kernels, 2), Frame(kernels, 8))
    return Finding(Kind.RACE, "store", *stack[0], stack=stack, other_stack=(Frame(kernels, 9),))


@pytest.mark.parametrize(
    ("kind", "at", "covers"),
    [
        ("race", "norm/softmax.py::block_reduce", True),
        ("race", "./norm/softmax.py", True),
        ("race", "norm/softmax.py::build.softmax", True),
        ("race", "norm/softmax.py::softmax", True),
        ("race", "common.py", True),
        ("race", "norm/softmax.py::other", False),
        ("race", "norm/softmax.py::soft", False),
        ("race", "softmax.py", False),
        ("missing-wait", "norm/softmax.py", False),
    ],
)
def test_a_waiver_covers_its_kind_anywhere_in_either_stack(project, race, kind, at, covers):
    (waiver,) = waivers.parse([{"kind": kind, "at": at, "reason": "harmless"}], project.root)
    assert waiver.covers(race) == covers


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"at": "a.py:12"}, "A line number would move"),
        ({"kind": "wrong-output"}, "only these can be waived"),
        ({"reason": "..."}, "has no reason"),
        ({"line": 3}, "unknown key 'line'"),
        ({"only": ["gfx803"]}, "it lists"),
        ({"access": "write"}, 'it is "load" or "store"'),
        ({"kind": "uninitialized", "access": "store"}, "only for out-of-bounds"),
        ({"kind": "unchecked", "at": "test_a.py:12"}, "name a test as pytest does"),
    ],
)
def test_a_bad_waiver_is_refused(project, change, words):
    with pytest.raises(ValueError, match=words):
        waivers.parse([{"kind": "race", "at": "a.py", "reason": "harmless", **change}], project.root)


@pytest.mark.parametrize(
    ("kind", "access", "covered"),
    [
        *((kind, None, ["load"]) for kind in ("out-of-bounds", "offset-overflow", "misaligned", "missing-wait")),
        ("out-of-bounds", "load", ["load"]),
        ("out-of-bounds", "store", ["store"]),
        ("race", None, ["load", "store"]),
        ("race", "load", ["load"]),
    ],
)
def test_a_waiver_for_loads_covers_no_store(project, race, kind, access, covered):
    (waiver,) = waivers.parse([{"kind": kind, "at": "common.py", "reason": "r", "access": access}], project.root)
    case = Case("c", {}, print, waive={f"{kind} {access}" if access else kind: "r"})
    findings = [replace(race, kind=Kind(kind), access=each) for each in ("load", "store")]
    assert [finding.access for finding in findings if waiver.covers(finding)] == covered
    assert [finding.access for finding in findings if case.waiving(finding)] == covered


@pytest.mark.parametrize(
    ("at", "covers"),
    [
        ("tests/test_a.py::TestB::test_c[x::y]", True),
        ("./tests/test_a.py::TestB::test_c", True),
        ("tests/test_a.py::TestB", True),
        ("tests/test_a.py", True),
        ("tests/", True),
        ("tests/test_a.py::TestB::test_c[x", False),
        ("tests/test_a.py::TestB::test", False),
        ("tests/test_a.py::test_c", False),
        (".", False),
    ],
)
def test_an_unchecked_waiver_covers_the_tests_that_pytest_would_select(project, at, covers):
    (waiver,) = waivers.parse([{"kind": "unchecked", "at": at, "reason": "r"}], project.root)
    assert waiver.covers(Finding(Kind.UNCHECKED, "too large", test="tests/test_a.py::TestB::test_c[x::y]")) == covers


def test_a_load_that_data_indexes_does_not_stand_for_the_store_to_the_same_tensor():
    index = "%e = load i32, gptr %table\n%i = mul i32 %e, 1048576"
    launch = launch_of(f"{index}\n%q = at i32 %x, %i\n%v = load i32, gptr %q\n{STORE}")
    tensors = [Extent("x", X, 1 << 34, ((4096, 4 << 20),)), Extent("table", TABLE, 4)]
    assert [finding.access for finding in overflows_by_data(launch, tensors)] == ["load", "store"]


def test_the_work_of_sifting_is_the_sum_of_waivers_and_findings_and_not_their_product(project):
    file = str(project.write("many.py", "".join(f"def f{number}(): pass\n" for number in range(600))))
    many = waivers.parse([{"kind": "race", "at": f"many.py::f{n}", "reason": "r"} for n in range(500)], project.root)
    findings = [Finding(Kind.RACE, "", file, line) for line in range(401, 601)]
    sites.containing([Frame(file, 1)], project.root)  # parses the file
    calls = []
    sys.setprofile(lambda frame, event, argument: calls.append(event))
    try:
        kept, used = waivers.sift(findings, many)
    finally:
        sys.setprofile(None)
    assert (kept, used) == (findings[100:], set(many[400:]))
    assert calls.count("call") < 20 * (len(many) + len(findings))


def test_only_limits_a_waiver_to_some_runs(project):
    (waiver,) = waivers.parse(
        [{"kind": "race", "at": "a.py", "reason": "r", "only": ["tests", "gfx950"]}], project.root
    )
    runs = [("tests", "gfx950"), ("tests", "gfx942"), ("suites", "gfx950")]
    assert [waiver.applies(*run) for run in runs] == [True, False, False]


def test_a_written_waiver_reads_back_and_the_rest_of_the_file_is_untouched(project, race):
    before = b'\xef\xbb\xbf# theirs\r\n[tool.irguard]\r\nsuites = ["s"]'
    (project.root / "pyproject.toml").write_bytes(before)
    reason = 'a "quote", a \\ and\n[[a.table]] \x7f'
    fatal = Finding(Kind.OUT_OF_BOUNDS, "load", race.file, 2, fatal=True)
    written = waivers.append([race, race, fatal, Finding(Kind.WRONG_OUTPUT, "", race.file, 2)], project.root, reason)
    (waiver,) = load(project.root).waivers
    assert ([waiver], waiver.at, waiver.reason) == (written, "norm/softmax.py::block_reduce", reason)
    after = (project.root / "pyproject.toml").read_bytes()
    assert after.startswith(before) and b"\n" not in after.replace(b"\r\n", b"")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[tool.irguard]\nwaivers = []\n",
        "[tool]\nirguard = { timeout = 5 }  # theirs\n",
        "tool = { black = { limit = nan } }\n",
        "[tool.irguard]\ntimeout = 5\n\n# about ruff\n[tool.ruff]\nfix = true",
    ],
)
def test_a_waiver_is_added_once_however_the_file_is_laid_out(project, race, text):
    path = project.write("pyproject.toml", text)
    path.chmod(0o600)
    for _ in range(2):
        written = waivers.append([race], project.root)
    assert list(load_or_default(project.root).waivers) == written
    assert path.read_text().count("block_reduce") == 1
    assert all(kept in path.read_text() for kept in re.findall(r"#.*(?:\n.+)?|limit = nan|timeout = 5", text))
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("text", ["[tool.irguard]\nwaivers = 3\n", "tool = 3\n", "[tool.irguard\n"])
def test_a_file_that_cannot_take_more_waivers_is_left_alone(project, race, text):
    path = project.write("pyproject.toml", text)
    with pytest.raises(CannotStart, match="nothing was written"):
        waivers.append([race], project.root)
    assert path.read_text() == text


def test_a_waiver_that_would_not_read_back_is_not_written(project, race):
    before = (project.root / "pyproject.toml").read_text()
    with pytest.raises(CannotStart, match=r"nothing was written.*has no reason"):
        waivers.append([race], project.root, reason=" ")
    assert (project.root / "pyproject.toml").read_text() == before


CPP = """#include <hip/hip_runtime.h>
#define OPEN(x) {
namespace ours {
struct alignas(16) Tile {
  __device__ float at(int i) const { return data[i]; }
};
// a comment with { and skipped(
template <int N>
__global__ void __launch_bounds__(256) scale(float* x, Tile t = {}) {
  if (N) { printf("}"); }
  auto twice = [](float v) { return 2 * v; };
}
}
"""
PLAIN_IR = """declare void @other()
define amdgpu_kernel void @"scale.1"(ptr addrspace(1) %x) {
  ret void
}
"""


@pytest.mark.parametrize(
    ("file", "text", "line", "site"),
    [
        ("k.hip", CPP, 5, "k.hip::at"),
        ("k.hip", CPP, 11, "k.hip::scale"),
        ("k.hip", CPP, 2, "k.hip"),
        ("k.hip", CPP + "#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n}\n", 11, "k.hip"),
        ("k.ll", PLAIN_IR, 3, "k.ll::scale.1"),
    ],
)
def test_a_site_in_cpp_or_ir_names_its_function(file, text, line, site, tmp_path):
    (tmp_path / file).write_text(text)
    finding = Finding(Kind.RACE, "", file=str(tmp_path / file), line=line)
    assert sites.site_of(finding, tmp_path) == site
    assert not sites.is_gone(site, tmp_path) and sites.is_gone(f"{file}::renamed", tmp_path)
