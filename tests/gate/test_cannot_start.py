"""Exit status 2, with the cause."""

import pytest

from tests.gate.sources import CONFIGS, add_module, add_scale


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ("", "suites is missing"),
        ('suites = "kernels"', "it lists modules or packages"),
        ('suites = ["kernels/gemm.py"]', "it lists modules or packages"),
        ('suites = ["a"]\ngolden = "x"', "unknown setting 'golden'"),
        ('suites = ["a"]\ngoldens = "."', "nothing but goldens"),
        ('suites = ["a"]\ntimeout = 0', "a number above 0"),
        ('suites = ["a"]\nflavors = { new = "flydsl>=0.5" }', "a flavor is one release"),
        ('suites = ["a"]\nflavors = { new = { clang = 22 } }', "a clang, such as"),
        ('suites = ["a"]\nflavors = { new = { env = { LLVM = 22 } } }', "`env` gives each variable a string"),
        ('suites = ["a"]\nflavors = { new = { python = "p", packages = "triton==3.9.0" } }', "give only one of them"),
        ('suites = ["a"]\nflavors = { "../up" = "flydsl==0.5.0" }', "a flavor is named '../up'"),
        ("suites = [", "pyproject.toml: "),
    ],
)
def test_bad_settings(project, section, cause):
    project.write("pyproject.toml", f"\ufeff[tool.irguard]\n{section}\n")
    report = project.irguard("check")
    assert (report.code, report.out) == (2, "")
    assert cause in report.err


def test_no_settings(project):
    (project.root / "pyproject.toml").unlink()
    report = project.irguard("list")
    assert (report.code, report.err.splitlines()[-1]) == (2, "next: irguard init")


def test_suites_that_import_nowhere_are_all_named(project):
    project.configure(suites=["suites", "absent"])
    add_module(project, "aborts", "os.abort()\n")
    add_module(project, "misspelt", "def broken(:\n")
    add_scale(project, "slash", (CONFIGS, 'configs={"a/b": {}}'))
    add_scale(project, "old_card", ("gfx942", "gfx803"))
    add_scale(project, "twin")
    project.write("suites/twin_again.py", (project.root / "suites/twin.py").read_text())
    report = project.irguard("bless", "--write")
    assert report.code == 2
    for cause in (
        "No module named 'absent'",
        "suites/aborts.py:9: the worker was killed by SIGABRT",
        "suites/misspelt.py:9: SyntaxError",
        "a config has the id 'a/b'",
        "unknown architecture 'gfx803'",
        "two suites are named twin",
    ):
        assert cause in report.err


def test_the_command_line_imports_neither_torch_nor_flydsl_nor_the_project(project):
    add_scale(project, "scale")
    script = (
        "import sys, irguard.cli; irguard.cli.main(['check']); print({'torch', 'flydsl', 'suites'} & {*sys.modules})"
    )
    assert project.python("-c", script).out.splitlines()[-2:] == ["check: 1 entry: 1 missing", "set()"]
