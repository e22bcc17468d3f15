"""What bless records of where an entry passed, and what each `require` level asks for."""

import shutil

import pytest

from tests.gate.sources import CALL, STORE, add_scale
from tests.support import Project

WRAPPER = "launcher(x, y, out, 100)"
WITH_Y = [
    ("x: fx.Tensor, out", "x: fx.Tensor, y: fx.Tensor, out"),
    ("scale(x, out, n)", "scale(x, y, out, n)"),
    (STORE, "out[index] = x[index] * y[index]"),
    ("out[:] = x * gain + 1.5", "out[:] = x * y"),
    (CALL, WRAPPER),
    ("(x, out):", "(x, y, out):"),
    ('"out": Output', '"y": Input((100,), torch.float32), "out": Output'),
]
# Edits that move no hash, and yet are not what passed.
NEW_CASES = {
    "swapped": (WRAPPER, "launcher(y, x, out, 100)"),
    "renamed": ('Case("small"', 'Case("tiny"'),
    "tolerance": ("Output((100,), torch.float32)", "Output((100,), torch.float32, rtol=1e-3)"),
    "zeroed": (WRAPPER, f"out.zero_()\n        {WRAPPER}"),
    "scalar": (WRAPPER, "launcher(x, y, out, 99)"),
}
UNSUPPORTED = (
    STORE,
    "from flydsl._mlir.dialects import llvm\n"
    "            clock = llvm.call_intrinsic(fx.Int64.ir_type, 'llvm.amdgcn.s.getpc', [], [], [])\n"
    "            out[index] = x[index] * gain + 1.5 + fx.Int64(clock).to(fx.Float32) * 0.0",
)


def evidence(report):
    return {name.split("/")[0]: entry.get("evidence", []) for name, entry in report.entries.items()}


def bless(project, *args):
    return project.irguard("bless", "--write", "--json", "--device", "emulator", *args)


@pytest.fixture(scope="module")
def on_a_gpu_node(tmp_path_factory):
    """As a GPU node leaves it. CI has no GPU, so that word is written into the goldens by hand."""
    project = Project(tmp_path_factory.mktemp("evidence"))
    for name in ("same", "changed", *NEW_CASES):
        add_scale(project, name, *WITH_Y)
    add_scale(project, "unchecked", (", reference=reference", ""))
    report = bless(project)
    assert evidence(report) == {name: ["emulator"] for name in ("same", "changed", *NEW_CASES)} | {"unchecked": []}
    for name in ("same", "changed", *NEW_CASES):
        project.edit(f"goldens/{name}/installed.yaml", "[emulator]", "[emulator, cuda]")
    return project


@pytest.fixture
def blessed(on_a_gpu_node, project):
    shutil.copytree(on_a_gpu_node.root, project.root, dirs_exist_ok=True)
    return project


def test_each_level_asks_for_its_own_evidence(blessed):
    statuses = {}
    for level in ("none", "run", "gpu", "silicon"):
        blessed.configure(require=level)
        report = blessed.irguard("check", "--json", "--suite", "same", "--suite", "unchecked")
        statuses[level] = (*report.statuses.values(), report.code)
    assert statuses == {
        "none": ("ok", "ok", 0),
        "run": ("ok", "ok", 0),
        "gpu": ("ok", "unvalidated", 1),
        "silicon": ("unvalidated", "unvalidated", 1),
    }
    listed = blessed.irguard("list", "--suite", "same", "--suite", "unchecked").out
    assert "validated on emulator, cuda" in listed.splitlines()[0]
    assert "not validated" in listed.splitlines()[1]


def test_a_laptop_keeps_gpu_evidence_only_while_code_and_cases_stay(blessed):
    for name, edit in NEW_CASES.items():
        blessed.edit(f"suites/{name}.py", *edit)
    blessed.edit("suites/changed.py", "x[index] * y[index]", "y[index] * x[index]")
    blessed.configure(require="gpu")
    statuses = blessed.irguard("check", "--json").statuses
    assert {statuses[f"{name}/a/gfx942/installed"] for name in NEW_CASES} == {"unvalidated"}

    before = blessed.goldens()
    refused = bless(blessed)
    assert [refused.entry(name)["status"] for name in ("same", "swapped", "scalar")] == ["ok", "unvalidated", "failed"]
    assert blessed.goldens() == before

    blessed.configure(require="run")
    blessed.edit("suites/scalar.py", *NEW_CASES["scalar"][::-1])
    after = evidence(bless(blessed))
    assert [name for name, passed in after.items() if "cuda" in passed] == ["same", "scalar"]
    assert {tuple(after[name]) for name in ("changed", "swapped", "renamed", "tolerance", "zeroed")} == {("emulator",)}


@pytest.mark.slow
def test_none_runs_nothing_and_unsupported_is_refused_only_when_evidence_is_lacking(project):
    add_scale(project, "odd", UNSUPPORTED)
    add_scale(project, "odd_unchecked", UNSUPPORTED, (", reference=reference", ""))
    add_scale(project, "only_sampled", ("reference=reference", "reference=reference, sampled=True"))
    add_scale(project, "wrong", (STORE, STORE + " + 1"))
    assert list(bless(project).statuses.values()) == ["unsupported", "ok", "unvalidated", "failed"]

    ran = project.irguard("run", "--suite", "odd*", "--device", "emulator")
    assert ran.code == 1
    assert f"suites/odd.py:{project.line_of('suites/odd.py', 'getpc')}" in ran.out
    assert ran.out.splitlines()[-1] == "unsupported: llvm.amdgcn.s.getpc holds up 2 entries"

    project.configure(require="none")
    report = bless(project)
    assert (report.code, {entry["validated"] for entry in report.entries.values()}) == (0, {False})


def test_asking_for_an_absent_device_is_an_error_and_auto_says_what_it_took(blessed):
    import torch

    absent = "cuda" if torch.version.hip else "rocm"
    report = blessed.irguard("run", "--suite", "same", "--device", absent)
    assert report.code == 2
    assert f"there is no {absent} device" in report.err
    taken = "emulator" if not torch.cuda.is_available() else "rocm" if torch.version.hip else "cuda"
    assert f"device: {taken} (" in blessed.irguard("run", "--suite", "same").out
