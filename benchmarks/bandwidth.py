"""On a GPU, with no irguard in the way: the bandwidth of add_rmsnorm's tuned rows beside that of torch's copy."""

import functools
import statistics
from collections.abc import Callable

import torch

from kernels.add_rmsnorm import add_rmsnorm

ELEMENTS = 2**27
REPEATS = 10
ROUNDS = 20


def graph_of(call: Callable[[], object]) -> torch.cuda.CUDAGraph:
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(REPEATS):
            call()
    return graph


def seconds(graph: torch.cuda.CUDAGraph) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    graph.replay()
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000 / REPEATS


def main() -> None:
    print(torch.cuda.get_device_name())
    for dtype in (torch.bfloat16, torch.float16):
        # The kernel reads two matrices and writes two, and so does a copy of twice the size.
        source, target = (torch.randn(2 * ELEMENTS, device="cuda").to(dtype) for _ in range(2))
        terabytes = 4 * ELEMENTS * dtype.itemsize / 1e12
        # In a graph `copy_` may go to a copy engine, which is slower than a kernel, so the better of the two counts.
        copies = [
            graph_of(functools.partial(target.copy_, source)),
            graph_of(functools.partial(torch.neg, source, out=target)),
        ]
        for width in (1024, 4096, 8192, 16384):
            x, residual, out = (torch.randn(ELEMENTS // width, width, device="cuda").to(dtype) for _ in range(3))
            norm = graph_of(functools.partial(add_rmsnorm, x, residual, x[0].clone(), out))
            rounds = [(min(map(seconds, copies)), seconds(norm)) for _ in range(ROUNDS)]
            copied, normed = (terabytes / statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"{dtype} {width:6}: {normed:.2f} TB/s, {normed / copied:.1%} of the copy's {copied:.2f}")


if __name__ == "__main__":
    main()
