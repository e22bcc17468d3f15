"""Times the emulator, with every sanitizer on, beside Triton's interpreter and triton-viz's sanitizer.

python -m benchmarks.triton_interpreter

It needs Triton, and takes triton-viz too if that is installed. Times are CPU seconds for a first launch, which for
the emulator includes parsing and decoding the IR. Triton's compile is timed apart, from an empty cache.
"""

import importlib
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

import torch

import irguard

if TYPE_CHECKING:
    from benchmarks.triton_kernels import Problem

ARCH = "gfx950"
T = TypeVar("T")


def _problems() -> dict[str, "Problem"]:
    from benchmarks.triton_kernels import PROBLEMS  # after TRITON_INTERPRET is set

    torch.manual_seed(0)
    return {make.__name__: make() for make in PROBLEMS}


def _seconds(work: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    start = time.process_time()
    work(*args, **kwargs)
    return time.process_time() - start


def _launch(problem: "Problem", kernel: Any, *, computes: bool = True) -> float:
    seconds = _seconds(kernel[problem.grid], *problem.args)
    if computes:
        torch.testing.assert_close(problem.args[0].float(), problem.expected.float(), rtol=2e-3, atol=2e-3)
    return seconds


def emulated() -> dict[str, tuple[float, float]]:
    """The times of the launch and of the compile."""
    times = {}
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        for name, problem in _problems().items():
            with irguard.emulate(ARCH):
                compiling = _seconds(problem.kernel.warmup, *problem.args, grid=problem.grid)
                times[name] = _launch(problem, problem.kernel), compiling
    return times


def interpreted() -> dict[str, float]:
    os.environ["TRITON_INTERPRET"] = "1"
    return {name: _launch(problem, problem.kernel) for name, problem in _problems().items()}


def under_triton_viz() -> dict[str, float | None]:
    """It checks bounds symbolically, and computes no results. None where it cannot take a kernel."""
    try:
        viz = importlib.import_module("triton_viz")
    except (ImportError, AttributeError) as error:  # it fits only some releases of Triton
        print(f"triton-viz is left out: {error}")
        return {}
    sanitizer = importlib.import_module("triton_viz.clients").Sanitizer
    times: dict[str, float | None] = {}
    for name, problem in _problems().items():
        try:
            times[name] = _launch(problem, viz.trace(sanitizer(abort_on_error=True))(problem.kernel), computes=False)
        except (Exception, SystemExit) as error:
            print(f"triton-viz fails on {name}: {error!r:.100}")
            times[name] = None
    return times


def _in_its_own_process(measure: Callable[[], T]) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure).result()


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    ours, theirs = _in_its_own_process(emulated), _in_its_own_process(interpreted)
    viz = _in_its_own_process(under_triton_viz)
    print("| kernel | emulator | compile | interpreter | times as fast | triton-viz |\n| --- |" + " --: |" * 5)
    for name, (launch, compiling) in ours.items():
        other = f"{viz[name]:.3f}" if viz.get(name) else "-"
        ratio = theirs[name] / launch
        print(f"| {name} | {launch:.3f} | {compiling:.2f} | {theirs[name]:.3f} | {ratio:.1f} | {other} |")
    ratios = [theirs[name] / launch for name, (launch, _) in ours.items()]
    print(f"median {statistics.median(ratios):.1f} times as fast as the interpreter, least {min(ratios):.1f}")


if __name__ == "__main__":
    main()
