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
