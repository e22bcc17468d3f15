"""Whatever goes wrong in one entry fails that entry alone, and bless then writes nothing."""

import pytest

from tests.gate.sources import CALL, CONFIGS, STORE, add_scale, before_call
from tests.support import Project

STATIC_LDS = (
    "def build(gain):",
    "@fx.struct\nclass Shared:\n    words: fx.Array[fx.Float32, 16385, 16]\n\n\ndef build(gain):",
)
THROUGH_LDS = (
    "        if index < n:",
    "        words = fx.SharedAllocator().allocate(Shared).peek().words.ptr\n"
    "        words[n] = x[index]\n        fx.barrier()\n        x[index] = words[index]\n        if index < n:",
)
GFX950_ONLY = (
    "        if index < n:",
    "        from flydsl._mlir.dialects import llvm\n"
    "        word = llvm.call_intrinsic(fx.Int32.ir_type, 'llvm.amdgcn.prng.b32', [n.ir_value()], [], [])\n"
    "        if index < fx.Int32(word):",
)

# name: the edits, then the status, the words of the cause, and the text of the line to blame.
DEATHS = {
    "raises": ([before_call("raise KeyError('no such tile')")], "error", "KeyError: 'no such tile'", "raise KeyError"),
    "in_kernel": ([(STORE, "out[index] = undefined_name")], "error", "undefined_name", "undefined_name"),
    "aborts": ([before_call("os.abort()")], "error", "SIGABRT", "os.abort()"),
    "segfaults": ([before_call("__import__('ctypes').string_at(0)")], "error", "SIGSEGV", "string_at"),
    "exits": ([before_call("raise SystemExit(0)")], "error", "exited early", "SystemExit"),
    "exits_hard": ([before_call("os._exit(0)")], "error", "exited early, with status 0", "os._exit"),
    "compiles_nothing": ([(CALL, "pass")], "error", "compiled nothing", "yield Case"),
    "yields_nothing": ([("yield Case(", "return []\n    Case(")], "error", "gave nothing", "@irguard.suite"),
}
REFUSALS = {
    "set_order": ([("build(gain)\n", "build(float(hash('tile') % 1000))\n")], "nondeterministic", "device IR"),
    "backend": ([GFX950_ONLY], "error", "prng"),
    "static_lds": ([STATIC_LDS, THROUGH_LDS], "resource-limit", "65540"),
    "dynamic_lds": ([("block=(64, 1, 1))", "block=(64, 1, 1), smem=65540)")], "resource-limit", "65540 dynamic"),
    "budget": ([(CONFIGS, CONFIGS + ', budget={"vgprs": 1}')], "resource-limit", "at most 1"),
    "wrong": ([(STORE, STORE + " + 0.01")], "wrong-output", "100 of 100"),
}


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("refusals"))
    add_scale(project, "sound", before_call("print('chatter that must stay out of the JSON')"))
    add_scale(project, "full_lds", ("block=(64, 1, 1))", "block=(64, 1, 1), smem=65536)"))
    add_scale(
        project,
        "unused_stream",
        ("n: fx.Int32):\n        scale(", "n: fx.Int32, s: fx.Stream):\n        scale("),
        (CALL, "launcher(x, out, 100, fx.Stream(None))"),
    )
    add_scale(project, "cluster", ("gfx942", "gfx1250"), ("(64, 1, 1))", "(64, 1, 1), cluster=(2, 1, 1))"))
    add_scale(project, "not_emulated", ("gfx942", "gfx950"), GFX950_ONLY)
    for name, (edits, *_) in {**DEATHS, **REFUSALS}.items():
        add_scale(project, name, *edits)
    return project


@pytest.fixture(scope="module")
def report(troubled):
    return troubled.irguard("bless", "--write", "--json", "--device", "emulator")


@pytest.mark.parametrize("name", DEATHS)
def test_a_death_is_reported_with_its_cause_and_line(troubled, report, name):
    _, status, cause, line = DEATHS[name]
    (finding,) = report.entry(name)["findings"]
    assert report.entry(name)["status"] == status
    assert cause in finding["message"]
    assert (finding["file"], finding["line"]) == (f"suites/{name}.py", troubled.line_of(f"suites/{name}.py", line))


@pytest.mark.parametrize("name", REFUSALS)
def test_bless_refuses(report, name):
    _, kind, words = REFUSALS[name]
    assert report.kinds(name) == {kind}
    assert words in report.messages(name)


def test_the_sound_entries_pass_and_yet_nothing_is_written(troubled, report):
    assert [report.entry(name)["status"] for name in ("sound", "full_lds", "unused_stream")] == ["ok"] * 3
    assert report.code == 1
    assert not (troubled.root / "goldens").exists()


def test_an_instruction_that_the_emulator_lacks_is_unsupported(report):
    assert report.entry("not_emulated")["status"] == "unsupported" and "prng" in report.messages("not_emulated")


def test_a_cluster_launch_passes(report):
    assert report.entry("cluster")["status"] == "ok"


def test_a_hang_is_told_from_slow_work_and_names_its_line(project):
    path = add_scale(project, "hangs", before_call("__import__('time').sleep(600)"))
    add_scale(project, "slow", before_call("sum(range(10**12))"))
    add_scale(project, "sound")
    report = project.irguard("check", "--json", "--timeout", "6")
    (finding,) = report.entry("hangs")["findings"]
    assert finding["message"] == "hung: no result after 6 s (`timeout`), and it is waiting, not computing"
    assert finding["case"] == "small"
    assert "still computing after 6 s" in report.messages("slow") and "raise `timeout`" in report.messages("slow")
    assert finding["line"] == project.line_of(path, "sleep(600)")
    assert report.entry("sound")["status"] == "missing"
