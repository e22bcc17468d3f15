"""A small kernel in LLVM IR, and what the tests of HIP C++ need."""

import shutil

import pytest

from tests.support import Project
from tests.triton_gate.support import as_if_installed

SCALE = """\
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @scale(ptr addrspace(1) %x, ptr addrspace(1) %out, float %factor, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 64
  %start = add i32 %first, %lane
  br label %test
test:
  %i = phi i32 [ %start, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %end
body:
  %from = getelementptr inbounds float, ptr addrspace(1) %x, i32 %i
  %value = load float, ptr addrspace(1) %from, align 4
  %scaled = fmul float %value, %factor
  %to = getelementptr inbounds float, ptr addrspace(1) %out, i32 %i
  store float %scaled, ptr addrspace(1) %to, align 4
  %next = add i32 %i, 128
  br label %test
end:
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()
"""
needs_clang = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")]


def line_of(text, part):
    (number,) = [number for number, line in enumerate(text.splitlines(), 1) if part in line]
    return number


def with_clang():
    """The variables under which irguard finds clang-22, and HIP's headers in Triton's wheel."""
    return {**as_if_installed(), "IRGUARD_CLANG": "clang-22", "ROCM_PATH": "", "ROCM_HOME": ""}


class Folder(Project):
    """It has no settings."""

    def __init__(self, root):
        self.root = root

    def emulate(self, *args, arch="gfx942", **variables):
        options = ("-p", "no:cacheprovider", "--tb=short", "-rA", f"--irguard-emulate={arch}")
        return self.python("-m", "pytest", *options, *args, env={**with_clang(), **variables})
