"""PTX for a kernel of a program. Needs no GPU."""

from dataclasses import dataclass, field
from importlib.resources import files

from irguard import frontends
from irguard.devices.cuda.retarget import Retargeting
from irguard.ir.entities import with_addresses
from irguard.model import Dim3, Program, Unsupported, target_for
from irguard.model.program import Variables


@dataclass(frozen=True)
class PtxKernel:
    ptx: str = field(repr=False)
    """Its entry is `irguard_kernel`."""
    static_lds: int
    """Bytes to add to a launch's dynamic LDS, since NVIDIA's static shared memory ends at 48 KiB."""
    reads_dispatch_id: bool
    """If so it takes one more argument, the address of its id."""
    refusals: tuple[Unsupported, ...] = field(repr=False)
    """What a run may turn out to need. The kernel then leaves its place here, from 1, in `irguard_refusal`."""


def build(program: Program, name: str, block: Dim3, chip: str, variables: Variables = ()) -> PtxKernel:
    """Raises `Unsupported` for what cannot be run faithfully."""
    retargeting = Retargeting(with_addresses(program.annotated_ir, variables), name, target_for(program.arch), block)
    llvm_ir = "\n".join([retargeting.llvm_ir(), _source("wave.ll"), _source("math.ll")])
    return PtxKernel(
        frontends.named(program.frontend).back_end.compile_to_ptx(llvm_ir, chip),
        retargeting.lds.static_bytes,
        retargeting.reads_dispatch_id,
        tuple(retargeting.refusals),
    )


def dispatcher(frontend: str, chip: str) -> str:
    return frontends.named(frontend).back_end.compile_to_ptx(_source("dispatch.ll"), chip)


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
