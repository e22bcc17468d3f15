"""Makes the files in `recorded/` on a Hopper card that has torch, Triton 3.6 and compute-sanitizer.

python -m tests.nvidia.record probes FOLDER    # each probe's results, for sm_90 and for sm_80's code
python -m tests.nvidia.record faults FOLDER    # what compute-sanitizer says of each fault and twin
"""

import json
import multiprocessing
import os
import re
import subprocess
import sys
from base64 import b64encode
from multiprocessing.pool import ThreadPool
from pathlib import Path

import torch
import triton

from .faults import FAULTS
from .probes import PROBES

TOOLS = ("memcheck", "initcheck", "racecheck", "synccheck")


def results_of(arch, name):
    # Triton then makes sm_80's IR and PTX, and assembles that for the card that is there.
    os.environ["TRITON_OVERRIDE_ARCH"] = arch.replace("_", "")
    return {output: b64encode(bound.kept(result).tobytes()).decode() for output, result, bound in PROBES[name].run()}


def probes():
    """sm_80's results are left out where they are the same as sm_90's."""
    recorded = {}
    for arch in ("sm_90", "sm_80"):
        names = [name for name, probe in PROBES.items() if arch in probe.archs]
        with multiprocessing.get_context("fork").Pool() as pool:
            results = pool.starmap(results_of, [(arch, name) for name in names], chunksize=1)
        known = recorded.get("sm_90", {})
        recorded[arch] = {name: it for name, it in zip(names, results, strict=True) if it != known.get(name)}
    return recorded


def complaint(tool, name, side):
    """The tool's first line about it, with no addresses."""
    command = ["compute-sanitizer", "--tool", tool, sys.executable, "-m", f"{__package__}.faults", name, side]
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
    what, folder = sys.argv[1:]
    results = {"probes": probes, "faults": faults}[what]()
    about = {"card": torch.cuda.get_device_name(), "torch": torch.__version__, "triton": triton.__version__}
    Path(folder, f"{what}.json").write_text(json.dumps(about | results, indent=1) + "\n")
