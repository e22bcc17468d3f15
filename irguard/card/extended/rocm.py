"""As much of a ROCm installation as code reads to learn which card it has, with the stand-ins for HIP."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from irguard.card.stand_ins import installation
from irguard.card.virtual_cuda import ROCM
from irguard.frontends import session
from irguard.frontends.modules.clang import rocm_root
from irguard.model import Target

PREFIX = "irguard-rocm-"
"""Of its folder. The result cache knows by this that a tool in there always says the same."""
_AGENTS = """\
ROCk module is loaded
==========
HSA Agents
==========
*******
Agent 1
*******
  Name:                    CPU
  Device Type:             CPU
*******
Agent 2
*******
  Name:                    {target.arch}
  Marketing Name:          {target.card}
  Vendor Name:             AMD
  Device Type:             GPU
  Compute Unit:            {target.compute_units}
  Wavefront Size:          {target.wave_size}({target.wave_size:#x})
  Workgroup Max Size:      1024(0x400)
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--{target.arch}
*** Done ***"""
_PRODUCT = """\
============================ ROCm System Management Interface ============================
====================================== Product Info ======================================
GPU[0]\t\t: Card Series: \t\t{target.card}
GPU[0]\t\t: Card Vendor: \t\tAdvanced Micro Devices, Inc. [AMD/ATI]
GPU[0]\t\t: GFX Version: \t\t{target.arch}
================================== End of ROCm SMI Log ==================================="""


@contextlib.contextmanager
def installed_in(folder: Path, target: Target, is_for_life: bool = False) -> Iterator[None]:
    """The tools that describe the card come first on the PATH. A real ROCm keeps its other tools and its version."""
    outputs = {
        "rocminfo": _AGENTS.format(target=target),
        "rocm-smi": _PRODUCT.format(target=target),
        **dict.fromkeys(("rocm_agent_enumerator", "amdgpu-arch", "offload-arch"), target.arch),
    }
    variables = {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}
    real = rocm_root() if session.current().stands_in_for_hip else None
    is_named = os.environ.get("ROCM_PATH") or os.environ.get("ROCM_HOME") or shutil.which("hipconfig")
    if not is_named:
        outputs["hipconfig"] = ROCM
    if real or not is_named:
        variables |= dict.fromkeys(("ROCM_PATH", "ROCM_HOME"), str(folder))
    if not (real and is_named):
        _write(folder / ".info" / "version", ROCM)
    for tool, output in outputs.items():
        _write(folder / "bin" / tool, f"#!/bin/sh\nprintf '%s\\n' {shlex.quote(output)}").chmod(0o755)
    before = {name: os.environ.get(name) for name in variables}
    try:
        with installation.installed_in(folder, target.arch, real, is_for_life):
            os.environ.update(variables)
            yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")
    return path
