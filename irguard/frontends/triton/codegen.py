"""The machine code that Triton made of a program, and what it takes of the GPU."""

import re
import subprocess
import tempfile

from irguard.frontends.assembly import count_by_class, kernel_resources, occupancy
from irguard.frontends.triton.extraction import CompiledCode
from irguard.frontends.triton.internals import internal
from irguard.model import MachineCode, Program, Resources, target_for

# NVIDIA's instructions, under the names of AMD's classes. The first that matches takes the instruction.
_SASS_CLASSES = re.compile(
    r"(?P<matrix>[A-Z]+MMA\b)"
    r"|(?P<LDS>LDS|STS|ATOMS|SHFL)"
    r"|(?P<stack>LDL|STL)"
    r"|(?P<SMEM>U?LDC)"
    r"|(?P<VMEM>LD|ST|ATOM|RED\b|REDG|UTMA|UBLK)"
    r"|(?P<wait>\w*BAR\b|NOP|WARPSYNC|WARPGROUP|SYNCS)"
    r"|(?P<branch>BR[AX]|EXIT|CALL|RET|BSSY|BSYNC)"
    r"|(?P<SALU>U)"
    r"|(?P<VALU>)"
)
_SASS_INSTRUCTION = re.compile(r"^\s+(?:@!?\w+ )?([A-Z][\w.]*).*;$", re.M)
_AMD_FIGURES = ("vgpr_count", "private_segment_fixed_size")
_REGISTER_BYTES = 4


def machine_code(program: Program) -> MachineCode:
    code: CompiledCode = program.payload
    if not target_for(program.arch).is_nvidia:
        return MachineCode(code.isa, kernel_resources(code.isa, program.arch, code.shared), code.shared)
    sass = re.sub(r"(?m)^\s+/\*[0-9a-f]+\*/\s+", "\t", _read_cubin(code.binary, "nvdisasm", "--print-code"))
    classes = count_by_class(_SASS_CLASSES, _SASS_INSTRUCTION.findall(sass))
    used, stack, reserved = _usage(code.binary)
    resources = Resources(
        vgprs=used,
        agprs=0,
        sgprs=0,
        spills=stack // _REGISTER_BYTES,
        scratch=stack,
        lds=code.shared,
        occupancy=occupancy(program.arch, used, 0, reserved + code.shared, code.threads),
        instructions=sum(classes.values()),
        classes=classes,
    )
    return MachineCode(sass, {program.name: resources}, code.shared)


def registers(program: Program) -> tuple[int, int]:
    """`n_regs` and `n_spills`, as Triton's own drivers give them."""
    code: CompiledCode = program.payload
    if target_for(program.arch).is_nvidia:
        used, stack, _ = _usage(code.binary)
    else:
        used, stack = (int(re.findall(rf"\.{name}: +(\d+)", code.isa)[0]) for name in _AMD_FIGURES)
    return used, stack // _REGISTER_BYTES


def _usage(cubin: bytes) -> tuple[int, int, int]:
    """Registers, and bytes of stack and of the shared memory that the driver reserves."""
    printed = _read_cubin(cubin, "cuobjdump", "--dump-resource-usage")
    figures = {name: max(map(int, re.findall(rf"\b{name}:(\d+)", printed))) for name in ("REG", "STACK", "SHARED")}
    return figures["REG"], figures["STACK"], figures["SHARED"]


def _read_cubin(cubin: bytes, tool: str, option: str) -> str:
    """The tools come in Triton's wheel."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        command = [internal("knobs", f"nvidia.{tool}").path, option, file.name]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def compile_to_ptx(llvm_ir: str, chip: str) -> str:
    llvm = internal("_C.libtriton", "llvm")
    llvm.init_targets()
    # Later releases take one more switch, with no default.
    switches = [False] * (3 if "canonicalize_gep" in llvm.translate_to_asm.__doc__ else 2)
    return str(llvm.translate_to_asm(llvm_ir, "nvptx64-nvidia-cuda", chip, "+ptx80", [], *switches))
