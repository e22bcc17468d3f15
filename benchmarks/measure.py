"""Times one workload on the emulator, in a process of its own."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

ARCH = "gfx950"
ROOT = Path(__file__).parent.parent
_WARM_UP_SIZES = {"square_gemm": 128, "skinny_gemm": 256, "flash_attention": 128, "copy": 4}
_EMULATE = ("-m", "irguard", "emulate", "--arch", ARCH, "--budget", "1000")


@dataclass(frozen=True)
class Cost:
    seconds: float
    added_mib: float
    """What the launch added to the peak of the process, which already held its tensors."""
    estimated_seconds: float = 0.0


def on_one_core(workload: str, size: int, *, sanitize: bool = True, native: bool = True) -> Cost:
    """The emulator's CPU time, with decoding the IR but not compiling it."""
    return _start([], ["_in_block", workload, size, sanitize, native], cores=1)


def on_cores(workload: str, size: int, cores: int) -> Cost:
    """The time on the clock for the whole call, under `irguard emulate`."""
    return _start(_EMULATE, ["_on_card", workload, size], cores)


def against_the_budget(workload: str, size: int) -> Cost:
    """The emulator's CPU time under `irguard emulate`, and what it charged to the budget."""
    return _start(_EMULATE, ["_charged", workload, size], cores=1)


def in_numpy(work: str, size: int) -> Cost:
    return _start([], ["_numpy", work, size], cores=1)


def _start(command: Sequence[str], call: Sequence[object], cores: int) -> Cost:
    # Variables such as OPENBLAS_CORETYPE can slow NumPy, which is a baseline here.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    done = subprocess.run(
        [sys.executable, *command, "-m", "benchmarks.measure", json.dumps(call)],
        cwd=ROOT,
        env=inherited | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)},
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:]),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{call} failed:\n{done.stderr}")
    return Cost(*json.loads(done.stdout))


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _best_of(count: int, workload: str, size: int, clock: Callable[[], float]) -> Cost:
    """`workload` names a function of workloads.py. Each launch has new tensors, and its result is checked."""
    from benchmarks import workloads
    from irguard.kernel import decoded

    make, costs = getattr(workloads, workload), []
    make(_WARM_UP_SIZES.get(workload, 1)).launch()
    for _ in range(count):
        work = make(size)
        decoded.load_kernel.cache_clear()
        decoded.load_module.cache_clear()
        before, start = peak_mib(), clock()
        work.launch()
        costs.append(Cost(clock() - start, peak_mib() - before))
        if not work.is_right():
            raise RuntimeError(f"{workload} gave a wrong result")
    return Cost(min(cost.seconds for cost in costs), costs[0].added_mib)


def _in_block(workload: str, size: int, sanitize: bool, native: bool) -> Cost:
    import irguard
    from irguard.emulator import Machine

    run, spent = Machine.run, []

    def timed(*args: Any, **options: Any) -> object:
        start = time.process_time()
        findings = run(*args, **options)
        spent.append(time.process_time() - start)
        return findings

    # IRGUARD_NATIVE=0 would slow the interpreter's own matrix products too, and so flatter the native engine.
    attempt = Machine.attempt if native else lambda *_: None
    with irguard.emulate(ARCH, sanitize=sanitize), patch.multiple(Machine, run=timed, attempt=attempt):
        return _best_of(2, workload, size, lambda: sum(spent))


def _on_card(workload: str, size: int) -> Cost:
    import torch

    torch.set_default_device("cuda")
    return _best_of(1, workload, size, time.perf_counter)


def _charged(workload: str, size: int) -> Cost:
    from irguard.emulator import budgeted

    run, costs = budgeted.run_within, []

    def timed(*args: Any) -> object:
        start = time.process_time()
        bill = run(*args)
        costs.append(Cost(time.process_time() - start, 0, bill.seconds))
        return bill

    with patch.object(budgeted, "run_within", timed):
        _on_card(workload, size)
    return costs[-1]


def _numpy(work: str, size: int) -> Cost:
    import numpy as np

    (a, b), times = np.ones((2, size, size) if work == "matmul" else (2, size), np.float32), []
    run: Callable[..., object] = np.matmul if work == "matmul" else np.copyto
    for _ in range(3):
        start = time.process_time()
        run(a, b)
        times.append(time.process_time() - start)
    return Cost(min(times), 0)


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    print(json.dumps(astuple(globals()[name](*arguments))))
