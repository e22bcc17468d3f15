"""What can be shown of the cuda device with no GPU."""

import shutil
import subprocess

import pytest

from irguard import settings
from irguard.devices.cuda.ptx import PtxKernel, dispatcher
from irguard.findings import Unsupported
from irguard.goldens.lowered import Lowered
from irguard.jobs.lower import programs_key
from irguard.model import Progress, target_for
from irguard.project import matrix
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.project.workers import on_entry
from tests.silicon.jobs import BuildPtx
from tests.silicon.support import REFUSALS, marked_line, project_of
from tests.support import REPOSITORY


def build_all(root, *, flavor="*", lines=False, chip="sm_90"):
    """Each entry's kernels. Without lines, the IR is what `irguard check` leaves in the cache."""
    with Project(settings.load(root), Progress()) as project:
        selected = matrix.build(project, Selection(flavor=(flavor,)))
        entries = selected.entries
        lowered = lower(project, entries, lines=lines, return_programs=lines)
        assert {name: found for name, found in lowered.items() if not isinstance(found, Lowered)} == {}
        jobs, inputs = {}, {}
        for entry in entries:
            found = lowered[entry.id]
            key = programs_key(selected.toolchains[entry.id.flavor], found.fingerprint, found.further)
            programs = found.programs or (project.workers.store.get(key) or [()])[0]
            if not programs:  # the cache kept the result, but has since dropped the IR
                programs = lower(project, [entry], return_programs=True)[entry.id].programs
            # Many entries share their IR, and PTX depends on no more of an architecture than its wave size.
            inputs[entry.id] = (entry.id.flavor, found.fingerprint.device_ir, target_for(entry.id.arch).wave_size)
            jobs[inputs[entry.id]] = on_entry(entry, BuildPtx(programs, chip))
        built = dict(zip(jobs, project.workers.map(list(jobs.values()), "building PTX"), strict=True))
        return {entry: built[key] for entry, key in inputs.items()}


def assert_all_built(built):
    for entry, kernels in built.items():
        assert isinstance(kernels, list) and kernels, (entry, kernels)
        for kernel in kernels:
            assert isinstance(kernel, PtxKernel), (entry, str(kernel))
            assert ".entry irguard_kernel(" in kernel.ptx
            assert ".extern .func" not in kernel.ptx, f"{entry} calls a function that nothing defines"


def test_every_shipped_entry_builds(flavor):
    built = build_all(REPOSITORY, flavor=flavor)
    assert {entry.suite for entry in built} >= {"gdn_decode", "gemm_a16w16", "scale_swizzle", "rank_step"}
    assert_all_built(built)


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["sm_90", "sm_80"])
def test_nvidias_assembler_takes_every_instruction(tmp_path, chip):
    if shutil.which("ptxas") is None:
        pytest.skip("there is no ptxas")
    built = build_all(project_of(tmp_path, "instructions").root, chip=chip)
    assert_all_built(built)
    for ptx in [dispatcher("flydsl", chip), *(kernel.ptx for kernels in built.values() for kernel in kernels)]:
        (tmp_path / "kernel.ptx").write_text(ptx)
        done = subprocess.run(["ptxas", f"-arch={chip}", "kernel.ptx"], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    built = build_all(project_of(tmp_path_factory.mktemp("refusals"), "refusals").root, lines=True)
    return {entry.config: kernel for entry, (kernel,) in built.items()}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("unknown_intrinsic", "llvm.amdgcn.ds.permute"),
        ("swizzle_mode", "only the bit-mask mode"),
        ("inline_asm", "s_nop 0"),
        ("library_math", "sin"),
        ("absolute_lds", "does not start at address 0"),
    ],
)
def test_a_refusal_names_the_cause_and_the_line(refused, config, words):
    assert isinstance(refused[config], Unsupported)
    finding = refused[config].finding
    assert words in finding.message
    assert (finding.file, finding.line) == (str(REFUSALS), marked_line(config))


@pytest.mark.parametrize("config", ["divergent_barrier", "divergent_mfma"])
def test_what_needs_a_whole_wave_is_checked_as_it_runs(refused, config):
    (refusal,) = refused[config].refusals
    assert refusal.finding.line == marked_line(config)
    assert "[irguard_refusal]" in refused[config].ptx or ", irguard_refusal;" in refused[config].ptx
