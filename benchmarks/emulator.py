"""The emulator's speed with all sanitizers on, each as a ratio within this run. Name some rows to run only those.

python -m benchmarks.emulator [gemm] [copy] [engines] [cores] [chain] [estimate]
"""

import sys

from benchmarks.measure import against_the_budget, in_numpy, on_cores, on_one_core

SIZES = {"skinny_gemm": 4096, "flash_attention": 1024, "gdn": 40, "one_wave_loop": 100_000}


def gemm() -> None:
    ours, theirs = on_one_core("square_gemm", 1536).seconds, in_numpy("matmul", 1536).seconds
    print(f"1,536^3 bf16 GEMM: {ours:.2f} s, {ours / theirs:.1f} times the {theirs:.3f} s of NumPy's f32 matmul")


def copy() -> None:
    ours, theirs = on_one_core("copy", 10**7).seconds, in_numpy("copy", 10**7).seconds
    print(f"a copy of ten million f32: {ours:.3f} s, {ours / theirs:.1f} times the {theirs:.4f} s of NumPy's")


def engines() -> None:
    for workload, size in SIZES.items():
        fast, slow = (on_one_core(workload, size, native=native).seconds for native in (True, False))
        print(f"{workload} {size:,}: {fast:.3f} s, {slow / fast:.1f} times as fast as the interpreter's {slow:.2f} s")


def cores() -> None:
    one, two = (on_cores("square_gemm", 4096, count).seconds for count in (1, 2))
    print(f"4,096^3 bf16 GEMM: {two:.2f} s on two cores, {one / two:.2f} times as fast as the {one:.2f} s on one")


def chain() -> None:
    short, long = (on_one_core("spinning_chain", groups).seconds for groups in (256, 2560))
    print(f"a chain of 2,560 spinning workgroups: {long:.2f} s, {long / short:.1f} times the {short:.2f} s of 256")


def estimate() -> None:
    for workload, size in ({"square_gemm": 1536, "update_in_place": 10**7} | SIZES).items():
        cost = against_the_budget(workload, size)
        ratio = cost.estimated_seconds / cost.seconds
        print(f"{workload} {size:,}: charged {ratio:.2f} times the {cost.seconds:.2f} s that it took")


if __name__ == "__main__":
    rows = {row.__name__: row for row in (gemm, copy, engines, cores, chain, estimate)}
    for name in sys.argv[1:] or rows:
        rows[name]()
