"""Compiles LLVM IR to PTX with the LLVM inside FlyDSL."""

import tempfile
from pathlib import Path

from irguard.frontends.flydsl import mlir

# The wheel has no reader for LLVM IR, but a GPU target links libraries, and a library may be IR as text.
_LINKING = """module attributes {{gpu.container_module}} {{
  gpu.module @kernels [#nvvm.target<O = 3, chip = "{chip}", features = "+ptx80", link = ["{library}"]>] {{}}
}}"""
_DATA_LAYOUT = 'target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"\n'


def compile_to_ptx(llvm_ir: str, chip: str) -> str:
    """PTX for the functions that the module lists in `@llvm.used`."""
    with tempfile.TemporaryDirectory() as folder, mlir.new_context():
        library = Path(folder, "kernel.ll")
        library.write_text(_DATA_LAYOUT + llvm_ir, encoding="utf-8")
        escaped = "".join(f"\\{byte:02X}" for byte in bytes(library))
        module = mlir.parse(_LINKING.format(chip=chip, library=escaped))
        return mlir.assembly_in(mlir.run_pass(module, "gpu-module-to-binary{format=isa}"))
