"""On an sm_90 card: how often `irguard bench` cries wolf, whether it sees 3% more work, and whether `tune` is fooled.

python -m benchmarks.timing same | slower-triton | slower-flydsl | wrong-tile [--json]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
RMSNORM = ("--suite", "add_rmsnorm", "--arch", "sm_90", "--flavor", "triton36")
GDN = ("--suite", "gdn_decode", "--arch", "gfx950", "--flavor", "llvm24")
KERNEL = "kernels/add_rmsnorm/kernel.py"

# A sixteenth more workgroups, which load rows from the middle and store nothing: 3.1% more traffic.
EXTRA_ROWS = {
    "    column = tl.arange": "    is_real = row < rows\n    row = tl.where(is_real, row, row - rows // 2)\n"
    "    column = tl.arange",
    "tl.store(state, total, inside)": "tl.store(state, total, inside & is_real)",
    "wide * scale * gain, inside)": "wide * scale * gain, inside & is_real)",
    "triton.cdiv(rows, spec.tile.rows)": "triton.cdiv(rows + rows // 16, spec.tile.rows)",
}
# 8 of 256 lanes are decoded twice: 3.1% more work. They write to other pages than they read, so the result holds.
EXTRA_LANES = """

_once = gdn_decode


def gdn_decode(**arguments):
    _once(**arguments)
    if len(arguments["q"]) == 256:
        by_lane = ("q", "k", "v", "a", "b", "read_indices", "write_indices", "out")
        _once(**arguments | {name: arguments[name][128:136] for name in by_lane})
"""
# Tiles of four rows save a quarter of the traffic by not updating the residual.
SKIPPED_STORE = {"    tl.store(state, total, inside)": "    if tile_rows != 4:\n        tl.store(state, total, inside)"}


def main(experiment: str, options: list[str], root: Path) -> None:
    def irguard(*args: str) -> None:
        print("$ irguard", *args, flush=True)
        status = subprocess.run(
            [sys.executable, "-m", "irguard", *args, *options, "--project", root], cwd=REPOSITORY
        ).returncode
        print(f"exit {status}", flush=True)

    def edit(path: str, edits: dict[str, str]) -> None:
        text = (root / path).read_text()
        for old, new in edits.items():
            assert old in text, f"{old!r} is not in {path}"
            text = text.replace(old, new)
        (root / path).write_text(text)

    for folder in ("kernels", "goldens"):
        shutil.copytree(REPOSITORY / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(REPOSITORY / "pyproject.toml", root)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Blessed"]):
        subprocess.run(["git", "-c", "user.name=irguard", "-c", "user.email=", *command], cwd=root, check=True)

    if experiment == "same":
        irguard("bench", "--all", *RMSNORM)
        irguard("bench", "--all", *GDN)
    elif experiment == "slower-triton":
        edit(KERNEL, EXTRA_ROWS)
        irguard("bench", "--fail-slower", "1", *RMSNORM, "--config", "bf16-n4096")
    elif experiment == "slower-flydsl":
        with (root / "kernels/gdn_decode/host.py").open("a") as host:
            host.write(EXTRA_LANES)
        irguard("bench", "--fail-slower", "1", *GDN, "--config", "w8k16v1-bf16")
    elif experiment == "wrong-tile":
        edit(KERNEL, SKIPPED_STORE)
        table = root / "kernels/add_rmsnorm/tuned.csv"
        header, *rows = table.read_text().splitlines(keepends=True)
        table.write_text(header + "".join(row for row in rows if row.startswith("sm_90,bf16,8192,")))
        irguard("tune", *RMSNORM)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main("".join(sys.argv[1:2]), sys.argv[2:], Path(folder).resolve())
