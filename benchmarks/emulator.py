"""The emulator's speed with all sanitizers on, each as a ratio within this run. Name some rows to run only those.

python -m benchmarks.emulator [gemm] [release] [cores] [chain] [estimate]
"""

import sys

from benchmarks.measure import against_the_budget, checked_out, numpy_matmul, on_cores, on_one_core

RELEASE = "3565b7f"
"""The first, which the later ones are compared with."""
SINCE_RELEASE = {"skinny_gemm": 4096, "flash_attention": 1024, "one_wave_loop": 100_000}


def gemm() -> None:
    ours, native = on_one_core("square_gemm", 1536).seconds, numpy_matmul(1536).seconds
    print(f"1,536^3 bf16 GEMM: {ours:.2f} s, {ours / native:.1f} times the {native:.3f} s of NumPy's f32 matmul")


def release() -> None:
    with checked_out(RELEASE) as package:
        for workload, size in SINCE_RELEASE.items():
            then, now = on_one_core(workload, size, package=package).seconds, on_one_core(workload, size).seconds
            print(f"{workload} {size:,}: {now:.2f} s, {then / now:.1f} times as fast as the {then:.2f} s of {RELEASE}")


def cores() -> None:
    one, two = (on_cores("square_gemm", 4096, count).seconds for count in (1, 2))
    print(f"4,096^3 bf16 GEMM: {two:.2f} s on two cores, {one / two:.2f} times as fast as the {one:.2f} s on one")


def chain() -> None:
    short, long = (on_one_core("spinning_chain", groups).seconds for groups in (256, 2560))
    print(f"a chain of 2,560 spinning workgroups: {long:.2f} s, {long / short:.1f} times the {short:.2f} s of 256")


def estimate() -> None:
    for workload, size in ({"square_gemm": 1536, "gdn": 40, "update_in_place": 10**7} | SINCE_RELEASE).items():
        cost = against_the_budget(workload, size)
        ratio = cost.estimated_seconds / cost.seconds
        print(f"{workload} {size:,}: charged {ratio:.2f} times the {cost.seconds:.2f} s that it took")


if __name__ == "__main__":
    rows = {row.__name__: row for row in (gemm, release, cores, chain, estimate)}
    for name in sys.argv[1:] or rows:
        rows[name]()
