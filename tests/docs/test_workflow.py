"""The commands of examples/github-actions.yml, on a pull request that breaks a pinned test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.existing.conftest import repository_in
from tests.report.readers import valid_sarif
from tests.shards.checkouts import checked_out, committed
from tests.support import REPOSITORY

JOBS = yaml.safe_load((REPOSITORY / "examples/github-actions.yml").read_text())["jobs"]
TEST = """
    import torch
    from gpu_ops import axpy

    def test_axpy():
        x = torch.ones(60, device="cuda")
        assert axpy(x, x).eq(3).all()
"""


def statuses(job, project, temporary, **variables):
    """Of each step that runs irguard. The jobs share the folder that artifacts would carry."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", **variables}
    environment |= {"RUNNER_TEMP": str(temporary), "GITHUB_STEP_SUMMARY": str(temporary / "summary.md")}
    scripts = [step["run"] for step in JOBS[job]["steps"] if "irguard " in step.get("run", "")]
    run = (subprocess.run(["bash", "-ec", each], cwd=project.root, env=environment, timeout=600) for each in scripts)
    return [done.returncode for done in run]


@pytest.mark.slow
def test_shards_are_judged_as_one_run_and_reported(tmp_path, tmp_path_factory):
    project = repository_in(tmp_path_factory.mktemp("project"))
    project.write("test_ops.py", TEST)
    assert project.irguard("init", "--tests", "test_ops.py").code == project.irguard("bless", "--write").code == 0
    committed(project).edit("gpu_ops.py", "index < n", "index <= n")
    project.git("commit", "-qam", "Go one too far")
    shards = [
        statuses("shard", checked_out(project, tmp_path / number), tmp_path, SHARD=number, SHARDS="2")
        for number in "12"
    ]
    assert (shards, statuses("irguard", project, tmp_path)) == ([[1, 1], [0, 0]], [1, 1, 0])
    runs = [valid_sarif(file.read_text()) for file in sorted((tmp_path / "reports").glob("*.sarif"))]
    assert [run["automationDetails"]["id"] for run in runs] == ["irguard/diff/", "irguard/run/"]
    assert all("out-of-bounds" in {result["ruleId"] for result in run["results"]} for run in runs)
    assert all("out-of-bounds" in (tmp_path / name).read_text() for name in ("reports/run.html", "summary.md"))
