"""`irguard explore`, coverage and `host-sync`, through the command line."""

import json
import re
from pathlib import Path

import pytest

from tests.support import Project

pytestmark = pytest.mark.slow

KERNELS = (Path(__file__).parent / "kernels.txt").read_text()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("explore"))
    project.write("suites.py", KERNELS)
    return project


@pytest.fixture(scope="module")
def explored(project):
    return project.irguard("explore", "--json", "--seconds", 600, "--suite", "[ags]*")


@pytest.fixture(scope="module")
def ran(project):
    return project.irguard("run", "--json", "--coverage", "out/kernels.lcov", "--suite", "[ac]*")


def test_only_the_broken_kernels_fail(explored, project):
    assert explored.code == 1 and not project.goldens()
    assert {name for name, status in explored.statuses.items() if status == "ok"} == {
        f"{suite}/good/gfx950/installed" for suite in ("add", "gather", "softmax_of_two", "striding")
    }


@pytest.mark.parametrize(
    ("entry", "kind", "trigger"),
    [
        ("add/bad", "unwritten-output", "first fails at n = 129\n"),
        ("spread", "offset-overflow", "first wraps at rows = 2,049\n"),
        ("striding/bad", "offset-overflow", "first wraps at rows = 2,097,153\n"),
        ("gather/idle", "out-of-bounds", "found with every index idle"),
        ("gather/dead-page", "wrong-output", "found with NaN in the 256 elements of `pool`"),
        ("softmax_of_two/bad", "wrong-output", "found with `x *= 128`"),
    ],
)
def test_the_trigger_is_named(explored, entry, kind, trigger):
    assert kind in explored.kinds(entry) and trigger in explored.messages(entry)


def test_a_clean_run_says_what_was_tried(explored):
    (note,) = explored.entry("add/good")["notes"]
    assert re.search(r"n, compared: 1 .*63 64 65 .*150\n", note)
    assert re.search(r"n, refused: 0 151.*it takes 1 to 150", note)
    assert "`out`, `x`, `y`: 8 GiB, 32-bit multiply at suites.py:" in note


def test_the_example_to_paste_fails_the_gate(explored, ran, tmp_path):
    example = re.search(r"examples=.*", explored.messages("add/bad"))[0]
    project = Project(tmp_path)
    project.write("suites.py", KERNELS.replace("Size(0, 200)}", f"Size(0, 200)}}, {example}"))
    report = project.irguard("run", "--json", "--suite", "add", "--config", "bad")
    assert ran.entry("add/bad")["status"] == "ok"
    assert [finding["case"] for finding in report.entry("add/bad")["findings"]] == ["c[n=129]"]


def test_a_capturable_wrapper_may_not_wait(ran, project):
    found = {each["case"]: (each["kind"], each["line"]) for each in ran.entry("captured")["findings"]}
    cases = ("item", "tolist", "cpu", "mask", "synchronize")
    assert found == {case: ("host-sync", project.line_of("suites.py", f'"{case}": lambda')) for case in cases}


def test_a_pool_beyond_reach_fails_whatever_its_indices(ran):
    assert ran.kinds("cached_pages/bad") == {"offset-overflow"} and ran.entry("cached_pages/good")["status"] == "ok"
    assert "index of 2,048 or more" in ran.messages("cached_pages/bad")


def test_goldens_record_the_reach_of_the_code_that_large_tensors_get(tmp_path):
    project = Project(tmp_path, flavors={"only": "triton==3.9.0"})
    project.write(
        "suites.py",
        """
        import irguard, torch, triton, triton.language as tl

        @triton.jit
        def k(x, out, stride):
            row, column = tl.program_id(0), tl.arange(0, 256)
            tl.store(out + row.to(tl.int64) * stride + column, tl.load(x + row * stride + column))

        @irguard.suite(archs=["gfx950"])
        def copy():
            args = {"x": irguard.Input((2, 256), torch.float32), "out": irguard.Output((2, 256), torch.float32)}
            return irguard.Case("c", args, lambda x, out: k[(2,)](x, out, 256), lambda x: x)
        """,
    )
    assert project.irguard("bless", "--write").code == 0
    assert b"reach: {out: no limit, x: 8 GiB}" in project.goldens()["goldens/copy/only.yaml"]
    assert project.irguard("bless", "--json").entry("copy")["change"] == "unchanged"
    assert "`x`: 8 GiB, 32-bit multiply at suites.py:7" in project.irguard("show").out


def test_coverage_names_what_no_lane_reached(ran, project):
    lcov = (project.root / "out/kernels.lcov").read_text().splitlines()
    branch, line = (project.line_of("suites.py", text) for text in ("never so large", "never reached"))
    assert lcov[0] == "SF:suites.py" and lcov[-1] == "end_of_record"
    assert [record for record in lcov if re.fullmatch(r"DA:\d+,0", record)] == [f"DA:{line},0"]
    assert {f"BRDA:{branch},0,0,0", f"BRDA:{branch},0,1,1"} <= {*lcov}


def test_a_search_writes_a_page_with_its_coverage(project):
    entry = ("--suite", "add", "--config", "good", "--seconds", "1")
    report = json.loads(project.irguard("explore", *entry, "--json", "--html", "search.html").out)
    assert [file["missed"] for file in report["coverage"]] == [[project.line_of("suites.py", "never reached")]]
    page = (project.root / "search.html").read_text()
    assert "tried:" in page and page.count(">not reached<") == 1


def test_existing_tests_report_coverage_and_reach(project):
    project.write(
        "test_add.py",
        """
        import torch
        from suites import add

        def test_add():
            x = torch.ones(64, device="cuda")
            add(False).launch(x, x.clone(), torch.empty_like(x))
        """,
    )
    options = "--irguard-emulate=gfx950", "--irguard-coverage=tests.lcov", "--irguard-reach"
    report = project.python("-m", "pytest", *options, "test_add.py")
    line = project.line_of("suites.py", "never reached")
    assert report.code == 0 and f"suites.py: no lane reached {line};" in report.out, report
    assert "`out`, `x`, `y`: 8 GiB, 32-bit multiply at suites.py:" in report.out
    assert f"DA:{line},0" in (project.root / "tests.lcov").read_text()


def test_a_suite_gets_other_layouts_and_gradients_too(tmp_path):
    project = Project(tmp_path, flavors={"only": "triton==3.9.0"})
    project.write("ops.py", (Path(__file__).parents[1] / "search" / "ops.txt").read_text())
    project.write(
        "suites.py",
        """
        import irguard, torch, ops

        WRAPPERS = {"layout": (ops.trusting, 2), "gradient": (ops.Tripled.apply, 3)}

        @irguard.suite(archs=["gfx950"], configs={name: {"name": name} for name in WRAPPERS})
        def s(name):
            wrapper, factor = WRAPPERS[name]
            args = {"x": irguard.Input((4, 24), torch.float32)}
            return irguard.Case("c", args, lambda x: wrapper(x), lambda x: factor * x)
        """,
    )
    assert project.irguard("explore", "--seconds", 600).code == 0
    project.edit("ops.py", 'os.environ.get("FAULTY") == "1"', "True")
    report = project.irguard("explore", "--json", "--seconds", 600)
    assert (report.kinds("s/layout"), report.kinds("s/gradient")) == ({"wrong-layout"}, {"wrong-gradient"}), report
