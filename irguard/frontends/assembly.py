"""Reads each kernel's resources out of AMDGPU assembly."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from irguard.model import Resources, target_for
from irguard.model.targets import SIMDS

# The first class that matches takes the instruction.
_CLASSES = re.compile(
    r"(?P<matrix>v_(?:mfma|smfmac|wmma|swmmac))"
    r"|(?P<VALU>v_)"
    r"|(?P<LDS>ds_)"
    r"|(?P<stack>scratch_)"
    r"|(?P<VMEM>t?buffer_|global_|flat_|image_|tensor_|cluster_)"
    r"|(?P<SMEM>s_(?:buffer_|scratch_)?(?:load|store|atomic|prefetch)|s_dcache)"
    r"|(?P<wait>s_(?:wait|barrier|nop|sleep|delay_alu))"
    r"|(?P<branch>s_(?:c?branch|endpgm|setpc|swappc|set_pc|swap_pc|call))"
    r"|(?P<SALU>s_)"
)


def kernel_resources(isa: str, arch: str, dynamic_lds: int = 0) -> dict[str, Resources]:
    metadata = isa.partition("amdhsa.kernels:\n")[2].partition("\namdhsa.")[0]
    records = [dict(re.findall(r"^(?:    )?\.(\w+): +(.+)$", text, re.M)) for text in re.split(r"(?m)^  - ", metadata)]
    # A name that YAML would misread is quoted or tagged.
    named = {re.sub(r"^(!str )?'?|'$", "", record["name"]): record for record in records if record}
    return {name: _resources(isa, name, record, arch, dynamic_lds) for name, record in sorted(named.items())}


def _resources(isa: str, kernel: str, record: dict[str, str], arch: str, dynamic_lds: int) -> Resources:
    def figure(name: str) -> int:
        return int(record.get(name, 0))

    body, _, descriptor = re.split(rf'(?m)^"?{re.escape(kernel)}"?:', isa)[1].partition(".amdhsa_kernel ")
    statements = (line.strip() for line in body.splitlines() if not line.endswith(":"))
    classes = count_by_class(_CLASSES, statements)
    # To cap a kernel's waves per SIMD, the back end reserves registers that it does not use.
    reserved = re.match(r"(?s).*?\.amdhsa_next_free_vgpr (\d*)", descriptor)
    allocated = max(figure("vgpr_count"), int(reserved[1] or 0) if reserved else 0)
    lds = figure("group_segment_fixed_size") + dynamic_lds
    return Resources(
        vgprs=figure("vgpr_count") - figure("agpr_count"),
        agprs=figure("agpr_count"),
        sgprs=figure("sgpr_count"),
        spills=figure("vgpr_spill_count") + figure("sgpr_spill_count"),
        scratch=figure("private_segment_fixed_size"),
        lds=lds,
        occupancy=occupancy(arch, allocated, figure("sgpr_count"), lds, figure("max_flat_workgroup_size")),
        instructions=sum(classes.values()),
        classes=classes,
    )


def count_by_class(classes: re.Pattern[str], instructions: Iterable[str]) -> dict[str, int]:
    """`classes` has a named group for each class."""
    return dict(Counter(sorted(str(match.lastgroup) for match in map(classes.match, instructions) if match)))


def occupancy(arch: str, vgprs: int, sgprs: int, lds: int, threads: int) -> int:
    """Waves per SIMD. LLVM works out the same figure, but gives it only in comments, which MLIR turns off."""
    unit = target_for(arch).unit
    waves = math.ceil(threads / target_for(arch).wave_size)
    workgroups = unit.waves_per_simd * SIMDS // waves
    if lds:
        workgroups = min(workgroups, unit.lds_bytes // lds)
    return max(1, min(math.ceil(workgroups * waves / SIMDS), unit.waves_with(vgprs, sgprs)))
