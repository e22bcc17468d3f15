"""Loads and stores of global memory that are intrinsics, after LLVM's AMDGPUUsage.rst and AMDGPUMemoryModel.rst."""

import re
from dataclasses import replace

from irguard.ir.syntax import unquote
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.operations import Sync, Value
from irguard.kernel.vendors.amd import sync_at_scope
from irguard.model import targets

_SIZES = (8, 16, 32, 64, 128)
_SCOPES = ("singlethread", "wavefront", "workgroup", "cluster", "agent", "")


def _sync(b: Builder, opcode: str) -> Sync:
    """The last operand is a node that holds the scope's name."""
    node = re.search(r'metadata (?:(!\d+)|!\{(!"[^"]*")\})\)', b.instruction.text)
    members = [] if node is None else [node[2]] if node[2] else b.site.module.members(node[1])
    if len(members) != 1 or (scope := unquote(members[0][1:])) not in _SCOPES:
        b.unsupported(f"its scope is none of {', '.join(map(repr, _SCOPES))}")
    return sync_at_scope(replace(b, instruction=replace(b.instruction, opcode=opcode, callee=None, scope=scope)))


@instruction(*(f"llvm.amdgcn.av.load.b{size}" for size in _SIZES))
def load_visible(b: Builder) -> Value:
    return b.load(b.args[0], b.type, sync=_sync(b, "load"))


@instruction(*(f"llvm.amdgcn.av.store.b{size}" for size in _SIZES))
def store_available(b: Builder) -> None:
    b.store(b.args[0], b.args[1], sync=_sync(b, "store"))


@instruction(*(f"llvm.amdgcn.cluster.load.b{size}" for size in (32, 64, 128)))
def load_for_cluster(b: Builder) -> Value:
    """Every workgroup that the mask names must ask for the data itself, so each loads its own."""
    b.require(targets.GFX1250)
    return b.load(b.args[0], b.type)
