import struct

import pytest

from irguard.ir import Location, Module, ParseError, types
from irguard.ir.model import Constant, Expression, InlineAsm, Local, Symbol
from irguard.ir.types import F32, I1, I32, Array, Pointer, Struct, Vector


def parse(line):
    return Module(f"define void @f() {{\n  {line}\n}}").function("f").blocks["0"][0]


@pytest.mark.parametrize(
    ("literal", "bits"),
    [
        ("float 2.000000e+00", 0x40000000),
        ("float 0x3F1A36E2E0000000", 0x38D1B717),
        ("float f0x38D1B717", 0x38D1B717),
        ("float 1.000000e-01", struct.unpack("I", struct.pack("f", 0.1))[0]),
        ("float 0x1.8p1", 0x40400000),
        ("float -inf", 0xFF800000),
        ("float +qnan", 0x7FC00000),
        ("float -nan(0x5)", 0xFFC00005),
        ("float +snan(0x1)", 0x7F800001),
        ("float 0x7FF8000000000000", 0x7FC00000),
        ("half 0xH3C00", 0x3C00),
        ("half 1.5", 0x3E00),
        ("bfloat 0xR3F80", 0x3F80),
        ("bfloat -0.000000e+00", 0x8000),
        ("double 0x3FF0000000000001", 0x3FF0000000000001),
        ("i8 -1", 0xFF),
        ("i128 -2", 2**128 - 2),
        ("i1 true", 1),
        ("<4 x i32> zeroinitializer", 0),
        ("<4 x i32> poison", None),
    ],
)
def test_constants_are_read_as_bits(literal, bits):
    assert parse(f"ret {literal}").operands[0].value == bits


def test_vector_constants_and_flags():
    add = parse("%1 = fadd nnan contract <2 x float> splat (float 1.0), <float 0.0, float poison>, !dbg !4")
    assert (add.result, add.type, add.flags, add.debug) == ("1", Vector(F32, 2), ("nnan", "contract"), "!4")
    assert [[element.value for element in vector.value] for vector in add.operands] == [[0x3F800000] * 2, [0, None]]


def test_nested_constant_expressions():
    add = parse("%1 = add i32 sub (i32 ptrtoint (ptr addrspace(3) @a to i32), i32 2048), %0")
    difference = add.operands[0]
    assert isinstance(difference, Expression)
    assert difference.instruction.operands[0].instruction.operands == (Symbol(Pointer(3), "a"),)
    assert difference.instruction.operands[1] == Constant(I32, 2048)


def test_calls_drop_their_attributes():
    call = parse(
        "%2 = tail call noundef range(i32 0, 64) i32 @llvm.x(ptr addrspace(8) readonly align 4 %1, i32 immarg 3) #2"
    )
    assert (call.callee, call.type) == ("llvm.x", I32)
    assert call.operands == (Local(Pointer(8), "1"), Constant(I32, 3))


def test_inline_assembly_keeps_commas_and_brackets():
    call = parse(r'%2 = call { i32, i32 } asm sideeffect "a $0, ($1\0A\09b", "=v,=v,~{m0}"(i32 %1), !srcloc !3')
    assert call.asm == InlineAsm("a $0, ($1\n\tb", "=v,=v,~{m0}")
    assert call.type == Struct((I32, I32))


def test_atomics():
    swap = parse('%3 = cmpxchg weak ptr %0, i32 0, i32 %1 syncscope("agent") acq_rel monotonic, align 4')
    assert (swap.type, swap.scope, swap.align) == (Struct((I32, I1)), "agent", 4)
    assert swap.flags == ("acq_rel", "monotonic", "weak")
    assert parse("%1 = atomicrmw volatile fadd ptr %0, float 1.0 release").flags == ("fadd", "release", "volatile")


MODULE = """
%pair = type { i8, <3 x float> }
@tile = external dso_local addrspace(3) global [4 x [2 x i16]], align 16
@"a b" = internal unnamed_addr addrspace(4) constant [2 x i8] c"\\01z"

define internal i32 @helper(%pair %p) {
  ret i32 1
}

define amdgpu_kernel void @k(ptr addrspace(1) noalias %0, <{ i8, i32 }> %1, i32 %n) #0 !dbg !3 {
  switch i32 %n, label %3 [
    i32 1, label %"odd name"
    i32 -1, label %3
  ], !dbg !5

"odd name":                                       ; preds = %2
  br label %3, !dbg !7

3:
  %4 = phi <2 x i32> [ <i32 1, i32 2>, %2 ], [ zeroinitializer, %"odd name" ]
  ret void
}
!1 = !DIFile(filename: "outer.py", directory: "/src")
!2 = !DIFile(filename: "/lib/in, ner.py", directory: "")
!3 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 9)
!4 = distinct !DILexicalBlockFile(scope: !3, file: !2, discriminator: 0)
!5 = !DILocation(line: 30, column: 2, scope: !4, inlinedAt: !6)
!6 = !DILocation(line: 12, scope: !3)
!7 = !DILocation(line: 0, scope: !4, inlinedAt: !6)
"""


def test_functions_and_blocks():
    module = Module(MODULE)
    kernel = module.function("k")
    assert module.defines("helper") and not module.defines("tile")
    assert list(kernel.blocks) == ["2", "odd name", "3"]
    switch, phi = kernel.blocks["2"][0], kernel.blocks["3"][0]
    assert switch.labels == ("3", "odd name", "3")
    assert [case.value for case in switch.operands[1:]] == [1, 2**32 - 1]
    assert phi.labels == ("2", "odd name")


def test_variables_and_layout():
    module = Module(MODULE)
    tile, table = module.variables.values()
    assert (tile.space, tile.align, tile.type, tile.initializer) == (3, 16, Array(Array(types.I16, 2), 4), None)
    assert (table.name, table.constant, [byte.value for byte in table.initializer.value]) == ("a b", True, [1, 122])
    pair, packed = module.function("helper").parameters[0].type, module.function("k").parameters[1].type
    assert (types.field_offsets(pair), types.store_size(pair)) == ((0, 16), 32)
    assert (types.field_offsets(packed), types.store_size(packed)) == ((0, 1), 5)


def test_a_location_is_the_innermost_that_has_a_line():
    module = Module(MODULE)
    assert module.location("!5") == Location("/lib/in, ner.py", 30)
    assert module.location("!7") == Location("/src/outer.py", 12)
    assert [[frame.line for frame in module.debug.stack(node)] for node in ("!5", "!7")] == [[30, 12], [12]]
    assert module.location(None) == Location()


def test_source_frames_are_the_lines_that_locations_name():
    assert Module(MODULE).source_frames() == {("/lib/in, ner.py", 30), ("/src/outer.py", 12)}


def test_bad_text_is_named():
    with pytest.raises(ParseError, match="%1 = add i32 one, 2"):
        parse("%1 = add i32 one, 2")
