import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import Kind, LaunchError, Unsupported
from tests.instructions.support import THREADS, evaluate, execute, lds, unwritten, words

THREAD = np.arange(THREADS)
ARRAYS = """
    %other = alloca i32, i64 2, align 4, addrspace(5)
    %array = alloca [4 x i32], align 16, addrspace(5)
    call void @llvm.lifetime.start.p5(ptr addrspace(5) %array)
    store <4 x i32> %a, ptr addrspace(5) %array, align 16
    store i64 -1, ptr addrspace(5) %other, align 4
    %at = getelementptr i32, ptr addrspace(5) %array, i32 %b
"""
READ = "%r = load i32, ptr addrspace(5) %at, align 4"
WRITE = "store i32 0, ptr addrspace(5) %at\n%r = load i32, ptr addrspace(5) %array"


def operands(index):
    return ("<4 x i32>", words(4)), ("i32", np.int32(index))


def test_each_lane_indexes_its_own_array():
    values, index = operands(THREAD % 4)
    assert_array_equal(evaluate(ARRAYS + READ, "i32", values, index), values[1][THREAD, THREAD % 4])


def test_a_store_in_a_divergent_loop_changes_only_its_own_lanes():
    body = f"""{ARRAYS}
        br label %loop
        loop:
        %i = phi i32 [ 0, %body ], [ %next, %loop ]
        %slot = getelementptr i32, ptr addrspace(5) %array, i32 %i
        store i32 %i, ptr addrspace(5) %slot, align 4
        %next = add i32 %i, 1
        %again = icmp ult i32 %i, %b
        br i1 %again, label %loop, label %done
        done:
        %r = load <4 x i32>, ptr addrspace(5) %array, align 16"""
    values, index = operands(THREAD % 4)
    want = np.where(np.arange(4) <= THREAD[:, None] % 4, np.arange(4), values[1])
    assert_array_equal(evaluate(body, "<4 x i32>", values, index, count=4), want)


@pytest.mark.parametrize(("action", "access"), [("reads", READ), ("writes", WRITE)])
@pytest.mark.parametrize("index", [-1, 4])
def test_an_index_outside_the_array_is_found_though_another_array_is_near(index, action, access):
    wrong = np.where(THREAD == 5, index, 0)
    evaluate(ARRAYS + access, "i32", *operands(wrong), active=THREAD != 5)
    message = f"lane 5: {action} 4 bytes at offset {4 * index}; the array has 16 bytes"
    with pytest.raises(LaunchError, match=message) as raised:
        evaluate(ARRAYS + access, "i32", *operands(wrong))
    assert raised.value.finding.kind is Kind.OUT_OF_BOUNDS


@pytest.mark.parametrize(("index", "findings"), [(0, ["uninitialized"]), (1, [])])
def test_unwritten_lds_is_followed_through_a_private_array(index, findings):
    body = f"{ARRAYS}{unwritten('x', 'i32')}\nstore i32 %x, ptr addrspace(5) %array, align 4\n{READ}"
    assert execute(body, "i32", *operands(np.full(THREADS, index)), prologue=lds(4))[1] == findings


def test_a_huge_array_is_refused():
    with pytest.raises(Unsupported, match="8000 private bytes"):
        evaluate("%at = alloca [2000 x i32], align 4, addrspace(5)\n" + READ, "i32")


FLAT = "%flat = addrspacecast ptr addrspace(5) %at to ptr\n"
EITHER = f"""{FLAT}%global = addrspacecast ptr addrspace(1) %b.at to ptr
    %odd = trunc i32 %thread to i1
    %either = select i1 %odd, ptr %flat, ptr %global
"""


def test_a_flat_pointer_to_an_array_is_held_to_its_bounds():
    values, index = operands(THREAD % 4)
    body = f"{ARRAYS}{FLAT}%r = load i32, ptr %flat, align 4"
    assert_array_equal(evaluate(body, "i32", values, index), values[1][THREAD, THREAD % 4])
    with pytest.raises(LaunchError, match="lane 4: reads 4 bytes at offset 16; the array has 16 bytes"):
        evaluate(body, "i32", *operands(THREAD))


def test_a_flat_pointer_leads_some_lanes_to_an_array_and_others_to_a_tensor():
    values, index = operands(THREAD % 4)
    got = evaluate(f"{ARRAYS}{EITHER}%r = load i32, ptr %either, align 4", "i32", values, index)
    assert_array_equal(got, np.where(THREAD % 2, values[1][THREAD, THREAD % 4], THREAD % 4))
    for pointer, want in (("(5) %at", values[1][THREAD, THREAD % 4]), ("(1) %b.at", THREAD % 4)):
        body = f"{ARRAYS}{EITHER}store i32 99, ptr %either, align 4\n%r = load i32, ptr addrspace{pointer}, align 4"
        assert_array_equal(evaluate(body, "i32", values, index), np.where(("5" in pointer) == THREAD % 2, 99, want))


def test_a_flat_pointer_to_an_array_can_be_kept_in_another():
    values, index = operands(THREAD % 4)
    body = f"""{ARRAYS}{FLAT}store ptr %flat, ptr addrspace(5) %other, align 4
        %kept = load ptr, ptr addrspace(5) %other, align 4
        %r = load i32, ptr %kept, align 4"""
    assert_array_equal(evaluate(body, "i32", values, index), values[1][THREAD, THREAD % 4])


def test_is_private():
    body = f"{ARRAYS}{EITHER}%is = call i1 @llvm.amdgcn.is.private(ptr %either)\n%r = zext i1 %is to i32"
    assert_array_equal(evaluate(body, "i32", *operands(THREAD % 4)), THREAD % 2)
