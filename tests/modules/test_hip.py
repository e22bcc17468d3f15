"""HIP C++ through the real clang: `hip_module`, and code that drives HIP itself."""

import re
import shutil
from pathlib import Path

import pytest

from tests.modules.support import Folder, needs_clang, with_clang
from tests.support import Project

pytestmark = needs_clang
HERE = Path(__file__).parent


def test_hip_module(tmp_path):
    report = Folder(tmp_path).python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / "in_emulate.py", env=with_clang()
    )
    assert report.code == 0, report.out


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("driving"))
    shutil.copy(HERE / "host.hip", folder.root)
    folder.write("test_it.py", (HERE / "driving_hip.txt").read_text())
    return folder.emulate("-v")


PASS = ("copies_symbols_streams_and_events", "the_card", "streams[blocking-null]", "memory[right]", "hiprtc")
PASS += ("a_code_object_from_hipcc", "a_real_runtime_in_the_process_is_not_used")
FAIL = {
    "streams[free-null]": r"race\n +host.hip:7",
    "streams[both-blocking]": r"race\n +host.hip:7",
    "memory[short]": r"out-of-bounds\n +host.hip:7 .* `x` \(128 bytes\)",
    "memory[unwritten]": r"uninitialized\n +host.hip:7",
    "memory[freed]": "memory that belongs to no tensor",
    "memory[long-copy]": r"out-of-bounds\n +test_it.py:\d+ +a copy to an allocation of 256 bytes",
    "another_architecture": "compiled for gfx950, and the card is gfx942",
    "a_source_that_does_not_compile": "wrong.hip:1:.*undeclared identifier 'missing'",
}
UNCHECKED = {
    "a_call_that_is_lacking": "hipGraphCreate",
    "an_assertion_that_fails_for_a_call_that_is_lacking": "hipGraphCreate",
    "a_prebuilt_code_object": "a prebuilt code object",
    "an_extension_that_takes_tensors[0]": "at::Tensor",
    "an_extension_that_takes_tensors[1]": "at::Tensor",
    "a_host_file_that_takes_tensors": "at::Tensor",
    "torchs_builder": "at::Tensor",
    "a_program_of_its_own": "a program that runs outside Python",
}


def outcome(report, name):
    return re.findall(rf"(?m)^test_it.py::test_{re.escape(name)} ([A-Z]+)", report.out)


def test_the_process_ends_in_order(driven):
    assert driven.code == 1 and f"{len(FAIL)} failed, {len(PASS)} passed, {len(UNCHECKED)} skipped" in driven.out, (
        driven
    )


@pytest.mark.parametrize("name", PASS)
def test_right_code_passes(driven, name):
    assert outcome(driven, name) == ["PASSED"], driven.out


@pytest.mark.parametrize("name", FAIL)
def test_wrong_code_fails_even_if_it_catches_the_error(driven, name):
    (section,) = re.findall(rf"(?ms)^_+ test_{re.escape(name)} _+\n(.*?)^(?:___|===)", driven.out)
    assert outcome(driven, name) == ["FAILED"] and re.search(FAIL[name], section), section


@pytest.mark.parametrize("name", UNCHECKED)
def test_what_has_no_stand_in_is_named_and_unchecked(driven, name):
    assert outcome(driven, name) == ["SKIPPED"], driven.out
    assert re.search(f"needs HIP: .*{UNCHECKED[name]}", driven.out), driven.out


SUITE = """
import torch

import irguard

module = irguard.hip_module("scale.hip", flags=["-Iinclude"])


@irguard.suite(archs=["gfx942"], budget={"spills": 0})
def scale():
    def reference(x, out):
        out[:] = 2 * x

    args = {"x": irguard.Input((100,), torch.float32), "out": irguard.Output((100,), torch.float32)}
    yield irguard.Case("c", args, lambda x, out: module["scale"](x, out, len(x), grid=2, block=64), reference)
"""
SCALE = """\
#include <hip/hip_runtime.h>
#include "factor.h"

__global__ void scale(const float* x, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = kFactor * x[i];
}
"""


def test_a_suite_is_cached_until_a_header_changes(tmp_path):
    project = Project(tmp_path, flavors={"clang22": '{ clang = "clang-22", packages = "triton==3.9.0" }'})
    project.write("suites.py", SUITE)
    project.write("src/.keep", "")
    project.write("scale.hip", SCALE)
    project.write("include/factor.h", "constexpr float kFactor = 2;\n")
    assert (report := project.irguard("bless", "--write")).code == 0, report
    (golden,) = project.goldens().values()
    assert re.search(rb"HIP: {release: 7\.1\.\d+, llvm: 22\.", golden) and b"x: 8 GiB" in golden, golden
    project.git("init", "-q"), project.git("add", "."), project.git("commit", "-qm", "first")
    assert project.irguard("check").code == 0
    assert ((again := project.irguard("check")).code, again.err) == (0, "")
    project.edit("include/factor.h", "2", "3")
    assert set(project.irguard("check", "--json").statuses.values()) == {"drift"}
    diff = project.irguard("diff").out
    assert "results differ" in diff and "scale.hip:6" in diff, diff
    project.edit("include/factor.h", "3", "2")
    assert project.irguard("check").code == 0
    project.write("factor.h", "constexpr float kFactor = 4;\n")  # it hides the other
    assert project.irguard("check").code == 1
    assert re.search(r"ok +HIP C\+\+ of flavor clang22: clang 22\S+ at .*Triton's", project.irguard("doctor").out)
    project.configure(flavors={"clang22": '{ clang = "clang-22" }'})
    doctor = project.irguard("doctor", env={"ROCM_PATH": "", "ROCM_HOME": ""})
    assert doctor.code == 1 and "pip install triton" in doctor.out, doctor
