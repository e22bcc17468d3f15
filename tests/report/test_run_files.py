"""The page, the SARIF and the JSON of an emulated pytest and of a script."""

import json

import pytest

from tests.existing.conftest import repository_in
from tests.report.readers import seen_in_a_browser, valid_sarif

pytestmark = pytest.mark.slow

HOSTILE = "</script><img src=x>"
TESTS = f"""
    import irguard, pytest, torch
    from gpu_ops import add_one_by_one, racy_fill

    @pytest.mark.parametrize("name", ["plain", "{HOSTILE}"])
    def test_race(name):
        racy_fill(torch.ones(1, device="cuda"))

    def test_passes():
        add_one_by_one(torch.ones(64, device="cuda"), 0, 1)

    @pytest.mark.parametrize("number", range(5))
    def test_fails(number):
        raise ValueError(f"{HOSTILE} {{number}}")

    def test_hip():
        raise irguard.NeedsHip("{HOSTILE}")

    def test_skips():
        pytest.skip()
"""
EMULATE = ("-m", "pytest", "--irguard-emulate=gfx950", "-p", "no:cacheprovider")
FILES = ("html=run.html", "sarif=run.sarif", "json-file=run.json")
OF_PYTEST = [f"--irguard-{each}" for each in FILES]


def written(project):
    page, sarif, data = ((project.root / f"run.{suffix}").read_text() for suffix in ("html", "sarif", "json"))
    return page, valid_sarif(sarif), json.loads(data)


@pytest.fixture
def repository(tmp_path):
    return repository_in(tmp_path)


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = repository_in(tmp_path_factory.mktemp("ran"))
    project.write("test_ops.py", TESTS)
    assert project.python(*EMULATE, *OF_PYTEST).code == 1
    return project


def test_json_has_each_test_each_cause_what_was_not_checked_and_the_coverage(ran):
    data = written(ran)[2]
    statuses = {entry["id"].partition("::test_")[2].partition("[")[0]: entry["status"] for entry in data["entries"]}
    assert statuses == {"race": "failed", "passes": "ok", "fails": "error", "hip": "unvalidated", "skips": "not-run"}
    assert [len(cause["met_by"]) for cause in data["causes"] if cause["kind"] == "race"] == [2]
    unchecked = [(each["id"], each["fails"]) for each in data["not_checked"]]
    assert unchecked == [("test_ops.py::test_hip", True), ("test_ops.py::test_skips", False)]
    assert [(it["file"], it["missed"]) for it in data["coverage"]] == [
        ("gpu_ops.py", [ran.line_of("gpu_ops.py", "+ 1.0")])
    ]


def test_sarif_has_each_reason_for_the_failure_on_its_line(ran):
    results = [(it["ruleId"], it["locations"][0]["physicalLocation"]) for it in written(ran)[1]["results"]]
    assert {(rule, at["artifactLocation"]["uri"], at["region"]["startLine"]) for rule, at in results} == {
        ("race", "gpu_ops.py", ran.line_of("gpu_ops.py", "out[0] = ")),
        ("error", "test_ops.py", ran.line_of("test_ops.py", "range(5)")),
        ("unchecked", "test_ops.py", ran.line_of("test_ops.py", "def test_hip")),
    }


PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const visible = (selector) => all(selector).filter((it) => it.checkVisibility()).map((it) => it.textContent);
function after(name, value) {
  form.reset();
  form.elements[name][name === "open" ? "checked" : "value"] = value;
  form.elements[name].dispatchEvent(new Event("input", { bubbles: true }));
  return visible(".cause .verdict");
}
const seen = { closed: visible(".cause .missed td"), kind: after("kind", "race"), search: after("search", "FAILS[3]") };
seen.all = after("open", true);
seen.marked = visible(".cause[data-kind=race] .missed td");
seen.missed = visible("#coverage .missed td");
seen.unchecked = visible("#not-checked li");
seen.foreign = all("img, link, [src], [href]:not([href^='#'])").length + document.scripts.length - 2;
seen.overflows = document.documentElement.scrollWidth > innerWidth;
document.title = JSON.stringify(seen);
</script>"""


def test_the_page_in_a_browser(ran, tmp_path):
    seen = seen_in_a_browser(written(ran)[0] + PROBE, tmp_path)
    assert (seen["closed"], seen["kind"], seen["search"], len(seen["all"])) == ([], ["race"], ["error"], 6)
    assert seen["marked"] == ["    out[0] = fx.Float32(fx.block_idx.x)"]
    assert seen["missed"] == ["        x[index] = x[index] + 1.0", "not reached"]
    assert seen["unchecked"][0] == f"test_ops.py::test_hip {HOSTILE}"
    assert (seen["foreign"], seen["overflows"]) == (0, False)


@pytest.mark.parametrize(
    ("options", "module", "cause", "category"),
    [
        (["-k", "passes"], "", None, "irguard/pytest gfx950 -k passes/"),
        (["--irguard-shard=7/10"], "", None, "irguard/pytest gfx950 --irguard-shard=7/10/"),
        (["-k", "skips"], "", "no test launched a kernel", None),
        (["-k", "passes", "--continue-on-collection-errors"], "import absent", "could not be collected", None),
        (["-k", "passes or other"], "import pytest\ndef test_it(): pytest.exit('', 3)", "exited with status 3", None),
    ],
)
def test_the_files_pass_only_if_the_run_does(repository, options, module, cause, category):
    repository.write("test_ops.py", TESTS)
    repository.write("test_other.py", module)
    code = repository.python(*EMULATE, *OF_PYTEST, *options).code
    page, sarif, data = written(repository)
    assert {bool(code), "<title>Failed" in page, bool(sarif["results"]), data["failed"]} == {cause is not None}
    assert cause in page if cause else sarif["automationDetails"]["id"] == category


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((*EMULATE, "--irguard-html", "test_ops.py"), "would write over Python source"),
        ((*EMULATE, "--irguard-html=a", "--irguard-sarif=./a"), "would overwrite another file"),
        ((*EMULATE, "--irguard-json-file=absent/a"), "not a file in a folder that exists"),
        (("-m", "pytest", "--irguard-html=a"), "add --irguard-emulate"),
        (("-m", "irguard", "merge", "a", "--html", "a"), "would overwrite another file"),
    ],
)
def test_a_file_that_must_not_be_written_is_refused_before_the_run(repository, options, words):
    before = repository.write("test_ops.py", TESTS).read_text()
    report = repository.python(*options)
    assert report.code > 1 and words in report.err and (repository.root / "test_ops.py").read_text() == before


def test_a_run_that_cannot_start_leaves_no_earlier_report(repository):
    earlier = repository.write("run.html", "Passed")
    repository.write("pyproject.toml", '[tool.irguard]\nsuites = ["absent"]')
    assert repository.irguard("run", "--html", "run.html").code == 2 and earlier.read_text() == ""


@pytest.mark.parametrize(
    ("code", "status", "kinds"),
    [
        ("axpy(x, x); os.chdir('..')", 0, []),
        ("racy_fill(x); os._exit(0)", 1, ["race"]),
        ("axpy(x, x); assert False", 1, ["error"]),
        ("axpy(x, x); import amdsmi", 2, ["unchecked"]),
        ("", 2, ["unvalidated"]),
    ],
)
def test_a_script_writes_its_files_however_it_ends(repository, code, status, kinds):
    repository.write("script.py", f"import os, torch\nfrom gpu_ops import *\nx = torch.ones(64, device='cuda')\n{code}")
    assert repository.irguard("emulate", "--arch=gfx950", *(f"--{each}" for each in FILES), "script.py").code == status
    page, sarif, data = written(repository)
    assert [result["ruleId"] for result in sarif["results"]] == [cause["kind"] for cause in data["causes"]] == kinds
    assert ("<title>Failed" in page) == data["failed"] == bool(status) and bool(data["coverage"]) == bool(code)
