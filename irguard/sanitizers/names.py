"""What a finding calls a tensor or an LDS array, and where it counts bytes from."""

from irguard.analysis import provenance
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory import pointees
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.storage import UNNAMED, Lds, Mapping
from irguard.kernel import operations as ops
from irguard.model.views import View


def tensor(batch: Batch, operation: ops.MemoryOperation, mapping: Mapping) -> str:
    """A case's own name for it, or else that of the kernel's parameter that points into it."""
    region = mapping.region
    if region.name == UNNAMED and (found := _parameter(batch, operation, range(region.start, region.end))):
        name = f"`{found[0]}` ({region.description})"
        return name if found[1] == region.start else f"the storage of {name}"
    return str(mapping)


def view(batch: Batch, operation: ops.MemoryOperation, view: View) -> str:
    found = _parameter(batch, operation, range(view.address, view.address + 1))
    return f"`{found[0]}` (a view of {view.dtype})" if found else f"a view of {view.dtype}"


def _parameter(batch: Batch, operation: ops.MemoryOperation, addresses: range) -> tuple[str, int] | None:
    """The name and the value of a parameter that points there, if possible one that the operation uses."""
    kernel = batch.kernel
    names, roots = kernel.module.debug.parameter_names(kernel.name), provenance.roots(kernel)[operation]
    for parameter in sorted(kernel.operations(ops.Parameter), key=lambda parameter: parameter not in roots):
        address = pointees.address_in(parameter, batch.context.launch)
        if (name := parameter.field_name or names.get(parameter.index)) and address in addresses:
            return name, address
    return None


def locate(batch: Batch, access: Access, offset: int) -> tuple[str, int]:
    """Such as "store to `out` (8 x 64, f32)", and the offset from the start of what that names."""
    storage, verb = access.storage, ops.verb(access.operation)
    if not isinstance(storage, Lds):
        return f"{verb} {tensor(batch, access.operation, storage)}", offset - storage.lead
    array = storage.layout.find(offset)
    return f"{verb} {array} ({array.end - array.start} bytes)", offset - array.start
