"""Holds the emulator to what a real card computed, and its sanitizers to what compute-sanitizer said there."""

import json
import re
from pathlib import Path

import pytest

from irguard.kernel import decoder  # noqa: F401 (it imports the modules that register handlers)
from irguard.kernel.instructions.nvvm.block import STATEMENTS
from irguard.kernel.vendors.nvidia import NVIDIA
from tests.support import REPOSITORY, Project
from tests.triton_gate.support import as_if_installed

FOLDER = Path(__file__).parent
COMPLAINTS = json.loads((FOLDER / "recorded" / "faults.json").read_text())["complaints"]
REPORTER = """
    import json

    from irguard.kernel import decoder
    from irguard.kernel.instructions.nvvm.block import STATEMENTS
    from irguard.kernel.vendors.nvidia import NVIDIA
    from irguard.subjects.tests.outcomes import log_of

    used = set()

    def noting(name, handler):
        return lambda argument: (used.add(name), handler(argument))[1]

    for handlers in (STATEMENTS.handlers, NVIDIA.instructions.handlers):
        handlers.update({name: noting(name, handler) for name, handler in handlers.items()})

    def pytest_runtest_logreport(report):
        if report.when == "call" or not report.passed:
            kinds = sorted({finding.kind.value for finding in log_of(report).findings})
            ending = dict(name=report.head_line, outcome=report.outcome, kinds=kinds, text=report.longreprtext)
            with open("endings.jsonl", "a") as file:
                print(json.dumps(ending | dict(report.user_properties, used=sorted(used))), file=file)
            used.clear()
"""
SLOW = pytest.mark.slow
SHORT = "not (libdevice or ptx or random or integers or truncate or math or dot or reduce or tiles)"
RUNS = {
    ("sm_90", "triton39"): "",
    ("sm_80", "triton36"): "",
    ("sm_90", "triton36"): SHORT,
    ("sm_80", "triton39"): SHORT,
}
"""What `-k` chooses. Compiling takes most of the time, so each release and architecture has all probes once."""


@pytest.fixture(scope="module")
def endings(tmp_path_factory):
    """Of one test function of `on_the_card.py`, by parameter."""
    known = {}

    def run(function, arch, flavor, chosen=""):
        if (function, arch, flavor) not in known:
            project = Project(tmp_path_factory.mktemp("nvidia"))
            project.write("reporter.py", REPORTER)
            options = ("--irguard-emulate", arch, "-p", "reporter", "-p", "no:cacheprovider", "-o", "addopts=")
            tests = f"{FOLDER / 'on_the_card.py'}::{function}"
            report = project.python("-m", "pytest", *options, "-k", chosen, tests, env=as_if_installed(flavor))
            assert report.code in (0, 1) and (project.root / "endings.jsonl").exists(), report
            lines = map(json.loads, (project.root / "endings.jsonl").read_text().splitlines())
            known[function, arch, flavor] = {line["name"][len(function) + 1 : -1]: line for line in lines}
        return known[function, arch, flavor]

    return run


def failures(endings):
    return {name: ending["text"] for name, ending in endings.items() if ending["outcome"] != "passed"}


@SLOW
@pytest.mark.parametrize(("arch", "flavor"), RUNS)
def test_every_probe_gives_the_cards_results_and_no_finding(endings, arch, flavor):
    probes = endings("test_probe", arch, flavor, RUNS[arch, flavor])
    assert len(probes) >= (50 if RUNS[arch, flavor] else 200) and not failures(probes)


@SLOW
def test_the_probes_use_every_instruction(endings):
    runs = [endings("test_probe", *run, chosen) for run, chosen in RUNS.items()]
    used = {name for run in runs for ending in run.values() for name in ending["used"]}
    assert sorted({*STATEMENTS.handlers, *NVIDIA.instructions.handlers} - used) == []


@pytest.mark.parametrize("flavor", ["triton36", pytest.param("triton39", marks=SLOW)])
def test_every_planted_fault_is_found_and_no_twin_has_a_finding(endings, flavor):
    faults, twins = (endings(function, "sm_90", flavor) for function in ("test_fault", "test_twin"))
    assert faults.keys() == twins.keys() == COMPLAINTS.keys()
    wrong = {name: ending["kinds"] for name, ending in faults.items() if ending["kinds"] != [ending["kind"]]}
    assert wrong == ({"no_proxy_fence": []} if flavor == "triton39" else {})  # that release adds the fence itself
    assert not failures(twins)


def test_the_table_in_the_manual_is_what_was_measured(endings):
    page = (REPOSITORY / "docs" / "comparison.md").read_text()
    rows = {name: rest for name, *rest in re.findall(r"(?m)^\| `(\w+)` \| `([\w-]+)` \| (\w+)[^|]* \|$", page)}
    faults = endings("test_fault", "sm_90", "triton36")
    # A fault that ends the launch makes the other tools fail too.
    tools = {name: next(iter(said["fault"]), "missed") for name, said in COMPLAINTS.items()}
    assert rows == {name: [*faults[name]["kinds"], tool] for name, tool in tools.items()}
    assert not any(said["twin"] for said in COMPLAINTS.values())
