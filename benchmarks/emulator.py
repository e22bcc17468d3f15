"""Times the emulator on the shipped kernels, in CPU seconds on one core. Parsing and decoding the IR are included.

python -m benchmarks.emulator
"""

import multiprocessing
import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

import irguard
from irguard.emulator import kernel

ARCH = "gfx950"
Workload = Callable[[int], Callable[[], object]]
"""From a size to a call that launches it. Tensors are made by the first, so that they are not timed."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float
    """Of the whole process, with torch and FlyDSL."""
    added_mib: float
    """What the peak grew by, from after a tiny case had run."""


def gdn(batch: int) -> Callable[[], object]:
    from kernels.gdn_decode.dispatch import select_tile
    from kernels.gdn_decode.host import gdn_decode

    def normal(*shape: int) -> torch.Tensor:
        return torch.randn(shape, dtype=torch.bfloat16)

    pages = torch.arange(batch, dtype=torch.int32)
    q, k, v, out = (normal(batch, 1, heads, 128) for heads in (16, 16, 32, 32))
    gates = normal(batch, 1, 32), normal(batch, 1, 32), normal(32), torch.zeros(32)
    state = normal(batch, 32, 128, 128)
    return lambda: gdn_decode(q, k, v, *gates, pages, pages, state, out, tile=select_tile(4))


def gemm(m: int) -> Callable[[], object]:
    from kernels.gemm_a16w16.host import gemm_a16w16
    from kernels.gemm_a16w16.spec import Tile

    a, b, out = (torch.randn(rows, 1024, dtype=torch.bfloat16) for rows in (m, 1024, m))
    return lambda: gemm_a16w16(a, b, out, tile=Tile(128, 128, 64, 2, 2))


def _measure(workload: Workload, size: int, sanitize: bool) -> Cost:
    with irguard.emulate(ARCH, sanitize=sanitize):
        workload(1)()
        before = peak_mib()
        launch, times = workload(size), []
        for _ in range(3):
            kernel.load_kernel.cache_clear()
            kernel.load_module.cache_clear()
            start = time.process_time()
            launch()
            times.append(time.process_time() - start)
    return Cost(min(times), peak_mib(), peak_mib() - before)


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def fresh_process() -> ProcessPoolExecutor:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def measure(workload: Workload, size: int, *, sanitize: bool) -> Cost:
    """The best of three runs."""
    with fresh_process() as process:
        return process.submit(_measure, workload, size, sanitize).result()


def _matmul_seconds() -> float:
    a, times = np.ones((1024, 1024), np.float32), []
    for _ in range(3):
        start = time.process_time()
        a @ a.copy()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    for sanitize in (False, True):
        cost = measure(gdn, 4, sanitize=sanitize)
        print(f"GDN decode, batch 4, sanitizers {'on' if sanitize else 'off'}: {cost.seconds:.2f} s")
    cost, gigaflop = measure(gemm, 1024, sanitize=False), 2 * 1024**3 / 1e9
    with fresh_process() as process:
        native = process.submit(_matmul_seconds).result()
    print(
        f"1024^3 bf16 MFMA GEMM: {cost.seconds:.2f} s, {gigaflop / cost.seconds:.1f} GFLOP/s, {cost.peak_mib:.0f} MiB"
    )
    print(f"NumPy's f32 matmul: {gigaflop / native:.0f} GFLOP/s, {cost.seconds / native:.0f} times as fast")


if __name__ == "__main__":
    main()
