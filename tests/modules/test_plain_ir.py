"""`irguard.ir_module`, with nothing installed but irguard."""

import ctypes
from pathlib import Path

import pytest
import torch

import irguard
from tests.modules.support import SCALE, line_of
from tests.support import Project

WITH_A_STRUCT = """
%pair = type { i8, ptr addrspace(1), [3 x i32] }
@calls = addrspace(1) global i32 5
define amdgpu_kernel void @pick(ptr addrspace(4) byref(%pair) align 8 %pair, half %h, i1 %flag, i64 %big) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %field = getelementptr %pair, ptr addrspace(4) %pair, i32 0, i32 1
  %out = load ptr addrspace(1), ptr addrspace(4) %field
  %element = getelementptr %pair, ptr addrspace(4) %pair, i32 0, i32 2, i32 %lane
  %value = load i32, ptr addrspace(4) %element
  %whole = fptosi half %h to i32
  %high = lshr i64 %big, 32
  %narrow = trunc i64 %high to i32
  %chosen = select i1 %flag, i32 %whole, i32 %narrow
  %sum = add i32 %value, %chosen
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %at
  %old = atomicrmw add ptr addrspace(1) @calls, i32 1 monotonic
  ret void
}
define amdgpu_kernel void @count(ptr addrspace(1) %out) {
  %calls = load i32, ptr addrspace(1) @calls
  store i32 %calls, ptr addrspace(1) %out
  ret void
}
"""


class Pair(ctypes.Structure):
    _fields_ = (("tag", ctypes.c_char), ("out", ctypes.c_void_p), ("values", ctypes.c_int * 3))


def scale(text, *args, grid=2, block=64):
    with irguard.emulate("gfx942"):
        x, out = torch.arange(200.0), torch.empty(200)
        irguard.ir_module(text)["scale"](*(args or (x, out, 2.0, 200)), grid=grid, block=block)
    return x, out


def test_a_kernel_runs():
    x, out = scale(SCALE)
    assert torch.equal(out, 2 * x)


def test_numbers_structs_and_variables():
    module = irguard.ir_module(WITH_A_STRUCT)
    with irguard.emulate("gfx950"):
        out = torch.zeros(3, dtype=torch.int32)
        module["pick"](Pair(b"a", out.data_ptr(), (1, 2, 3)), 10, True, 0, grid=(1,), block=(3,))
        assert out.tolist() == [11, 12, 13]
        module["pick"](Pair(b"a", out.data_ptr(), (1, 2, 3)), 0.0, False, 7 << 32, grid=1, block=3)
        assert out.tolist() == [8, 9, 10]
        module["count"](out, grid=1, block=1)
        assert out[0] == 5 + 6


def test_a_finding_names_the_field_of_a_struct_and_its_line_in_this_file():
    with pytest.raises(irguard.LaunchError, match="store to `argument 0, byte 8`") as raised, irguard.emulate("gfx950"):
        out = torch.zeros(2, dtype=torch.int32)
        irguard.ir_module(WITH_A_STRUCT)["pick"](Pair(b"a", out.data_ptr()), 0, 0, 0, grid=1, block=3)
    finding = raised.value.finding
    assert (finding.file, finding.line) == (__file__, line_of(Path(__file__).read_text(), "store i32 %" + "sum"))


def test_a_finding_in_built_text_points_to_a_copy_and_to_the_line_that_gave_it():
    with pytest.raises(irguard.LaunchError, match="store to `out`") as raised:
        scale(SCALE.replace("icmp slt", "icmp sle"))
    own, giver = raised.value.finding.stack
    assert "store float" in Path(own.file).read_text().splitlines()[own.line - 1] and giver.file == __file__


def test_a_file_as_an_editor_on_windows_saves_it(tmp_path):
    (file := tmp_path / "scale.ll").write_bytes(
        b"\xef\xbb\xbf" + SCALE.replace("slt", "sle").replace("\n", "\r\n").encode()
    )
    with pytest.raises(irguard.LaunchError) as raised:
        scale(file)
    assert (raised.value.finding.file, raised.value.finding.line) == (str(file), line_of(SCALE, "store float"))


BAD_TEXT = {
    "an opcode": ("fmul float", "fmull float", "does not parse: expected instruction opcode"),
    "a type": ("fmul float %value", "fmul double %value", "does not parse: '%value' defined with type 'float'"),
    "a value that nothing defines": ("%value, %factor", "%value, %fact", "use of undefined value '%fact'"),
    "a block that is not there": ("label %body, label %end", "label %body, label %exit", "undefined value '%exit'"),
    "a missing comma": ("%i, %n", "%i %n", "does not parse: expected ','"),
    "a name used twice": ("%next = add i32 %i", "%to = add i32 %i", "multiple definition of local value named 'to'"),
    "a use before its definition": (
        "mul i32 %group, 64",
        "mul i32 %next, 64",
        "does not verify: Instruction does not dom",
    ),
    "a phi that lacks a block": (", [ %next, %body ]", "", "does not verify: PHINode should have one entry"),
    "another target": ("amdgcn-amd-amdhsa", "nvptx64-nvidia-cuda", "another target"),
    "another card": (
        "i32 %n) {\nentry:\n  %lane",
        'i32 %n) "target-cpu"="gfx950" { entry: %lane',
        "the card is gfx942",
    ),
}


@pytest.mark.parametrize("mistake", BAD_TEXT)
def test_bad_text_is_refused_at_its_line(mistake):
    old, new, words = BAD_TEXT[mistake]
    with pytest.raises(irguard.CompileError, match=words) as raised:
        scale(SCALE.replace(old, new))
    assert raised.value.irguard_finding.line == line_of(SCALE, old.partition("\n")[0])


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("", irguard.CompileError, "defines no kernel"),
        (SCALE.replace("amdgpu_kernel ", ""), irguard.CompileError, "defines no kernel"),
        (SCALE[: SCALE.index("end:")], irguard.CompileError, "does not parse"),
        ("scale.ll", TypeError, r"ir_module\(Path\('scale.ll'\)\)"),
        (SCALE.encode(), TypeError, "got bytes"),
        (Path("absent.ll"), FileNotFoundError, "absent.ll"),
        (SCALE.replace("@scale", "@other"), LookupError, "no kernel `scale`; it has other"),
    ],
)
def test_what_is_no_module_of_that_kernel(text, error, words):
    with pytest.raises(error, match=words):
        scale(text)


X = torch.zeros(4)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((X, X, 2.0), r"`scale\(ptr x, ptr out, float factor, i32 n\)` takes 4 arguments, and got 3"),
        ((X, X, 2.0, 4.0), "argument 4 of .*: it takes an integer, and got float"),
        ((X, X, 2.0, 2**32), "4,294,967,296 does not fit in 32 bits"),
        ((X, X, X, 4), "argument 3 of .*: it takes a number, and got Tensor"),
        ((X, 2.0, 2.0, 4), "argument 2 of .*: it takes a tensor, an address or None, and got float"),
        ((X, X.numpy(), 2.0, 4), "got ndarray"),
        ((X, X, 2.0, Pair()), "it takes 4 bytes, and Pair has 32"),
    ],
)
def test_wrong_arguments(args, words):
    with pytest.raises(TypeError, match=words):
        scale(SCALE, *args)


@pytest.mark.parametrize("grid", [(), (1, 1, 1, 1), 1.5, (2.0,), "2"])
def test_a_wrong_grid(grid):
    with pytest.raises(TypeError, match="grid"):
        scale(SCALE, grid=grid)


def test_with_no_card_and_no_emulator_the_error_says_what_to_do():
    with pytest.raises(RuntimeError, match="--irguard-emulate"):
        irguard.ir_module(SCALE)["scale"](X, X, 2.0, 4, grid=1, block=64)


SUITE = """
from pathlib import Path

import torch

import irguard

module = irguard.ir_module(Path("scale.ll"))


@irguard.suite(configs={"plain": {}}, archs=["gfx942", "gfx1201"])
def scale():
    def reference(x, out):
        out[:] = 2 * x

    args = {"x": irguard.Input((200,), torch.float32), "out": irguard.Output((200,), torch.float32)}
    launch = lambda x, out: module["scale"](x, out, 2.0, len(x), grid=2, block=64)
    yield irguard.Case("ragged", args, launch=launch, reference=reference)
"""


@pytest.mark.slow
def test_a_suite_is_blessed_checked_and_reviewed(tmp_path):
    project = Project(tmp_path)
    project.write("suites.py", SUITE)
    project.write("scale.ll", SCALE)
    assert (report := project.irguard("bless", "--write")).code == 0, report
    (golden,) = project.goldens().values()
    assert b"IR: {release: text" in golden and b"scale: {vgprs: " in golden and b"x: 8 GiB" in golden
    project.git("init", "-q"), project.git("add", "."), project.git("commit", "-qm", "first")
    project.write("scale.ll", "; moved\n" + SCALE.replace("%value", "%loaded"))
    assert project.irguard("check").code == 0
    project.edit("scale.ll", "fmul float", "fadd float")
    assert set(project.irguard("check", "--json").statuses.values()) == {"drift"}
    diff = project.irguard("diff").out
    assert "results differ" in diff and f"scale.ll:{line_of(SCALE, 'fmul') + 1}" in diff, diff
    assert project.irguard("bless", "--json").kinds("scale/plain/gfx942") == {"wrong-output"}
    project.write("scale.ll", SCALE.replace("  ret void", '  call void asm sideeffect "s_nonsense", ""()\n  ret void'))
    refused = project.irguard("bless", "--json")
    assert "back end rejects `scale`" in refused.messages("scale/plain/gfx942"), refused
