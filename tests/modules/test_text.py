"""Reading IR that LLVM did not print, and what its hash ignores."""

import contextlib
import random
import re

import pytest

from irguard.findings import LaunchError
from irguard.frontends.modules.images import ANY_ARCH, Image
from irguard.frontends.modules.programs import LoadedModule
from irguard.ir import Module, ParseError
from irguard.ir.layout import laid_out
from irguard.kernel.decoded import load_kernel
from irguard.model import Fingerprint, target_for
from tests.modules.support import SCALE

RICH = """\
%pair = type { float, [2 x i32] }
@tile = internal addrspace(3) global [64 x float] undef, align 4
@table = private addrspace(4) constant <{ i8, [2 x i8] }> <{ i8 1, [2 x i8] c"a;" }>
define internal { i32, float } @helper(i32 %a) alwaysinline {
  %r = insertvalue { i32, float } { i32 0, float 1.0e+00 }, i32 %a, 0
  ret { i32, float } %r
}
define amdgpu_kernel void @scale(ptr addrspace(1) %out, ptr addrspace(4) byref(%pair) align 4 %p, i32 %n) #0 {
entry:
  %both = call { i32, float } @helper(i32 %n)
  %k = extractvalue { i32, float } %both, 0
  switch i32 %k, label %end [ i32 0, label %zero
                              i32 1, label %end ]
zero:
  %f = load float, ptr addrspace(4) %p, align 4, !invariant.load !0
  store float %f, ptr addrspace(3) getelementptr inbounds ([64 x float], ptr addrspace(3) @tile, i32 0, i32 3)
  %old = atomicrmw add ptr addrspace(1) %out, i32 1 syncscope("agent") monotonic, align 4
  %b = load i8, ptr addrspace(4) @table
  %v = tail call i32 asm sideeffect "v_mov_b32 $0, $1 ; %k", "=v,v"(i32 %old)
  %w = shufflevector <2 x i32> <i32 1, i32 2>, <2 x i32> poison, <2 x i32> zeroinitializer
  fence syncscope("workgroup") release
  br label %end
end:
  %z = phi [2 x i32] [ zeroinitializer, %entry ], [ zeroinitializer, %entry ], [ [i32 1, i32 2], %zero ]
  ret void
}
attributes #0 = { nounwind "amdgpu-flat-work-group-size"="1,64" }
!0 = !{}
"""
TOKEN = re.compile(r'[%@!c]?"[^"]*"|[%@!#]?[-+\w.$]+:?|\S')


def printed(text):
    return "".join(f"{line.text}\n" for line in laid_out(text))


def program(text):
    return LoadedModule(Image("ir", {ANY_ARCH: printed(text)}, ("-O3",)), "gfx942").program("scale")


def hashes(text):
    return Fingerprint.of([program(text)])


def respaced(text, rng):
    """The same tokens, with any space, comment or none between two that need none."""
    tokens, parts = TOKEN.findall(text), []
    for token, following in zip(tokens, [*tokens[1:], ","], strict=True):
        may_touch = token in "()[]{},=" or following in "()[]{},="
        parts += [token, rng.choice([" ", "\n", "\t ", " ; a comment, with %x\n", *([""] * 4 if may_touch else [])])]
    return "".join(parts)


@pytest.mark.parametrize("text", [SCALE, RICH], ids=["scale", "rich"])
def test_no_spacing_changes_what_is_read(text):
    for seed in range(40):
        assert printed(respaced(text, random.Random(seed))) == printed(text), seed
    load_kernel(program(text).annotated_ir, "scale", target_for("gfx942"))


def test_text_as_llvm_prints_it_stays_as_it_is():
    assert printed(SCALE).splitlines() == [line for line in SCALE.splitlines() if line]


def test_a_line_knows_where_it_came_from():
    lines = laid_out("\n\ndefine void @f(i32,\n i32) {\n; why\n  add i32 %0,\n %1\n ret void }")
    assert lines[1:4] == [(6, "2:"), (6, "  %3 = add i32 %0, %1"), (8, "  ret void")]


def test_metadata_that_is_written_in_place_is_read():
    text = SCALE.replace("%from, align 4", "%from, align 4, !nontemporal !{i32 1}")
    (load,) = [it for it in Module(printed(text)).function("scale").blocks["body"] if it.opcode == "load"]
    assert (load.align, [name for name, _ in load.attachments]) == (4, ["nontemporal"])


def test_a_phi_that_cannot_be_read_is_an_error_and_not_an_empty_one():
    tight = SCALE.replace("[ %start, %entry ], [ %next, %body ]", "[%start,%entry],[%next,%body]")
    assert Module(tight).function("scale").blocks["test"][0].labels == ("entry", "body")
    with pytest.raises(ParseError, match="phi"):
        Module(SCALE.replace("[ %next, %body ]", "[ %next ]")).function("scale")


SAME = {
    "a comment": lambda text: f"; about\n{text}".replace("  ret void", "  ret void ; the end"),
    "renamed values and blocks": lambda text: re.sub(r"\b(n|out|end|zero|both)\b", r"my_\1", text),
    "quoted names": lambda text: text.replace("%out", '%"out"').replace("%n)", '%"n n")'),
    "renamed helpers, tables, LDS and types": lambda text: re.sub(r"(helper|table|tile|pair)", r"\1.7", text),
    "other numbers": lambda text: text.replace("#0", "#12").replace("!0", "!5"),
    "another kernel": lambda text: SCALE.replace("@scale", "@other").partition("\n")[2] + text,
    "moved functions": lambda text: text[text.index("define amdgpu") :] + text[: text.index("define amdgpu")],
    "a source's name": lambda text: f'source_filename = "/tmp/a.ll"\n{text}',
}
OTHER = {
    "a constant": ("i32 1 syncscope", "i32 2 syncscope"),
    "a scope": ('"agent"', '"workgroup"'),
    "a table": ('c"a;"', 'c"b;"'),
    "a helper": ("1.0e+00", "2.0e+00"),
    "an attribute": ("1,64", "1,128"),
    "assembly": ("; %k", "; %j"),
    "the order of blocks' uses": ("i32 0, label %zero", "i32 2, label %zero"),
    "a type": ("{ float, [2 x i32] }", "{ float, [3 x i32] }"),
    "the size of LDS": ("[64 x float]", "[65 x float]"),
}


@pytest.mark.parametrize("edit", SAME)
def test_what_moves_no_hash(edit):
    assert SAME[edit](RICH) != RICH and hashes(SAME[edit](RICH)) == hashes(RICH)


@pytest.mark.parametrize("edit", OTHER)
def test_what_moves_the_hash(edit):
    assert hashes(RICH.replace(*OTHER[edit])).device_ir != hashes(RICH).device_ir


def test_a_value_may_have_the_name_of_a_type():
    assert load_kernel(program(RICH.replace("%both", "%pair")).annotated_ir, "scale", target_for("gfx942"))


def mutated(text, rng):
    tokens = re.findall(rf"{TOKEN.pattern}|\s+", text)
    for _ in range(rng.randint(1, 3)):
        place, other = rng.randrange(len(tokens)), rng.choice(tokens)
        tokens[place : place + 1] = rng.choice([[], [other], [tokens[place], other], [tokens[place][:-1]]])
    return "".join(tokens)


@pytest.mark.parametrize("text", [SCALE, printed(RICH)], ids=["scale", "rich"])
def test_the_parser_meets_any_damage_with_its_own_error(text):
    for seed in range(1500):
        with contextlib.suppress(ParseError):
            module = Module(mutated(text, random.Random(seed)))
            if module.defines("scale"):
                module.function("scale")


@pytest.mark.slow
@pytest.mark.parametrize("text", [SCALE, RICH], ids=["scale", "rich"])
def test_damaged_text_is_refused_at_a_line_or_else_decoded(text):
    from irguard.findings import CompileError
    from irguard.frontends.modules import plain

    read = 0
    for seed in range(25):
        damaged = mutated(text, random.Random(seed))
        try:
            module = LoadedModule(plain.compile_text(damaged, ("-O3",)), "gfx942")
            for symbol in module.kernels:
                load_kernel((it := module.program(symbol)).annotated_ir, it.name, target_for("gfx942"))
            read += 1
        except CompileError as error:
            assert 1 <= error.irguard_finding.line <= len(damaged.splitlines()), (seed, error)
        except LaunchError as error:
            assert "syntax" not in error.finding.message, (seed, error)
    assert read


def test_a_count_may_touch_its_x():
    assert printed(RICH.replace("[2 x i32]", "[2x i32]")) == printed(RICH)
