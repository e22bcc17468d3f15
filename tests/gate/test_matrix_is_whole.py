"""No suite drops out of the matrix in silence, and no mistake passes for an expected error."""

import pytest

from tests.gate.kit import write_suites
from tests.support import Project

ARCH = "from flydsl.runtime.device import get_rocm_arch\nARCH = get_rocm_arch()\n"
CASE = 'Case("c", args(), op())'
MODULES = {
    "per_arch.py": f'{ARCH}@irguard.suite(archs=["gfx942", "gfx950"], configs={{"a": {{"arch": ARCH}}}})\n'
    f"def per_arch(): return {CASE}",
    "guarded.py": f'{ARCH}if ARCH == "gfx1201":\n    @irguard.suite(archs=[ARCH])\n    def guarded(): return {CASE}',
    "asks_torch.py": 'if torch.cuda.get_device_properties(0).gcnArchName.startswith("gfx950"):\n'
    f'    @irguard.suite(archs=["gfx950"])\n    def asks_torch(): return {CASE}',
    "gemm-a8w8/suite.py": f"@suite\ndef hyphen(): return {CASE}",
    "broken_on_one.py": f'{ARCH}assert ARCH != "gfx950", "no table yet"\n'
    f'@irguard.suite(archs=["gfx942", "gfx950"], configs={{"a": {{"arch": ARCH}}}})\ndef half(): return {CASE}',
}
ERRORS = """
from irguard import ExpectedError


def refuse():
    raise ValueError("needs scaled MFMA")


BODIES = {
    "typo": lambda: misspelt(),
    "wrong-arguments": lambda: op(1, 2, 3),
    "misused": lambda: Input((4,)),
    "raised": refuse,
    "matched": refuse,
    "unmatched": refuse,
    "older-compiler": lambda: fx.not_in_this_release,
}
EXPECTED = {name: "not ported" for name in (*BODIES, "fp4-*")}
EXPECTED |= {"matched": ExpectedError("not ported", match="scaled"), "unmatched": ExpectedError("x", match="LDS")}


@irguard.suite(archs=["gfx942"], configs={name: {"name": name} for name in BODIES}, expected_errors=EXPECTED)
def known(name):
    BODIES[name]()


@suite
def in_a_folder_named_flydsl():
    from suites.flydsl.kernel import launch

    return Case("c", args(), launch)
"""


def test_suites_that_depend_on_the_architecture_or_lie_in_odd_folders(project):
    for name, source in MODULES.items():
        write_suites(project, source + "\n", f"suites/{name}")
    project.write("suites/old-scripts/plot.py", "raise SystemExit('not a suite')\n")
    assert {
        name.removesuffix("/installed"): status for name, status in project.irguard("list", "--json").statuses.items()
    } == {
        "asks_torch/default/gfx950": "missing",
        "guarded/default/gfx1201": "missing",
        "half/*/gfx950": "error",
        "half/a/gfx942": "missing",
        "hyphen/default/gfx942": "missing",
        "per_arch/a/gfx942": "missing",
        "per_arch/a/gfx950": "missing",
    }
    for path in ("suites/v1.2/suite.py", "suites/guarded/suite.py"):
        write_suites(project, f"@suite\ndef lost(): return {CASE}\n", path)
    refused = project.irguard("list")
    assert refused.code == 2
    assert "suites/v1.2: this seems to declare a suite" in refused.err and "suites/guarded: this seems" in refused.err


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("expected"))
    write_suites(project, ERRORS)
    project.write("suites/flydsl/kernel.py", "def launch(x, out):\n    raise KeyError('no tile')\n")
    return project.irguard("check", "--json")


def test_only_a_meant_error_is_an_expected_one(report):
    assert {name.split("/")[1]: status for name, status in report.statuses.items() if name.startswith("known")} == {
        **dict.fromkeys(("typo", "wrong-arguments", "misused", "unmatched"), "error"),
        **dict.fromkeys(("raised", "matched", "older-compiler"), "expected-error"),
        "*": "failed",
    }
    assert "'fp4-*', which matches no entry" in report.messages("known/*")


def test_the_users_own_folder_named_flydsl_is_blamed_like_any_other(report):
    (finding,) = report.entry("in_a_folder_named_flydsl")["findings"]
    assert (finding["file"], finding["line"]) == ("suites/flydsl/kernel.py", 2)
