"""Reads {arch: [statement, ...]} as JSON from a file, and has this FlyDSL's assembler print what it says of each."""

import contextlib
import json
import os
import sys
from pathlib import Path

from flydsl._mlir import ir
from flydsl._mlir.passmanager import PassManager

MODULE = """gpu.module @kernels [#rocdl.target<chip = "{}"{}>] {{
  llvm.func @k() attributes {{gpu.kernel, rocdl.kernel}} {{
    llvm.inline_asm has_side_effects "{}", "" : () -> ()
    llvm.return
  }}
}}"""

if __name__ == "__main__":
    with ir.Context():
        for arch, statements in json.loads(Path(sys.argv[1]).read_text()).items():
            os.write(2, f"\n== {arch}\n".encode())
            flags = "" if arch.startswith("gfx9") else ", flags = {no_wave64}"
            module = ir.Module.parse(MODULE.format(arch, flags, "\\0A".join(statements)))
            with contextlib.suppress(ir.MLIRError):  # there is no linker
                passes = PassManager.parse("builtin.module(gpu-module-to-binary{format=bin toolkit=/dev/null})")
                passes.run(module.operation)
