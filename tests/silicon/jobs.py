"""Tasks that run inside a flavor's worker."""

from dataclasses import dataclass

from irguard.findings import Unsupported
from irguard.program import Program


@dataclass(frozen=True)
class BuildPtx:
    """For each kernel, its `Kernel` or the `Unsupported` that refused it."""

    programs: tuple[Program, ...]
    chip: str = "sm_90"

    def run(self):
        from irguard.devices.cuda.ptx import build

        built = []
        for program in self.programs:
            for name in program.kernel_parameter_sizes:
                try:
                    built.append(build(program, name, (1024, 1, 1), self.chip))
                except Unsupported as refusal:
                    built.append(refusal)
        return built
