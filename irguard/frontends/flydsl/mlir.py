"""The few steps of MLIR that irguard takes by itself, with FlyDSL's bindings."""

from typing import Any

from irguard.frontends.flydsl.internals import internal


def new_context() -> Any:
    return internal("compiler.jit_function", "_create_mlir_context")()


def parse(text: str) -> Any:
    return internal("_mlir.ir", "Module").parse(text)


def run_pass(module: Any, name: str) -> Any:
    """Changes the module, and returns it."""
    internal("_mlir.passmanager", "PassManager").parse(f"builtin.module({name})").run(module.operation)
    return module


def top_level(module: Any, name: str) -> list[Any]:
    return [view.operation for view in module.body.operations if view.operation.name == name]


def assembly_in(module: Any) -> str:
    """What `gpu-module-to-binary{format=isa}` has made of its first GPU module."""
    binary = top_level(module, "gpu.binary")[0].attributes["objects"][0]
    return str(internal("_mlir.dialects.gpu", "ObjectAttr")(binary).object.decode())
