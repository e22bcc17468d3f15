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
# Edits that move no code, and yet are not the launches that passed.
NEW_LAUNCHES = {
    "swapped": (WRAPPER, "launcher(y, x, out, 100)"),
    "zeroed": (WRAPPER, f"out.zero_()\n        {WRAPPER}"),
    "scalar": (WRAPPER, "launcher(x, y, out, 99)"),
}
SAME_LAUNCHES = {
    "renamed": ('Case("small"', 'Case("tiny"'),
    "tolerance": ("Output((100,), torch.float32)", "Output((100,), torch.float32, rtol=1e-3)"),
}
NEW_CASES = NEW_LAUNCHES | SAME_LAUNCHES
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


def test_a_laptop_keeps_gpu_evidence_only_while_code_and_launches_stay_and_names_what_it_drops(blessed):
    for name, edit in NEW_CASES.items():
        blessed.edit(f"suites/{name}.py", *edit)
    blessed.edit("suites/changed.py", "x[index] * y[index]", "y[index] * x[index]")
    blessed.configure(require="gpu")
    before = blessed.goldens()
    refused = bless(blessed)
    assert [refused.entry(name)["status"] for name in ("same", "swapped", "scalar")] == ["ok", "unvalidated", "failed"]
    assert blessed.goldens() == before

    blessed.configure(require="run")
    blessed.edit("suites/scalar.py", *NEW_CASES["scalar"][::-1])
    blessed.edit("suites/same.py", "def same(", "def new_name(")
    report = bless(blessed)
    after = evidence(report)
    assert {name for name, passed in after.items() if "cuda" in passed} == {"new_name", "scalar", *SAME_LAUNCHES}
    assert "[emulator, cuda]" in blessed.goldens()["goldens/new_name/installed.yaml"].decode()
    assert "notes" not in report.entry("same")
    for name, cause in {"changed": "device IR", "swapped": "tensors passed", "zeroed": "torch operation"}.items():
        assert after[name] == ["emulator"]
        assert any("drops its evidence from cuda" in note and cause in note for note in report.entry(name)["notes"])


def test_an_edited_reference_or_init_cannot_keep_its_evidence(blessed):
    blessed.edit("suites/same.py", "out[:] = x * y", "out[:] = 9 * x * y")
    blessed.edit("suites/renamed.py", "out[:] = x * y", "out[:] = x * y + (x > 50)")
    blessed.edit("suites/renamed.py", '"x": Input((100,), torch.float32', '"x": Input((100,), torch.float32, init=big')
    blessed.edit(
        "suites/renamed.py", "def build", "def big(shape, _):\n    return torch.full(shape, 99)\n\n\ndef build"
    )
    report = bless(blessed, "--suite", "same", "--suite", "renamed")
    assert (report.code, report.kinds("same"), report.kinds("renamed")) == (1, {"wrong-output"}, {"wrong-output"})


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
