"""Writes the files in `recorded/`, on a Hopper card that has torch and Triton.

python -m tests.nvidia.record probes    # each probe's results: with Triton 3.6, and then again with 3.9
python -m tests.nvidia.record faults    # what compute-sanitizer says of each fault and twin
"""

import json
import multiprocessing
import os
import re
import subprocess
import sys
from multiprocessing.pool import ThreadPool

import torch
import triton

from .faults import FAULTS
from .probes import PROBES
from .probes.registry import RECORDED, RELEASE, encoded

TOOLS = {"memcheck": ["--padding", "4096"], "initcheck": [], "racecheck": [], "synccheck": []}
"""With their options. Without padding, an access past one tensor may land in the next."""


def results_of(arch, name):
    # Triton then makes sm_80's IR and PTX, and assembles that for the card that is there.
    os.environ["TRITON_OVERRIDE_ARCH"] = arch.replace("_", "")
    return {output: encoded(bound.kept(result)) for output, result, bound in PROBES[name].run()}


def probes():
    """A result is left out if it is that of sm_90 with Triton 3.6."""
    recorded = {}
    known = {} if RELEASE == "3.6" else json.loads((RECORDED / "probes-3.6.json").read_text())["sm_90"]
    for arch in ("sm_90", "sm_80"):
        names = [name for name, probe in PROBES.items() if arch in probe.archs]
        with multiprocessing.get_context("fork").Pool() as pool:
            results = pool.starmap(results_of, [(arch, name) for name in names], chunksize=1)
        new = {
            name: {output: kept for output, kept in outputs.items() if kept != known.get(name, {}).get(output)}
            for name, outputs in zip(names, results, strict=True)
        }
        recorded[arch] = {name: outputs for name, outputs in new.items() if outputs}
        known = known or recorded[arch]
    return recorded


def complaint(tool, name, side):
    """The tool's first line about it, with no addresses."""
    program = [sys.executable, "-m", f"{__package__}.faults", name, side]
    command = ["compute-sanitizer", "--tool", tool, *TOOLS[tool], *program]
    variables = os.environ | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}  # so that it knows where each tensor ends
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    lines = re.findall(r"^=+ (?!COMPUTE-SANITIZER|\w+ SUMMARY)(\S.*)", done.stdout, re.M)
    assert "SUMMARY" in done.stdout and (lines or not done.returncode), done
    return re.sub(r" (at|in) .*", "", lines[0]) if lines else ""


def faults():
    runs = [(tool, name, side) for name in FAULTS for side in ("fault", "twin") for tool in TOOLS]
    recorded = {name: {"fault": {}, "twin": {}} for name in FAULTS}
    with ThreadPool() as pool:
        for (tool, name, side), line in zip(runs, pool.starmap(complaint, runs, chunksize=1), strict=True):
            if line:
                recorded[name][side][tool] = line
    version = subprocess.check_output(["compute-sanitizer", "--version"], text=True).splitlines()[-1]
    return {"compute-sanitizer": version, "complaints": recorded}


if __name__ == "__main__":
    file, record = {"probes": (f"probes-{RELEASE}.json", probes), "faults": ("faults.json", faults)}[sys.argv[1]]
    results = record()  # first, since a process that has used the card cannot fork
    about = {"card": torch.cuda.get_device_name(), "torch": torch.__version__, "triton": triton.__version__}
    (RECORDED / file).write_text(json.dumps(about | results, indent=1) + "\n")
