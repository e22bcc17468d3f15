"""What irguard checks of a machine, and what it makes of an AMD node's ways."""

import json
import re
import shutil

import pytest

from irguard import cli, settings
from irguard.commands import doctor
from irguard.devices import ROCM, Card
from irguard.isolation import blame, requirements
from irguard.model import CannotStart, Kind
from irguard.model.targets import AssumedCard
from irguard.model.version import VERSION
from irguard.project.workers import worker_environment
from tests.gate.kit import write_suites
from tests.support import REPOSITORY

PYPROJECT = (REPOSITORY / "pyproject.toml").read_text()
MI300A = AssumedCard("AMD Instinct MI300A", 228, 128)
BAKES_IN_THE_CARD = """
import os
assert os.environ["HSA_OVERRIDE_GFX_VERSION"] == "11.0.0"

@suite
def persistent():
    units = torch.cuda.get_device_properties(0).multi_processor_count
    return Case("case", args(), op(float(units)), lambda x, out: out.copy_(228 * x))
"""


def test_the_version_and_the_requirements_are_those_of_the_package(capsys):
    with pytest.raises(SystemExit):
        cli.main(["--version"])
    assert capsys.readouterr().out == f"irguard {VERSION}\n"
    assert f'\nversion = "{VERSION}"' in PYPROJECT
    declared = dict(
        re.findall(r'"(\w+)>=([\d.]+)', PYPROJECT.partition("[project.optional")[0].partition("dependencies")[2])
    )
    del declared["flydsl"], declared["tomli"]  # a flavor's, and Python 3.10's
    assert declared == requirements.OF_WORKERS | requirements.OF_THE_COMMAND


def test_releases_are_compared_as_numbers():
    assert list(requirements.unmet({"torch": "2.6", "numpy": "2.0"})) == []
    old, absent = requirements.unmet({"numpy": "10.0", "irguard-has-no-such-need": "1"})
    assert "is too old: pip install 'numpy>=10.0'" in old and "is not installed" in absent


@pytest.mark.parametrize(("given", "kept"), [("2", "4"), ("8", "8"), (None, None)])
def test_workers_get_four_queues_and_leave_no_dump(given, kept):
    environment = worker_environment({"GPU_MAX_HW_QUEUES": given} if given else {})
    assert (environment.get("GPU_MAX_HW_QUEUES"), environment["HSA_DISABLE_COREDUMP_ON_EXCEPTION"]) == (kept, "1")


def test_rocms_page_fault_is_out_of_bounds():
    log = "Memory access fault by GPU node-2 (Agent handle: 0x55d0) on address 0x7f00. Reason: Page not present.\n"
    finding = blame.from_death(log, -6, ())
    assert (finding.kind, "on address 0x7f00" in finding.message) == (Kind.OUT_OF_BOUNDS, True)
    assert blame.from_death("Aborted\n", -6, ()).kind is Kind.ERROR


def test_the_card_that_doctor_proposes_is_the_one_that_lowering_then_assumes(project):
    card = Card(ROCM, MI300A.name, "gfx942")
    _, advice = doctor.card_diagnoses(card, MI300A, {}, is_ready=True)
    with (project.root / "pyproject.toml").open("a") as file:
        file.write(f"[tool.irguard.cards]\n{advice.text.splitlines()[-1]}\n")
    assert [
        each.state for each in doctor.card_diagnoses(card, MI300A, settings.load(project.root).cards, is_ready=True)
    ] == ["ok"]
    write_suites(project, BAKES_IN_THE_CARD)
    report = project.irguard("run", "--device", "emulator", "--json", env={"HSA_OVERRIDE_GFX_VERSION": "11.0.0"})
    assert report.entry("persistent")["validated"], report


@pytest.mark.parametrize(
    "card", ['gfx942 = "MI300A"', "gfx9 = {}", 'gfx942 = {name="a", compute-units=0, memory-gib=1}']
)
def test_a_card_that_is_not_one_is_refused(project, card):
    project.write("pyproject.toml", f'[tool.irguard]\nsuites = ["a"]\n[tool.irguard.cards]\n{card}\n')
    with pytest.raises(CannotStart, match=r"a card is written as|unknown architecture"):
        settings.load(project.root)


def test_an_old_numpy_is_named_once_before_any_work(project):
    write_suites(project, "")
    project.write("site/numpy-1.26.4.dist-info/METADATA", "Name: numpy\nVersion: 1.26.4\n")
    report = project.irguard("bless", env={"PYTHONPATH": str(project.root / "site")})
    assert (report.code, report.err.count("numpy 1.26.4 is too old")) == (2, 1), report


@pytest.mark.parametrize("package", ["platformdirs", "yaml"])
def test_the_bless_script_names_a_missing_package(project, package):
    script = f"import runpy, sys; sys.modules[{package!r}] = None; runpy.run_path(sys.argv.pop(), run_name='__main__')"
    report = project.python("-c", script, REPOSITORY / "tools/bless.py", env={"IRGUARD_CACHE_DIR": ""})
    assert (report.code, package in report.err, "Traceback" in report.err) == (2, True, False), report


@pytest.mark.slow
def test_with_no_gpu_doctor_says_what_works_and_the_timers_exit_2(project):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}
    for command in ("bench", "tune"):
        report = project.irguard(command, env=hidden)
        assert (report.code, f"{command} needs a GPU" in report.err) == (2, True), report
    project.configure(flavors={"here": "flydsl==0.5.0", "gone": '{ python = "nowhere/python" }'})
    report = project.irguard("doctor", "--json", env=hidden)
    states = {check["subject"]: check["state"] for check in json.loads(report.out)["checks"]}
    assert states.items() >= {"flavor here": "ok", "flavor gone": "missing", "emulator": "ok", "GPU": "note"}.items()
    assert (report.code, "git" in states) == (1, shutil.which("git") is None)
