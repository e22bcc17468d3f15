"""What the sanitizers cost beside a plain run, how that grows with the case, and what a sampled case takes.

python -m benchmarks.sanitizers
"""

import time

import torch

from benchmarks.emulator import ARCH, Workload, fresh_process, gdn, gemm, measure, peak_mib
from irguard.devices.emulator import Emulator
from irguard.devices.unplugged import record
from irguard.model import target_for

USUAL_SIZES: dict[str, tuple[Workload, int]] = {
    "GDN decode, batch": (gdn, 4),
    "GEMM with N = K = 1024, M": (gemm, 1024),
}
PRODUCTION = (360_448, 6144, 1280)


def _sampled() -> tuple[float, float]:
    from kernels.gemm_a16w16.host import gemm_a16w16
    from kernels.gemm_a16w16.spec import Tile

    m, n, k = PRODUCTION
    tensors: list[torch.Tensor] = []

    def launch() -> None:
        tensors.extend(torch.empty(shape, dtype=torch.bfloat16, device="cuda") for shape in ((m, k), (n, k), (m, n)))
        a, b, out = tensors
        gemm_a16w16(a, b, out, tile=Tile(128, 128, 64, 2, 2))

    tape = record(ARCH, launch)
    start = time.process_time()
    if findings := Emulator(target_for(ARCH), sampled=True).replay(tape):
        raise RuntimeError(f"the sampled case is not clean: {findings}")
    return time.process_time() - start, peak_mib()


def main() -> None:
    for name, (workload, usual) in USUAL_SIZES.items():
        costs = []
        for size in (usual, 10 * usual):
            plain, checked = (measure(workload, size, sanitize=sanitize) for sanitize in (False, True))
            costs.append(checked)
            print(
                f"{name} {size}: {plain.seconds:.2f} s plain, {checked.seconds:.2f} s with all sanitizers"
                f" ({checked.seconds / plain.seconds:.1f}x), which added {checked.added_mib:.0f} MiB with its tensors"
            )
        small, large = costs
        time_ratio, memory_ratio = large.seconds / small.seconds, large.added_mib / max(small.added_mib, 1)
        print(f"  ten times the size: {time_ratio:.1f}x the time, {memory_ratio:.1f}x the memory")
    with fresh_process() as process:
        seconds, peak = process.submit(_sampled).result()
    print(f"sampled GEMM, {' x '.join(map(str, PRODUCTION))}: {seconds:.2f} s, {peak:.0f} MiB for the whole process")


if __name__ == "__main__":
    main()
