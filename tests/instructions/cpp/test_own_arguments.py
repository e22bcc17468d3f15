"""Structs that are passed by value, which clang makes `byref` parameters."""

import struct

import numpy as np
import pytest

from irguard.findings import Kind, LaunchError
from tests.emulator.harness import Bench
from tests.emulator.sources import kernel, kinds

TYPE = "{ ptr, [4 x i32] }"
PARAMETERS = f"gptr %out, ptr addrspace(4) byref({TYPE}) align 8 %s, ptr addrspace(4) byref({TYPE}) align 8 %t"
INDEXED = f"""%at = getelementptr {TYPE}, ptr addrspace(4) %s, i32 0, i32 1, i32 %tid
    %r = load i32, ptr addrspace(4) %at, align 4"""


def launch(body, threads):
    """Each struct points to three words, and holds four."""
    bench, out = Bench(), np.zeros(threads, np.int32)
    address = bench.buffer(np.int32([7, 8, 9])).ctypes.data
    structs = [struct.pack("<Q4i", address, *range(start, start + 4)) for start in (10, 20)]
    text = kernel(PARAMETERS, f"{body}\n%mine = at i32 %out, %tid\nstore i32 %r, gptr %mine, align 4")
    findings = bench.run(bench.launch(text, out, *structs, block=threads))
    return out.tolist(), kinds(findings)


def test_a_field_at_a_fixed_place():
    assert launch(INDEXED.replace("%tid", "2").replace("%s", "%t"), 2) == ([22, 22], [])


def test_each_lane_reads_its_own_element():
    assert launch(INDEXED, 4) == ([10, 11, 12, 13], [])


def test_an_index_past_the_end_is_found_though_another_struct_follows():
    with pytest.raises(LaunchError, match="lane 4: reads 4 bytes at offset 24; the argument has 24 bytes") as raised:
        launch(INDEXED, 5)
    assert raised.value.finding.kind is Kind.OUT_OF_BOUNDS


def test_lanes_choose_between_two_structs_through_a_flat_pointer():
    body = """%odd = trunc i32 %tid to i1
        %either = select i1 %odd, ptr addrspace(4) %t, ptr addrspace(4) %s
        %flat = addrspacecast ptr addrspace(4) %either to ptr
        %at = getelementptr i8, ptr %flat, i32 12
        %r = load i32, ptr %at, align 4"""
    assert launch(body, 2) == ([11, 21], [])


def test_a_pointer_in_a_struct_is_held_to_its_tensor():
    body = """%data = load ptr, ptr addrspace(4) %s, align 8
        %at = getelementptr i32, ptr %data, i32 %tid
        %r = load i32, ptr %at, align 4"""
    assert launch(body, 3) == ([7, 8, 9], [])
    assert launch(body, 4)[1] == ["out-of-bounds"]


def test_a_private_copy_of_a_struct():
    body = f"""%copy = alloca {TYPE}, align 8, addrspace(5)
        call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) %copy, ptr addrspace(4) %t, i64 24, i1 false)
        {INDEXED.replace("addrspace(4)", "addrspace(5)").replace("%s", "%copy")}"""
    assert launch(body, 4) == ([20, 21, 22, 23], [])


def test_a_flat_pointer_leads_some_lanes_to_a_struct_and_others_to_a_tensor():
    body = """%odd = trunc i32 %tid to i1
        %first = addrspacecast ptr addrspace(4) %s to ptr
        %second = load ptr, ptr addrspace(4) %s, align 8
        %either = select i1 %odd, ptr %first, ptr %second
        %at = getelementptr i32, ptr %either, i32 2
        %r = load i32, ptr %at, align 4"""
    assert launch(body, 2) == ([9, 10], [])
    assert launch(body.replace("i32 2", "i32 3"), 2)[1] == ["out-of-bounds"]
