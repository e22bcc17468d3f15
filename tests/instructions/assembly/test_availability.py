"""A statement is the kernel's own error exactly where the real assembler refuses it."""

import json
import re
from pathlib import Path

import pytest

from irguard import settings
from irguard.findings import LaunchError
from irguard.frontends.flavors import provide
from irguard.kernel.instructions.amdgcn.assembly.availability import requirements
from irguard.kernel.instructions.amdgcn.assembly.block import MNEMONICS
from irguard.kernel.instructions.amdgcn.assembly.syntax import parse
from irguard.model import TARGETS, Progress
from irguard.store import cache_folder
from tests.emulator.harness import run
from tests.emulator.sources import kernel
from tests.support import REPOSITORY, Project

FORMS = [
    *(f"global_load_dword v0, v[0:1], off {policy}" for policy in ("sc0", "sc1", "nt", "glc", "slc", "dlc")),
    *(f"buffer_store_dword v0, v1, s[0:3], 0 offen {policy}" for policy in ("sc1", "glc")),
    *(f"buffer_load_dword{size} v0, s[0:3], 0 offen lds" for size in ("", "x2", "x3", "x4")),
    *(f"v_cmp_eq_u32 {mask}, v0, v1" for mask in ("vcc", "vcc_lo")),
    *(f"v_cndmask_b32 v0, v1, v2, {mask}" for mask in ("vcc", "vcc_lo")),
    "v_cvt_off_f32_i4 v0, v1 src0_sel:BYTE_1",
    "s_icache_inv",
    *(f"v_mov_b32_dpp v0, v1 {control}" for control in ("row_shl:1", "row_share:1", "row_xmask:1", "row_newbcast:1")),
    *(f"v_add_f32 v0, v1, v2 {control}" for control in ("row_bcast:15", "wave_shr:1", "wave_rol:1", "row_mirror")),
]


def test_every_mnemonic_is_held_to_the_architectures_that_assemble_it(flavor, tmp_path):
    """A mnemonic is given no operands, so the assembler asks for them if it knows it."""
    statements, project = [*MNEMONICS.handlers, *FORMS], Project(tmp_path)
    paths = provide(settings.load(REPOSITORY).flavors[flavor], cache_folder(), Progress()).paths
    file = project.write("jobs.json", json.dumps(dict.fromkeys(TARGETS, statements)))
    done = project.python(Path(__file__).with_name("assembler.py"), file, env={"PYTHONPATH": ":".join(paths)})
    printed = re.split(r"^== (\w+)$", done.err, flags=re.M)
    assert printed[1::2] == list(TARGETS), done.err
    for arch, errors in zip(TARGETS, printed[2::2], strict=True):
        refused = {line.strip() for line in re.findall(r"error: (?!too few operands).*\n(.*)", errors)}
        lacking = {text for text in statements if any(arch not in archs for archs, _ in requirements(*parse(text)))}
        assert lacking == refused, arch


@pytest.mark.parametrize(
    ("line", "has", "lacks"),
    [
        ('asm sideeffect "s_wait_loadcnt 0", ""()', "gfx1201", "gfx950"),
        ('asm sideeffect "s_wait_tensorcnt 0", ""()', "gfx1250", "gfx950"),
        ('asm sideeffect "s_barrier_signal -1\\0As_barrier_wait -1", ""()', "gfx1201", "gfx950"),
        ('asm sideeffect "s_wait_asynccnt 0", ""()', "gfx1250", "gfx1201"),
        ('asm sideeffect "s_waitcnt vmcnt(0)", ""()', "gfx1201", "gfx1250"),
        ('asm sideeffect "buffer_wbl2", ""()', "gfx90a", "gfx1100"),
        ("@llvm.amdgcn.s.waitcnt(i32 0)", "gfx1201", "gfx1250"),
        ("@llvm.amdgcn.s.wait.dscnt(i16 0)", "gfx1201", "gfx1100"),
        ("@llvm.amdgcn.s.barrier.signal(i32 -1)", "gfx1250", "gfx942"),
    ],
)
def test_what_an_architecture_lacks_is_the_kernels_error(line, has, lacks):
    text = kernel("", f"call void {line}")
    assert run(text, arch=has) == []
    with pytest.raises(LaunchError, match=rf"(?s)error: k.py:1: {lacks}.* cannot run .*only .*{has}"):
        run(text, arch=lacks)
