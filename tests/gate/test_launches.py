"""What a wrapper does with unchanged code is pinned too."""

import pytest

from tests.gate.kit import write_suites
from tests.support import Project

SUITES = """
NEW = False


@suite
def scalar():
    return Case("c", args(), lambda x, out: build()(x, out, 99 if NEW else 100))


@suite
def grid():
    @flyc.kernel
    def copy(x: fx.Tensor, out: fx.Tensor):
        out[fx.block_idx.x] = x[fx.block_idx.x]

    @flyc.jit
    def launcher(x: fx.Tensor, out: fx.Tensor, blocks: fx.Int32):
        copy(x, out).launch(grid=(blocks, 1, 1), block=(1, 1, 1))

    return Case("c", args(), lambda x, out: launcher(x, out, 1 if NEW else 2))


@suite
def dispatch():
    small, large = build(2.0, 64), build(2.0, 256)
    for n in (100, 1000):
        yield Case(f"n{n}", args(n), lambda x, out: (small if (len(x) < 500) != NEW else large)(x, out, len(x)))


@suite
def keyword():
    return Case("c", args(), lambda x, out: (op()(x, out), out.add_(x, alpha=7.0 if NEW else 1.5))[0])


@suite
def uploaded():
    return Case("c", args(), lambda x, out: op()(x * torch.tensor([3.0 if NEW else 2.0], device="cuda"), out))


@suite
def new_tensor():
    return Case("c", args(), lambda x, out: build()(x.new_tensor([3.0 if NEW else 2.0] * 2), out, 2))


@suite
def workspace():
    return Case("c", args(), lambda x, out: build()(x, torch.empty(200 if NEW else 100, device="cuda")[:100], 100))


@suite
def harmless():
    def launch(*tensors):
        op()(*tensors)
        tensors[1].add_(tensors[0], **({"alpha": 1} if NEW else {}))
        assert not NEW or tensors[0].isfinite().all()

    for n in (64, 100)[:: -1 if NEW else 1]:
        names = ("source", "target") if NEW else ("x", "out")
        yield Case(f"{'renamed' if NEW else 'n'}-{n}", dict(zip(names, args(n).values())), launch)
"""
# The aspect that check names, and what its diff shows.
CHANGES = {
    "scalar": ("a run-time scalar or grid", ", 99, "),
    "grid": ("a run-time scalar or grid", "grid (1, 1, 1)"),
    "dispatch": ("the choice of kernel", "launcher #2("),
    "keyword": ("a torch operation or stream", "alpha=7.0"),
    "uploaded": ("a torch operation or stream", "[3.0]"),
    "new_tensor": ("a torch operation or stream", "[3.0, 3.0]"),
    "workspace": ("the tensors passed", "temporary 1 (800 bytes)"),
}


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("launches"), require="none")
    path = write_suites(project, SUITES)
    assert project.irguard("bless", "--write").code == 0
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "Bless")
    project.edit(path, "NEW = False", "NEW = True")
    return project


@pytest.fixture(scope="module")
def reports(edited):
    commands = {"check": (), "list": (), "diff": ("--expect", "identical", "--no-cache")}
    return {command: edited.irguard(command, "--json", *options) for command, options in commands.items()}


def test_check_list_and_diff_agree_on_what_is_drift(reports):
    expected = {f"{name}/default/gfx942/installed": "drift" for name in CHANGES}
    for report in reports.values():
        assert report.statuses == expected | {"harmless/default/gfx942/installed": "ok"}
    assert [report.code for report in reports.values()] == [1, 0, 1]


@pytest.mark.parametrize("name", CHANGES)
def test_the_reports_say_which(reports, name):
    aspect, shown = CHANGES[name]
    assert reports["check"].messages(name) == reports["list"].messages(name) == f"{aspect} changed"
    assert any(line[0] == "+" and shown in line for line in reports["check"].entry(name)["notes"][0].splitlines())
    entry = reports["diff"].entry(name)
    assert (entry["verdict"], entry["notes"]) == ("launches changed", [f"{aspect} changed"])
    assert entry["change"] is not None and shown in reports["diff"].out


def test_list_can_say_what_the_goldens_hold_without_lowering(edited):
    listed = edited.irguard("list", "--recorded")
    assert "8 ok" in listed.out and "the code may have drifted" in listed.out
