"""Where the emulator models the back end, it must agree with the machine code that each flavor really emits."""

import re
from dataclasses import dataclass

import pytest

from irguard import frontends, settings
from irguard.findings import Kind, LaunchError
from irguard.frontends.protocol import CodegenError
from irguard.ir import types
from irguard.isolation.messages import Job
from irguard.kernel.decoded import load_kernel
from irguard.kernel.instructions.llvm.conversions import hardware_conversion
from irguard.model import Program, Progress, target_for
from irguard.project import matrix
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.project.workers import on_entry
from tests.instructions.support import evaluate
from tests.silicon.support import project_with
from tests.support import FLAVORS

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Assemble(Job):
    """The ISA, or None if the back end refuses."""

    program: Program

    def run(self):
        try:
            return frontends.named(self.program.frontend).back_end.machine_code(self.program).isa
        except CodegenError:
            return None


@pytest.fixture(scope="module", params=FLAVORS)
def compiled(request, tmp_path_factory):
    """For each suite, its entries with their program and ISA."""
    flavors = {request.param: FLAVORS[request.param]}
    root = project_with(tmp_path_factory.mktemp("probes"), "tests.instructions.probes", flavors).root
    with Project(settings.load(root), Progress()) as project:
        entries = matrix.build(project, Selection()).entries
        lowered = lower(project, entries, return_programs=True)
        programs = [lowered[entry.id].programs[0] for entry in entries]
        jobs = [on_entry(entry, Assemble(program)) for entry, program in zip(entries, programs, strict=True)]
        by_suite = {}
        for entry, program, isa in zip(entries, programs, project.workers.map(jobs, "compiling"), strict=True):
            by_suite.setdefault(entry.id.suite, []).append((entry.id, program, isa))
        return by_suite


def test_conversions_to_narrow_integers(compiled):
    for entry, program, isa in compiled["conversions"]:
        casts = re.findall(r"= (fpto[su]i) (\w+) .* to i(\d+)", program.device_ir)
        modelled = [hardware_conversion(opcode, types.Float(source), int(bits)) for opcode, source, bits in casts]
        emitted = re.findall(r"v_cvt_([iu])(16|32)_f", isa)
        assert len(emitted) == 6
        assert modelled == [("fptosi" if sign == "i" else "fptoui", int(bits)) for sign, bits in emitted], entry


def test_the_words_of_a_descriptor(compiled):
    for entry, program, isa in compiled["descriptor"]:
        made = re.search(r"call ptr addrspace\(8\) @llvm.amdgcn.make.buffer.rsrc.*\)", program.device_ir)[0]
        body = f"%d = {made}\n%r = ptrtoint ptr addrspace(8) %d to i128"
        first = int(re.search(r"buffer_load\w+ v\d+, v\d+, s\[(\d+):", isa)[1])
        held = {int(n): int(x, 0) for n, x in re.findall(r"s_mov_b32 s(\d+), (0x\w+)", isa)}
        for n, x in re.findall(r"s_mov_b64 s\[(\d+):\d+\], (?:lit64\()?(0x\w+)", isa):
            held[int(n) + 1], held[int(n)] = divmod(int(x, 0), 2**32)
        assert evaluate(body, "i128", count=4, arch=entry.arch)[0].tolist() == [held[first + n] for n in range(4)]


def test_the_emulator_blames_the_kernel_exactly_where_the_back_end_refuses_it(compiled):
    def verdict(entry, program):
        try:
            load_kernel(program.device_ir, *program.payload.kernel_parameter_sizes, target_for(entry.arch))
        except LaunchError as error:
            return error.finding.kind

    verdicts = {entry: verdict(entry, program) for entry, program, _ in compiled["availability"]}
    assert verdicts == {entry: None if isa else Kind.ERROR for entry, _, isa in compiled["availability"]}
    assert set(verdicts.values()) == {None, Kind.ERROR}
