"""What a reviewer is told first: the risks, and whether results changed."""

import shutil
from dataclasses import replace

import pytest

from tests.gate.kit import write_suites
from tests.kernels import museum
from tests.kernels.mutants import install
from tests.report.readers import valid_sarif
from tests.support import Project
from tests.triton_gate.support import as_if_installed

SUITES = """
NEW = False


def over(kernel, threads=128):
    @flyc.jit
    def launcher(x: fx.Tensor, out: fx.Tensor):
        kernel(x, out).launch(grid=(1, 1, 1), block=(threads, 1, 1))

    return Case("c", args(128), launcher)


@suite
def reversed_through_lds():
    @flyc.kernel
    def kernel(x: fx.Tensor, out: fx.Tensor):
        shared = fx.SharedAllocator().allocate(fx.Array[fx.Float32, 128]).peek()
        shared[fx.thread_idx.x] = x[fx.thread_idx.x]
        if fx.const_expr(not NEW):
            fx.barrier()
        out[fx.thread_idx.x] = shared[127 - fx.thread_idx.x]

    return over(kernel)


@suite
def constant():
    return Case("c", args(), op(2.001 if NEW else 2.0))


@suite
def two_for_each_thread():
    @flyc.kernel
    def kernel(x: fx.Tensor, out: fx.Tensor):
        for half in fx.range_constexpr(2 if NEW else 1):
            out[fx.thread_idx.x + 64 * half] = x[fx.thread_idx.x + 64 * half] * 3.0

    return over(kernel, 64 if NEW else 128)


@suite
def refactored():
    @flyc.kernel
    def kernel(x: fx.Tensor, out: fx.Tensor):
        lane = fx.thread_idx.x
        out[lane] = x[(lane * 2 if fx.const_expr(NEW) else lane + lane) % 128]

    return over(kernel)
"""


MOVING = [
    museum.GEMM_I32_OFFSETS,
    museum.GEMM_HOST_SIGNAL,
    museum.SWIZZLE_NO_BARRIER,
    museum.SWIZZLE_EXTRA_WORD,
    museum.SWIZZLE_WAVE32_SUM,
    museum.SWIZZLE_EMPTY_EXPERT,
    museum.GDN_I32_PAGE,
    museum.NORM_I32_ROW,
]


def commit(project, env=None):
    assert project.irguard("bless", "--write", env=env).code == 0
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Bless"]):
        project.git(*command)


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("review"), require="none")
    path = write_suites(project, SUITES)
    commit(project)
    project.edit(path, "NEW = False", "NEW = True")
    return project


@pytest.fixture(scope="module")
def report(edited):
    return edited.irguard("diff", "--json", "-o", "report.txt", "--sarif", "drift.sarif", "--expect", "same-results")


def test_risks_come_first_with_their_source(edited, report):
    first_screen = (edited.root / "report.txt").read_text().splitlines()[:24]
    line = edited.line_of("suites/all.py", "shared[fx.thread_idx.x] = ")
    risk = first_screen.index(f"  suites/all.py:{line}: a barrier is gone (1 before, 0 now)")
    assert first_screen[risk + 1].strip() == "shared[fx.thread_idx.x] = x[fx.thread_idx.x]"
    assert any("new finding, in case c: race" in text for text in first_screen)


def test_each_change_says_whether_its_results_did(report):
    assert "of 100 elements differ, by up to 0.00" in report.entry("constant")["results"]["detail"]
    assert report.entry("two_for_each_thread")["results"]["sameness"] == "results bit-identical"
    assert {name.split("/")[0] for name, entry in report.entries.items() if entry["same_results"]} == {
        "two_for_each_thread",
        "refactored",
    }
    assert (report.code, "results were not shown to be the same" in report.err) == (1, True)


def test_the_gate_passes_a_change_that_keeps_every_bit(edited, report):
    assert edited.irguard("diff", "--expect", "same-results", "--suite", "two_*", "--suite", "refactored").code == 0


def test_the_sarif_of_a_selection_does_not_replace_that_of_another(edited, report):
    edited.irguard("diff", "--no-run", "--suite", "refactored", "--sarif", "part.sarif")
    runs = [valid_sarif((edited.root / name).read_text()) for name in ("drift.sarif", "part.sarif")]
    assert [run["automationDetails"]["id"] for run in runs] == ["irguard/diff/", "irguard/diff --suite refactored/"]


def test_a_refactor_has_neither_a_risk_nor_a_changed_result(report):
    assert (report.entry("refactored")["risks"], report.entry("refactored")["results"]) == ([], None)


def test_hunks_show_python_and_decimals_and_more_instructions_come_with_fewer_threads(edited, report):
    text = (edited.root / "report.txt").read_text()
    assert "@@   out[i] = x[i] * c\n" in text and ", 2.001" in text
    assert "but it launches fewer threads (0.5 times as many)" in text


def places(path):
    run = valid_sarif(path.read_text())
    physical = [(result["ruleId"], result["locations"][0]["physicalLocation"]) for result in run["results"]]
    return {(rule, place["artifactLocation"]["uri"], place["region"]["startLine"]) for rule, place in physical}


def test_sarif_puts_drift_and_findings_on_their_lines(edited, report):
    store = edited.line_of("suites/all.py", "shared[fx.thread_idx.x] = ")
    product = edited.line_of("common.py", "x[i] * c")
    drift = places(edited.root / "drift.sarif")
    assert {("risk/barrier", "suites/all.py", store), ("results-differ", "common.py", product)} <= drift
    assert edited.irguard("run", "--device", "emulator", "--suite", "reversed*", "--sarif", "run.sarif").code == 1
    assert {place for place in drift if place[0] == "race"} <= places(edited.root / "run.sarif") != set()


def test_verbose_gives_the_whole_traceback(project):
    write_suites(project, "def deep():\n    raise KeyError('tile')\n\n\n@suite\ndef fails():\n    deep()\n")
    assert "Traceback" not in project.irguard("check").out
    assert "in fails\n      deep()" in project.irguard("check", "--verbose").out


@pytest.mark.slow
def test_each_museum_bug_that_moves_the_code_shows_a_risk_or_a_changed_result(tmp_path):
    controls = [replace(bug, edits=()) for bug in MOVING]
    project = Project(tmp_path, suites=install(tmp_path, controls), require="none")
    commit(project, as_if_installed())
    for bug in MOVING:
        shutil.rmtree(tmp_path / bug.name)
    install(tmp_path, MOVING)
    for bug in MOVING:
        first_screen = project.irguard("diff", "--suite", bug.name, env=as_if_installed()).out.splitlines()[:24]
        assert any(line.startswith(("Risks (", "results differ", f"{bug.finding} (")) for line in first_screen), bug
        if bug.finding == "offset-overflow":
            (edit,), risk = bug.edits, first_screen[4]
            assert f"{edit.file}:" in risk and "the reach of" in risk, first_screen
