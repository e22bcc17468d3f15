"""Small IR and programs for the tests that need no FlyDSL."""

from irguard.drift.changes import Change
from irguard.model import Program


def kernel(body, parameters="ptr %0"):
    return f"define amdgpu_kernel void @k({parameters}) {{\n{body}\n  ret void\n}}\n"


def unrolled(steps, scaled=()):
    """A sum over loads, numbered as LLVM would. At the steps in `scaled` the sum is doubled first."""
    lines = []

    def emit(text):
        lines.append(f"  %{len(lines) + 2} = {text}")
        return f"%{len(lines) + 1}"

    address, total = "%0", emit("load <4 x float>, ptr %0, align 16")
    for step in range(steps):
        address = emit(f"getelementptr i8, ptr {address}, i32 16")
        value = emit(f"load <4 x float>, ptr {address}, align 16")
        if step in scaled:
            total = emit(f"fmul <4 x float> {total}, splat (float 2.000000e+00)")
        total = emit(f"fadd <4 x float> {total}, {value}")
    return kernel("\n".join([*lines, f"  store <4 x float> {total}, ptr %0, align 16"]))


def program(ir):
    return Program("flydsl", "launch", "gfx942", ir, "", "{}", ir)


def sections(old, new, fold=True):
    return Change([program(old)], [program(new)]).sections(lambda program, function: (), fold)


def shown(old, new, fold=True):
    hunks = [hunk for section in sections(old, new, fold) for hunk in section.hunks]
    return [sign + line.text for hunk in hunks for sign, line in hunk.unified()]
