"""Builds a kernel as LLVM IR text, for the LLVM that BUILDER_LLVM names.

The kernel takes one step of a decaying sum for each row: `state = decay * state + x`, and `out = sum(state)`.
"""

import itertools
import os

WAVE_SIZE = 64
KERNEL = "decay_step"


class Builder:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers = itertools.count()

    def value(self, text: str) -> str:
        self.lines.append(f"  {(name := f'%t{next(self._numbers)}')} = {text}")
        return name

    def element(self, pointer: str, index: str) -> str:
        return self.value(f"getelementptr inbounds float, ptr addrspace(1) {pointer}, i64 {index}")

    def load(self, address: str) -> str:
        return self.value(f"load float, ptr addrspace(1) {address}, align 4")

    def store(self, value: str, address: str) -> None:
        self.lines.append(f"  store float {value}, ptr addrspace(1) {address}, align 4")

    def wave_sum(self, value: str, lane: str) -> str:
        for distance in (32, 16, 8, 4, 2, 1):
            partner = self.value(f"shl i32 {self.value(f'xor i32 {lane}, {distance}')}, 2")
            bits = self.value(f"bitcast float {value} to i32")
            fetched = self.value(f"call i32 @llvm.amdgcn.ds.bpermute(i32 {partner}, i32 {bits})")
            value = self.value(f"fadd float {value}, {self.value(f'bitcast i32 {fetched} to float')}")
        return value


def build(width: int) -> str:
    """One wave for each row, unrolled for its width."""
    assert width > 0 and width % WAVE_SIZE == 0
    b = Builder()
    lane = b.value("call i32 @llvm.amdgcn.workitem.id.x()")
    row = b.value(f"zext i32 {b.value('call i32 @llvm.amdgcn.workgroup.id.x()')} to i64")
    first = b.value(f"add i64 {b.value(f'mul i64 {row}, {width}')}, {b.value(f'zext i32 {lane} to i64')}")
    total = "0.0"
    for start in range(0, width, WAVE_SIZE):
        index = b.value(f"add i64 {first}, {start}")
        state = b.element("%state", index)
        decayed = b.value(f"fmul float {b.load(state)}, %decay")
        new = b.value(f"fadd float {decayed}, {b.load(b.element('%x', index))}")
        b.store(new, state)
        total = b.value(f"fadd float {total}, {new}")
    total = b.wave_sum(total, lane)
    b.lines += [f"  br i1 {b.value(f'icmp eq i32 {lane}, 0')}, label %write, label %end", "write:"]
    b.store(total, b.element("%out", row))
    return _module("\n".join(b.lines))


def _module(body: str) -> str:
    # LLVM 21 gave this attribute a new name.
    private = {"llvm20": "nocapture", "llvm22": "captures(none)"}[os.environ.get("BUILDER_LLVM", "llvm22")]
    pointers = ", ".join(f"ptr addrspace(1) noalias {private} %{name}" for name in ("x", "state", "out"))
    return f"""target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @{KERNEL}({pointers}, float %decay) "amdgpu-flat-work-group-size"="64,64" {{
entry:
{body}
  br label %end
end:
  ret void
}}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)
"""
