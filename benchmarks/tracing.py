"""What compiling a FlyDSL kernel to LLVM IR costs under irguard's hooks, against plain FlyDSL, in CPU seconds.

python -m benchmarks.tracing

`run` gives every operation its whole call stack, and `check` leaves locations out. The hooks last for a process, so
each way has forks of its own, in turn. A time is the least of them all.
"""

import importlib
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import flydsl.expr as fx
import torch
from flydsl.compiler import jit_function

from irguard.frontends import session
from irguard.isolation.folders import Folders
from irguard.jobs.stages import EnterProject, LoadCompilers
from irguard.store import DiskStore
from irguard.subjects import SubjectSource

ARCH = "gfx950"
ROUNDS = 5
REPEATS = 3
WAYS = ("plain FlyDSL", "run", "check")


class Cost(NamedTuple):
    tracing: float
    whole: float
    """With the lowering, and with all that irguard reads out of the result."""


def _gdn() -> None:
    from kernels.common.host import null_pointer
    from kernels.gdn_decode.kernel import build
    from kernels.gdn_decode.spec import Spec, Tile

    half = torch.bfloat16
    pointers = map(null_pointer, [*[half] * 6, torch.float32, torch.int32, torch.int32, half, half])
    build.__wrapped__(Spec(ARCH, Tile(2, 8, 2)))(*pointers, 1, 16, 32, fx.Stream(None))


def _gemm() -> None:
    from kernels.common.host import null_pointer
    from kernels.gemm_a16w16.kernel import build
    from kernels.gemm_a16w16.spec import Spec, Tile

    half = torch.bfloat16
    pointers = map(null_pointer, [*[half] * 4, torch.int64])
    launcher = build.__wrapped__(Spec(ARCH, Tile(128, 128, 64, 2, 2), half, half, False, strided_out=False))
    launcher(*pointers, *[1024] * 5, 0, fx.Stream(None))


KERNELS: dict[str, Callable[[], None]] = {"GDN decode": _gdn, "GEMM": _gemm}


def _leave_plain() -> None:
    """FlyDSL as it is, short of the linker."""
    os.environ.update(COMPILE_ONLY="1", ARCH=ARCH, FLYDSL_GPU_ARCH=ARCH, FLYDSL_RUNTIME_ENABLE_CACHE="0")
    run_pipeline = jit_function._run_pipeline

    def to_llvm_ir(module: Any, fragments: list[str], **options: Any) -> None:
        run_pipeline(module, fragments[:-1], **options)
        jit_function._extract_llvm_ir(module)

    jit_function._run_pipeline = to_llvm_ir


def _become_a_worker(scratch: Path, lines: bool) -> None:
    Folders(DiskStore(scratch), scratch, scratch).run()
    LoadCompilers((), (), ()).run()
    EnterProject(SubjectSource(Path.cwd()), ARCH, lines, None).run()
    session.current().traces = None  # or each repeat would share the first one's lowering


def measure(way: str, kernel: str) -> list[Cost]:
    trace, traced = jit_function.JitFunction._trace, []

    def timed(*args: Any, **kwargs: Any) -> Any:
        start = time.process_time()
        result = trace(*args, **kwargs)
        traced.append(time.process_time() - start)
        return result

    jit_function.JitFunction._trace = timed
    costs = []
    with tempfile.TemporaryDirectory() as scratch:
        _leave_plain() if way == WAYS[0] else _become_a_worker(Path(scratch), lines=way == "run")
        for _ in range(REPEATS):
            start = time.process_time()
            KERNELS[kernel]()
            costs.append(Cost(traced.pop(), time.process_time() - start))
    return costs


def main() -> None:
    importlib.import_module("irguard.jobs.worker.stages")
    for kernel in KERNELS:
        costs: dict[str, list[Cost]] = {way: [] for way in WAYS}
        for way in WAYS * ROUNDS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
                costs[way] += fork.submit(measure, way, kernel).result()
        least = {way: Cost(*map(min, zip(*costs[way], strict=True))) for way in WAYS}
        for way, (tracing, whole) in least.items():
            plain = least[WAYS[0]]
            print(
                f"{kernel:11} {way:13} tracing {tracing:6.3f} s {tracing / plain.tracing:5.2f} x"
                f"    with lowering {whole:6.3f} s {whole / plain.whole:5.2f} x"
            )


if __name__ == "__main__":
    main()
