"""Wraps a few lines of IR as a kernel, with the line number of each as its debug location."""

import re

_PROLOGUE = """\
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %bid = call i32 @llvm.amdgcn.workgroup.id.x()
  %wave = lshr i32 %tid, 6
  %lane = and i32 %tid, 63
"""
_SHORTHANDS = {
    r"\bgptr\b": "ptr addrspace(1)",
    r"\blptr\b": "ptr addrspace(3)",
    r"\brsrc (?=%)": "ptr addrspace(8) ",
    r"\bbarrier$": "call void @llvm.amdgcn.s.barrier()",
    r"\blgkmcnt (\d)$": lambda match: f"call void @llvm.amdgcn.s.waitcnt(i32 {0xC07F + (int(match[1]) << 8)})",
    # Makes a value matter, as an offset that an empty descriptor clips.
    r"^use (%\w+)$": r"call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> zeroinitializer, i32 \1, i32 0, i32 0)",
    r"\bvmcnt (\d)$": lambda match: f"call void @llvm.amdgcn.s.waitcnt(i32 {0xF70 + int(match[1])})",
    r"\bat (\w+) (%[\w.]+), (\S+)$": r"getelementptr \1, ptr addrspace(1) \2, i32 \3",
    r"\bat (\w+) (@[\w.]+), (\S+)$": r"getelementptr \1, ptr addrspace(3) \2, i32 \3",
    r"\bdescriptor (%\w+), (\S+)$": (
        r"call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) \1, i16 0, i64 \2, i32 159744)"
    ),
}


def kernel(parameters, body, extra=""):
    """`@k`, which starts in the block `entry` with %tid, %bid, %wave and %lane, and has `@lds`, of 256 words."""
    lines = [_expand(line.strip()) for line in [*body.strip().splitlines(), "ret void"]]
    text = "".join(f"{line}\n" if line.endswith(":") else f"  {line}, !dbg !{10 + n}\n" for n, line in enumerate(lines))
    nodes = "".join(f"!{10 + n} = !DILocation(line: {n + 1}, scope: !1)\n" for n in range(len(lines)))
    return (
        f"@lds = external addrspace(3) global [256 x i32], align 16\n{extra}\n"
        f"define amdgpu_kernel void @k({_expand(parameters)}) {{\nentry:\n{_PROLOGUE}{text}}}\n"
        f'!0 = !DIFile(filename: "k.py", directory: "")\n!1 = distinct !DISubprogram(name: "k", file: !0)\n{nodes}'
    )


def _expand(line):
    for pattern, replacement in _SHORTHANDS.items():
        line = re.sub(pattern, replacement, line)
    return line


def kinds(findings):
    return sorted({finding.kind.value for finding in findings})
