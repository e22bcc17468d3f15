"""A kernel made ready to run: decoded, and taken through the passes in order."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import TypeVar

from irguard import ir
from irguard.kernel import graph, routines
from irguard.kernel import operations as ops
from irguard.kernel.decoder import Decoder, without_collection
from irguard.kernel.graph import Block
from irguard.kernel.passes import (
    barriers,
    half_overflow,
    implicit_arguments,
    own_arguments,
    polling,
    private_memory,
    pruning,
    registers,
    shared_operands,
)
from irguard.kernel.vendors import vendor_of
from irguard.kernel.vendors.protocol import MemoryModel
from irguard.model import Target, Unsupported

Some = TypeVar("Some", bound=ops.Operation)
Pass = Callable[[list[Block], Target], None]

load_module = lru_cache(maxsize=8)(ir.Module)


@lru_cache(maxsize=16)
def load_kernel(text: str, name: str, target: Target, shortcuts: bool = True, rewrite: Pass | None = None) -> "Kernel":
    """`rewrite` is a pass of the caller's. It gets the graph as the decoder left it, before the usual passes."""
    try:
        with without_collection():
            module = load_module(routines.linked(text))
            blocks = Decoder(module, target).kernel(name)
            if rewrite:
                rewrite(blocks, target)
            return Kernel(module, name, blocks, shortcuts, vendor_of(target).memory_model(target))
    except ir.ParseError as error:
        raise Unsupported("LLVM IR syntax", error.location.file, error.location.line, str(error)) from error
    except ir.types.UnsizedType as error:  # of a parameter or a phi
        raise Unsupported("a type", reason=str(error)) from error


class Kernel:
    def __init__(self, module: ir.Module, name: str, blocks: list[Block], shortcuts: bool, model: MemoryModel) -> None:
        self.memory_model = model
        self.module = module
        self.name = name
        blocks = list(barriers.split(blocks))
        implicit_arguments.resolve(blocks)
        own_arguments.resolve(blocks)
        private_memory.promote(blocks)
        half_overflow.clamp(blocks)
        if shortcuts:
            shared_operands.share(blocks)
        self.used = pruning.prune(blocks)
        """The values that something reads."""
        self.loops = loops = graph.find_loops(blocks)
        graph.mark_headers(blocks, loops)
        self.blocks = graph.rank(blocks, loops)
        self.in_loops = frozenset(operation for loop in loops for operation in loop.operations)
        self.polled = {read for loop in loops for read in polling.mark(loop, self.used)}
        """The reads on which some loop spins."""
        self.registers = registers.RegisterAllocation(self.blocks).registers

    def operations(self, kind: type[Some]) -> Iterator[Some]:
        return (operation for block in self.blocks for operation in block.operations if isinstance(operation, kind))

    @cached_property
    def variables(self) -> list[ir.Variable]:
        """The global variables that it uses, in the module's order."""
        used = {operation.variable.name for operation in self.operations(ops.AddressOf)}
        return [variable for name, variable in self.module.variables.items() if name in used]

    @cached_property
    def edges(self) -> list[graph.Edge]:
        return [edge for block in self.blocks for edge in block.edges]

    @cached_property
    def has_copies(self) -> bool:
        return any(self.operations(ops.Copy))

    @cached_property
    def has_phases(self) -> bool:
        return any(self.operations(ops.Signal)) or any(self.operations(ops.UseBarrier))

    @cached_property
    def has_async_reads(self) -> bool:
        return any(load.is_async_read for load in self.operations(ops.Load))
