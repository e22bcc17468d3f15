"""Reads [[arch, LLVM IR], ...] as JSON from a file, and prints the assembly that this FlyDSL's LLVM makes of each."""

import json
import sys
from pathlib import Path

from flydsl._mlir import ir
from flydsl._mlir.dialects import gpu
from flydsl._mlir.passmanager import PassManager

# The wheel has no reader for LLVM IR, but a GPU target links libraries, and a library may be IR as text.
MODULE = 'gpu.module @kernels [#rocdl.target<chip = "{}"{}, link = ["kernel.ll"]>] {{}}'
KEEP = '@llvm.used = appending global [1 x ptr] [ptr @k], section "llvm.metadata"\n'


def assembly(arch, text):
    Path("kernel.ll").write_text(text + KEEP)
    module = ir.Module.parse(MODULE.format(arch, "" if arch.startswith("gfx9") else ", flags = {no_wave64}"))
    PassManager.parse("builtin.module(gpu-module-to-binary{format=isa toolkit=/dev/null})").run(module.operation)
    return gpu.ObjectAttr(module.body.operations[0].attributes["objects"][0]).object.decode()


if __name__ == "__main__":
    with ir.Context():
        print(json.dumps([assembly(*job) for job in json.loads(Path(sys.argv[1]).read_text())]))
