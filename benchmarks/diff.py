"""Times the aligned IR diff, from two texts to the rendered lines, on generated GEMM-like IR.

python benchmarks/diff.py
"""

import difflib
import random
import time
from collections.abc import Collection

from irguard.drift.changes import Change
from irguard.model import Program
from irguard.render.drift import terminal

_ACCUMULATORS = 16
_LINES_PER_STEP = 7


def kernel(steps: int, seed: int = 0, scaled: Collection[int] = (), flags: str = "contract") -> str:
    """An unrolled main loop. At each step in `scaled`, one more instruction doubles an accumulator."""
    lines: list[str] = []

    def emit(text: str) -> str:
        lines.append(f"  %{len(lines) + 3} = {text}")
        return f"%{len(lines) + 2}"

    rng = random.Random(seed)
    lane = emit("call range(i32 0, 256) i32 @llvm.amdgcn.workitem.id.x()")
    sums = ["zeroinitializer"] * _ACCUMULATORS
    for step in range(steps):
        offset = emit(f"add i32 {lane}, {64 * rng.randrange(32)}")
        a = emit(f"call <8 x half> @llvm.amdgcn.raw.ptr.buffer.load.v8f16(ptr addrspace(8) %0, i32 {offset}, i32 0)")
        address = emit(f"getelementptr half, ptr addrspace(3) %1, i32 {offset}")
        b = emit(f"load <8 x half>, ptr addrspace(3) {address}, align 16")
        b = emit(f"shufflevector <8 x half> {b}, <8 x half> {a}, <8 x i32> <{', '.join(['i32 1', 'i32 9'] * 4)}>")
        b = emit(f"fmul {flags} <8 x half> {b}, splat (half 0xH3800)")
        total = sums[step % _ACCUMULATORS]
        if step in scaled:
            total = emit(f"fmul <4 x float> {total}, splat (float 2.000000e+00)")
        operands = f"<8 x half> {a}, <8 x half> {b}, <4 x float> {total}, i32 0, i32 0, i32 0"
        sums[step % _ACCUMULATORS] = emit(f"call <4 x float> @llvm.amdgcn.mfma.f32.16x16x32.f16({operands})")
    lines += [f"  store <4 x float> {total}, ptr addrspace(3) %1, align 16" for total in sums]
    body = "\n".join(lines)
    return f"define amdgpu_kernel void @gemm(ptr addrspace(8) %0, ptr addrspace(3) %1) {{\n{body}\n  ret void\n}}\n"


def measure(name: str, old: list[str], new: list[str]) -> None:
    sides = [[Program("flydsl", "launch", "gfx950", ir, "", "{}", ir) for ir in side] for side in (old, new)]
    start = time.process_time()
    (section,) = Change(*sides).sections(lambda program, function: (), fold=True)
    lines = list(terminal.section_lines(section, terminal.LIMITS))
    seconds = time.process_time() - start
    shown = sum(line.plain[0] in "+-" for line in lines)
    size = f"{sum(ir.count(chr(10)) for ir in old):,} | {sum(map(len, old)) / 1e6:.1f}"
    print(f"| {name} | {size} | +{section.added:,} -{section.removed:,} | {shown} | {seconds:.2f} |")


def main() -> None:
    print("| change | lines | MB | lines changed | changed lines shown | CPU seconds |")
    print("| --- | --: | --: | --: | --: | --: |")
    for steps in (10_000 // _LINES_PER_STEP, 24_500):
        old, scattered = [kernel(steps)], set(random.Random(1).sample(range(steps), steps // 20))
        measure("one instruction added", old, [kernel(steps, scaled={steps // 2})])
        measure("one added to 5% of the steps", old, [kernel(steps, scaled=scattered)])
        measure("a fast-math flag dropped", old, [kernel(steps, flags="nnan")])
        measure("every offset changed", old, [kernel(steps, seed=1)])
        measure("a third longer, offsets and flags changed", old, [kernel(steps * 4 // 3, seed=1, flags="nnan")])
    old = [kernel(245, seed) for seed in range(100)]
    measure("one added to each of 100 kernels", old, [kernel(245, seed, scaled={99}) for seed in range(100)])
    raw = difflib.unified_diff(kernel(245).splitlines(), kernel(245, scaled={99}).splitlines(), n=0)
    print(f"\nA plain diff of one of those 100 has {sum(line[:2] in ('+ ', '- ') for line in raw):,} changed lines.")


if __name__ == "__main__":
    main()
