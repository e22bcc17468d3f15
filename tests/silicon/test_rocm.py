"""The rocm device as far as it goes with no card: FlyDSL's own code object, engine and runtime, over a stand-in HIP."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import tests.support
from irguard import cli, settings
from irguard.devices import ROCM, Card
from irguard.findings import Kind
from irguard.frontends.flydsl.internals import native_libraries
from irguard.jobs.timing import TimeChange
from irguard.model import Progress
from irguard.project import matrix, readiness, running
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.project.workers import WorkRequest, on_entry
from irguard.subjects import SubjectSource
from tests.gate.kit import write_suites
from tests.modules.support import SCALE
from tests.modules.test_plain_ir import SUITE
from tests.silicon.jobs import LaunchOnStandIn, TimeOnStandIn
from tests.silicon.support import project_of
from tests.support import REPOSITORY

# EF_AMDGPU_MACH, from LLVM's AMDGPUUsage.rst.
MACHINES = {"gfx942": 0x4C, "gfx950": 0x4F}
MI300X = Card(ROCM, "AMD Instinct MI300X", "gfx942")

# Linkers before 19 do not know version 6 of AMD's code objects.
LINKER = next(filter(None, (shutil.which(f"ld.lld-{major}") for major in range(19, 30))), None)

needs_tools = pytest.mark.skipif(not (LINKER and shutil.which("cc")), reason="needs cc, and ld.lld-19 or later")
pytestmark = [pytest.mark.slow, needs_tools]


@pytest.fixture(scope="module", autouse=True)
def stand_in_rocm(tmp_path_factory):
    root = tmp_path_factory.mktemp("rocm")
    (root / "llvm/bin").mkdir(parents=True)
    (root / "llvm/bin/ld.lld").symlink_to(LINKER)
    source = Path(__file__).with_name("hip_stand_in.c").read_text()
    (runtime,) = [library for library in native_libraries() if library.name == "libfly_jit_runtime.so"]
    wanted = {name.decode() for name in re.findall(rb"(?<=\0)hip[A-Z]\w+(?=\0)", runtime.read_bytes())}
    source += "".join(f"int {name}(void) {{ __builtin_trap(); }}\n" for name in wanted if f"{name}(" not in source)
    (root / "hip.c").write_text(source)
    (root / "versions").write_text("hip_4.2 { global: *; };")
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,--version-script=versions", "-Wl,-soname,libamdhip64.so.7"]
    subprocess.run(["cc", *flags, "hip.c", "-o", "libamdhip64.so.7"], cwd=root, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROCM_PATH", str(root))
        patch.setenv("PYTHONPATH", str(REPOSITORY), prepend=":")
        patch.setenv("LD_LIBRARY_PATH", str(root), prepend=":")
        patch.setenv("TRITON_LIBHIP_PATH", str(root / "libamdhip64.so"))
        (root / "libamdhip64.so").symlink_to("libamdhip64.so.7")
        yield


def launch(root, **selection):
    """For each entry, what the stand-in saw and the hashes that lowering gives."""
    with Project(settings.load(root), Progress()) as project:
        entries = matrix.build(project, Selection(**selection)).entries
        jobs = [on_entry(entry, LaunchOnStandIn(*entry.id[:2]), device=ROCM, lines=True) for entry in entries]
        seen = project.workers.map(jobs, "launching")
        lowered = lower(project, entries)
    assert all(hasattr(found, "launched") for found in seen), "\n".join(map(str, seen))
    return {entry.id: (found, lowered[entry.id].fingerprint) for entry, found in zip(entries, seen, strict=True)}


def notes(arch, launches, stream_offset=0):
    return [
        f"{MACHINES[arch]:#x} {it.kernel} {it.grid} {it.block} {it.dynamic_lds} {it.stream + stream_offset} "
        f"{int.from_bytes(it.args[0], 'little')}"
        for it in launches
    ]


@pytest.fixture(scope="module")
def ranks(stand_in_rocm, flavor):
    found = launch(REPOSITORY, suite=("rank_step",), arch=("gfx950",), flavor=(flavor,))
    assert {entry.flavor for entry in found} == {flavor}
    return list(found.values())


def test_hip_gets_a_code_object_and_the_launches_of_the_tape(ranks):
    for seen, _ in ranks:
        assert len({launch.stream for launch in seen.launches} - {0}) == 4
        assert seen.launched == notes("gfx950", seen.launches)


def test_the_code_that_runs_has_the_entrys_hashes(ranks):
    for seen, fingerprint in ranks:
        assert seen.fingerprint == fingerprint


def test_a_capture_moves_each_launch_to_its_streams_stand_in(ranks):
    for seen, _ in ranks:
        assert seen.captured == notes("gfx950", seen.launches, stream_offset=7)


def test_a_launch_that_hip_refuses_is_an_error(ranks):
    for seen, _ in ranks:
        assert seen.refused.kind is Kind.ERROR
        assert "hipErrorInvalidValue" in seen.refused.message


def test_the_null_stream_is_captured_unless_the_launcher_ignores_its_stream(tmp_path):
    seen = {entry.config: found for entry, (found, _) in launch(project_of(tmp_path, "streams").root).items()}
    assert seen["implicit"].captured == notes("gfx942", seen["implicit"].launches, stream_offset=7)
    assert seen["fixed"].captured.kind is Kind.UNSUPPORTED
    assert "stream of its own" in seen["fixed"].captured.message


@pytest.mark.slow
def test_hip_gets_tritons_own_code_object():
    found = launch(REPOSITORY, suite=("add_rmsnorm",), config=("bf16-n1024",), arch=("gfx950",))
    assert len(found) == 2
    for seen, _ in found.values():
        assert seen.launched == notes("gfx950", seen.launches) != []
        assert seen.captured == notes("gfx950", seen.launches, stream_offset=7)
        assert "hipErrorInvalidValue" in seen.refused.message


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")
def test_hip_gets_a_code_object_of_plain_ir(project):
    project.write("suites/all.py", SUITE)
    project.write("scale.ll", SCALE)
    ((seen, fingerprint),) = launch(project.root, arch=("gfx942",)).values()
    assert seen.launched == notes("gfx942", seen.launches) != [] and seen.fingerprint == fingerprint
    assert seen.captured == notes("gfx942", seen.launches, stream_offset=7)
    assert "hipErrorInvalidValue" in seen.refused.message


@pytest.mark.slow
def test_old_and_new_code_objects_are_timed_in_one_process(project, tmp_path_factory):
    old = tests.support.Project(tmp_path_factory.mktemp("old"))
    for tree, block in ((old, 64), (project, 32)):
        launch = f"lambda x, out, launcher=build(2.0, {block}): launcher(x, out, 640)"
        write_suites(tree, f"@suite\ndef scale():\n    return Case('case', args(640), {launch})")
    kind = replace(ROCM, implementation="tests.silicon.cardless:Cardless")
    job = TimeChange("scale", "default", kind, project.root, SubjectSource(old.root, None, "suites.all"), rounds=20)
    with Project(settings.load(project.root), Progress()) as opened:
        request = WorkRequest(TimeOnStandIn(job), "installed", "gfx942", "suites.all", device=ROCM)
        (timed,) = opened.workers.map([request], "timing")
        assert readiness.lacks(opened, MI300X, [("installed", "FlyDSL")]) == []
    assert hasattr(timed, "cases"), timed
    (rounds,) = [case.rounds for case in timed.cases]
    assert (rounds.old_seconds, rounds.new_seconds) == pytest.approx((100e-6, 200e-6))
    assert (rounds.pace.value, len(rounds.control), timed.old_programs == timed.new_programs) == ("slower", 20, False)


@pytest.mark.skipif(Path("/opt/rocm").exists(), reason="the real HIP would be found")
def test_bless_names_what_rocm_lacks_before_it_runs_anything(project, monkeypatch, capsys):
    write_suites(project, "@suite\ndef scale():\n    return Case('case', args(), op(), twice)")
    monkeypatch.setenv("ROCM_PATH", str(project.root))
    monkeypatch.delenv("LD_LIBRARY_PATH")
    monkeypatch.setattr(running, "choose_device", lambda *_: MI300X)
    monkeypatch.setattr(running, "run_entries", lambda *_: pytest.fail("the emulator's stage was reached"))
    assert cli.main(["bless", "--project", str(project.root)]) == 2
    error = capsys.readouterr().err
    assert "libamdhip64.so.7" in error and "llvm/bin/ld.lld" in error
