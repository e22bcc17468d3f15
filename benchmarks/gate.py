"""How fast the golden gate is, beside a plain serial loop over FlyDSL's own compile.

python benchmarks/gate.py table gdr_decode_tuned.csv    # AITER's tuned GDN decode table; --runs 3 gives a median
python benchmarks/gate.py scale                         # 250 to 2,500 entries
"""

import argparse
import contextlib
import csv
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]
ARCHS = ("gfx942", "gfx950")
NOT_PART_OF_A_BUILD = ("b", "sq", "duration")

TUNED_SUITE = """
import torch

import irguard
from kernels.gdn_decode.spec import Tile
from kernels.gdn_decode.suite import Decoder

BUILDS = irguard.table("tuned.csv", config=lambda row: {k: v for k, v in row.items() if k not in %r})


@irguard.suite(archs=["gfx942", "gfx950"], configs=BUILDS)
def tuned(**row):
    tile = Tile(row["NUM_WARPS"], row["WARP_THREADS_K"], row["NUM_BLOCKS_PER_V_DIM"])
    dtypes = [getattr(torch, row[name].removeprefix("torch.")) for name in ("dtype", "state_dtype")]
    heads = row["num_k_heads"], row["num_v_heads"]
    return Decoder(tile, *dtypes, heads, row["head_k_dim"], row["head_v_dim"]).case("one", reads=[0], writes=[0])
"""


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    lowered: int


def irguard(root: Path, *args: str, cache: str, expect: int = 0) -> Measured:
    environment = {**os.environ, "IRGUARD_CACHE_DIR": str(root / ".cache" / cache)}
    log = root / ".cache" / "log"
    log.parent.mkdir(exist_ok=True)
    start, peak = time.perf_counter(), 0.0
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "irguard", *args], cwd=root, env=environment, stdout=output, stderr=output
        )
        while process.poll() is None:
            peak = max(peak, largest_process_mb(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
    seconds = time.perf_counter() - start
    if process.returncode != expect:
        sys.exit(log.read_text())
    return Measured(seconds, peak, sum(map(int, re.findall(r"^lowering: (\d+) to do", log.read_text(), re.MULTILINE))))


def largest_process_mb(pid: int) -> float:
    """The highest peak of resident memory, shared pages included, in this process and its descendants."""
    try:
        own = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        children = [
            child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
        ]
    except OSError:
        return 0.0
    return max([0.0, *(int(kb) / 1024 for kb in own), *(largest_process_mb(int(child)) for child in children)])


def table(root: Path, path: Path, runs: int) -> None:
    shutil.copytree(REPOSITORY / "kernels", root / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(path, root / "tuned.csv")
    (root / "tuned_suite.py").write_text(TUNED_SUITE % (NOT_PART_OF_A_BUILD,))
    suites = '["tuned_suite", "kernels.scale_swizzle"]'
    (root / "pyproject.toml").write_text(f'[tool.irguard]\nsuites = {suites}\nrequire = "none"\n')
    irguard(root, "bless", "--write", cache="bless")

    recorded = (root / "goldens" / "tuned" / "installed.yaml").read_text()
    rounds = []
    for run in range(runs):
        start = time.perf_counter()
        loops = [subprocess.check_output([sys.executable, __file__, "loop", path, arch], text=True) for arch in ARCHS]
        rounds.append((time.perf_counter() - start, irguard(root, "check", "--suite", "tuned", cache=f"check-{run}")))
        builds = [line.split() for output in loops for line in output.splitlines() if line.startswith("built ")]
        if len(builds) != rounds[-1][1].lowered or not all(digest in recorded for _, digest, _ in builds):
            sys.exit("the loop and the gate hashed different IR")
    distinct = {(arch, digest) for _, digest, arch in builds}
    loop_seconds, cold = sorted(rounds, key=lambda each: each[0] / each[1].seconds)[runs // 2]

    irguard(root, "check", cache="check-0")
    warm = irguard(root, "check", cache="check-0")
    with (root / "kernels" / "scale_swizzle" / "kernel.py").open("a") as kernel:
        kernel.write("# edited\n")
    edited = irguard(root, "check", cache="check-0")
    print(f"serial loop      {loop_seconds:7.1f} s   {len(builds)} builds, {len(distinct)} of them distinct IR")
    print(
        f"cold check       {cold.seconds:7.1f} s   {loop_seconds / cold.seconds:.2f} x the loop, lowered {cold.lowered}"
    )
    print(f"unchanged rerun  {warm.seconds:7.2f} s   lowered {warm.lowered}")
    print(f"swizzle edited   {edited.seconds:7.1f} s   lowered {edited.lowered}")


def loop(path: Path, arch: str) -> None:
    """What a team would write for itself: compile each build with FlyDSL, short of the linker, and hash the IR."""
    os.environ.update(COMPILE_ONLY="1", ARCH=arch, FLYDSL_GPU_ARCH=arch, FLYDSL_RUNTIME_ENABLE_CACHE="0")
    sys.path.insert(0, str(REPOSITORY))
    import flydsl.expr as fx
    import torch
    from flydsl.compiler import jit_function

    from kernels.common.host import null_pointer
    from kernels.gdn_decode.kernel import build
    from kernels.gdn_decode.spec import Spec, Tile

    run_pipeline = jit_function._run_pipeline

    def hash_the_ir(module: Any, fragments: list[str], **options: Any) -> None:
        run_pipeline(module, fragments[:-1], **options)
        print("built", hashlib.sha256(jit_function._extract_llvm_ir(module).encode()).hexdigest(), arch)

    jit_function._run_pipeline = hash_the_ir
    with path.open() as file:
        rows = [{k: v for k, v in row.items() if k not in NOT_PART_OF_A_BUILD} for row in csv.DictReader(file)]
    for row in {tuple(row.values()): row for row in rows if row["arch"] == arch}.values():
        tile = Tile(int(row["NUM_WARPS"]), int(row["WARP_THREADS_K"]), int(row["NUM_BLOCKS_PER_V_DIM"]))
        dtype, state_dtype = (getattr(torch, row[name].removeprefix("torch.")) for name in ("dtype", "state_dtype"))
        launcher = build.__wrapped__(
            Spec(arch, tile, dtype, state_dtype, int(row["head_k_dim"]), int(row["head_v_dim"]))
        )
        pointers = map(null_pointer, [*[dtype] * 6, torch.float32, torch.int32, torch.int32, state_dtype, dtype])
        launcher(*pointers, 1, int(row["num_k_heads"]), int(row["num_v_heads"]), fx.Stream(None))


def scale(root: Path) -> None:
    """The example kernel, with another constant in each entry so that no two share a lowering."""
    irguard(root, "init", cache="init")
    example = root / "irguard_suites" / "example.py"
    source = example.read_text().replace("(block)", "(block, gain)").replace("x[i] * 2.0", "x[i] * gain")
    per_entry = {}
    for count in (250, 2500):
        configs = f'configs={{f"g{{n}}": {{"block": 64, "gain": n + 0.5}} for n in range({count // len(ARCHS)})}})'
        example.write_text(re.sub(r"configs=.*", configs, source))
        # With no goldens every entry is `missing`, after being lowered like any other.
        cold = irguard(root, "check", cache=str(count), expect=1)
        per_entry[count] = cold.seconds / cold.lowered
        print(f"{cold.lowered:5} entries  {cold.seconds:6.1f} s  largest process {cold.peak_mb:4.0f} MB")
    print(f"time per entry at 2,500 is {per_entry[2500] / per_entry[250]:.2f} x that at 250")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("table", "scale", "loop"))
    parser.add_argument("path", type=Path, nargs="?")
    parser.add_argument("arch", nargs="?")
    parser.add_argument("--runs", type=int, choices=range(1, 10, 2), default=1, help="of the loop and the cold check")
    args = parser.parse_args()
    if args.what != "scale" and args.path is None:
        parser.error("give the table's path")
    with tempfile.TemporaryDirectory() as folder:
        if args.what == "table":
            table(Path(folder), args.path, args.runs)
        elif args.what == "scale":
            scale(Path(folder))
        else:
            loop(args.path, args.arch)


if __name__ == "__main__":
    main()
