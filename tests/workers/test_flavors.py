"""Getting a flavor, and what happens when one cannot be had."""

import subprocess
import sys
from pathlib import Path

import flydsl
import pytest

from tests.gate.sources import add_scale
from tests.support import FLAVORS

OFFLINE = {"PIP_NO_INDEX": "1"}


@pytest.mark.slow
def test_two_runs_at_once_install_a_flavor_once(project, tmp_path_factory, monkeypatch):
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("IRGUARD_CACHE_DIR", str(cache))
    project.configure(flavors={"old": FLAVORS["llvm23"]})
    add_scale(project, "scale")
    command = [sys.executable, "-m", "irguard", "list"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    outputs = [
        process.communicate() for process in [subprocess.Popen(command, cwd=project.root, **pipes) for _ in range(2)]
    ]
    assert all("flavor old: FlyDSL 0.3.0 (LLVM 23" in out for out, _ in outputs), outputs
    assert any("installing flydsl==0.3.0" in err for _, err in outputs)
    assert len([path for path in (cache / "flavors").iterdir() if path.is_dir()]) == 1


def test_a_flavor_that_cannot_be_had_or_cannot_import_is_an_error_and_makes_no_orphans(project):
    flavors = {"new": FLAVORS["llvm24"], "old": FLAVORS["llvm23"], "dev": f'{{ python = "{sys.executable}" }}'}
    project.configure(flavors=flavors, require="none")
    path = add_scale(project, "scale")
    add_scale(project, "sound")
    assert project.irguard("bless", "--write").code == 0
    project.edit(path, "import os", "import flydsl.expr.ktrace")
    project.configure(flavors={**flavors, "dev": "flydsl==99.0"}, require="none")

    report = project.irguard("check", "--json", env=OFFLINE)
    assert report.code == 1
    assert report.statuses == {
        "scale/a/gfx942/dev": "error",
        "scale/a/gfx942/new": "ok",
        "scale/a/gfx942/old": "error",
        "sound/a/gfx942/dev": "error",
        "sound/a/gfx942/new": "ok",
        "sound/a/gfx942/old": "ok",
    }
    assert "cannot install flydsl==99.0" in report.messages("sound/a/gfx942/dev")
    (finding,) = report.entry("scale/a/gfx942/old")["findings"]
    assert ("flydsl.expr.ktrace" in finding["message"], finding["file"], finding["line"]) == (True, path, 1)

    alone = project.irguard("check", "--json", "--flavor", "old", "--suite", "scale", env=OFFLINE)
    assert (alone.code, alone.statuses) == (1, {"scale/a/gfx942/old": "error"})


def test_with_no_flavor_at_all_the_run_cannot_start(project):
    project.configure(flavors={"dev": '{ python = "nowhere/python" }'})
    report = project.irguard("check")
    assert report.code == 2
    assert "nowhere/python is not a program" in report.err


def test_moved_internals_are_named_with_the_release(project):
    installed, changed = Path(flydsl.__file__).parent, project.root / "site" / "flydsl"
    (changed / "compiler").mkdir(parents=True)
    for source in (*installed.iterdir(), *(installed / "compiler").iterdir()):
        target = changed / source.relative_to(installed)
        if source.name == "jit_function.py":
            target.write_text(source.read_text().replace("_run_pipeline", "_run_passes"))
        elif source.name not in ("compiler", "__pycache__"):
            target.symlink_to(source)
    add_scale(project, "scale")
    report = project.irguard("check", env={"PYTHONPATH": str(changed.parent)})
    assert report.code == 2
    assert f"FlyDSL {flydsl.__version__} has no `flydsl.compiler.jit_function._run_pipeline`" in report.err
