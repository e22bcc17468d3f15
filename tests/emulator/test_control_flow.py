import numpy as np
import pytest

from irguard.findings import LaunchError, Unsupported
from tests.emulator.harness import Bench, run
from tests.emulator.sources import kernel

STORE = "%g = mul i32 %bid, 100\n%i = add i32 %g, %tid\n%to = at i32 %out, %i\nstore i32 %r, gptr %to"


def results(body, groups=1, extra="", **options):
    """The %r of each of 100 threads, so that the last wave is partly empty."""
    out = np.zeros((groups, 100), np.int32)
    assert run(kernel("gptr %out", f"{body}\n{STORE}", extra), out, grid=groups, block=100, **options) == []
    return out


def collatz(n):
    return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


@pytest.mark.parametrize("arch", ["gfx950", "gfx1201"])
def test_each_lane_leaves_a_divergent_loop_with_its_own_values(arch):
    body = """%t = add i32 %tid, %bid
        %start = add i32 %t, 1
        br label %head
        head:
        %n = phi i32 [ %start, %entry ], [ %next, %latch ]
        %r = phi i32 [ 0, %entry ], [ %more, %latch ]
        %done = icmp eq i32 %n, 1
        br i1 %done, label %exit, label %body
        exit:
        br label %end
        body:
        %odd = trunc i32 %n to i1
        br i1 %odd, label %triple, label %halve
        triple:
        %thrice = mul i32 %n, 3
        %up = add i32 %thrice, 1
        br label %latch
        halve:
        %down = lshr i32 %n, 1
        br label %latch
        latch:
        %next = phi i32 [ %up, %triple ], [ %down, %halve ]
        %more = add i32 %r, 1
        br label %head
        end:"""
    expected = [[collatz(thread + group + 1) for thread in range(100)] for group in range(3)]
    assert results(body, 3, arch=arch).tolist() == expected


def test_phis_swap_at_once():
    body = """br label %loop
        loop:
        %r = phi i32 [ 1, %entry ], [ %s, %loop ]
        %s = phi i32 [ 2, %entry ], [ %r, %loop ]
        %n = phi i32 [ 0, %entry ], [ %m, %loop ]
        %m = add i32 %n, 1
        %again = icmp ult i32 %n, %tid
        br i1 %again, label %loop, label %end
        end:"""
    assert results(body).tolist() == [[1, 2] * 50]


def test_calls_with_a_switch_and_a_struct_result():
    helper = """define internal { i32, i32 } @pick(i32 %x) {
  switch i32 %x, label %other [
    i32 0, label %zero
    i32 2, label %zero
  ]
zero:
  ret { i32, i32 } { i32 5, i32 7 }
other:
  %s = insertvalue { i32, i32 } zeroinitializer, i32 %x, 1
  ret { i32, i32 } %s
}"""
    body = """%a = call { i32, i32 } @pick(i32 %tid)
        %x = extractvalue { i32, i32 } %a, 1
        %y = sub i32 %x, 1
        %b = call { i32, i32 } @pick(i32 %y)
        %r = extractvalue { i32, i32 } %b, 1"""
    assert results(body, extra=helper)[0, :6].tolist() == [6, 7, 6, 7, 3, 4]


def test_three_dimensional_ids():
    ids = [f"%{n}{axis} = call i32 @llvm.amdgcn.work{n}.id.{axis}()" for n in ("item", "group") for axis in "xyz"]
    body = "\n".join(ids) + (
        "\n%to = getelementptr [3 x [2 x [2 x [3 x [5 x i8]]]]], gptr %out, "
        "i32 %groupz, i32 %groupy, i32 %groupx, i32 %itemz, i32 %itemy, i32 %itemx"
        "\n%old = atomicrmw add gptr %to, i8 1 monotonic"
    )
    out = np.zeros((4, 3, 2, 2, 3, 5), np.int8)
    assert run(kernel("gptr %out", body), out, grid=(2, 3, 4), block=(5, 3, 2)) == []
    assert (out == 1).all()


@pytest.mark.parametrize(
    ("arch", "barrier"),
    [
        ("gfx950", "barrier"),
        ("gfx1201", "call void @llvm.amdgcn.s.barrier.signal(i32 -1)\ncall void @llvm.amdgcn.s.barrier.wait(i16 -1)"),
    ],
)
def test_a_barrier_counts_waves_at_any_barrier_and_finished_waves_drop_out(arch, barrier):
    body = """%mine = at i32 @lds, %tid
        switch i32 %wave, label %end [ i32 0, label %reader i32 1, label %writer ]
        reader:
        barrier
        %j = add i32 %tid, 64
        %theirs = at i32 @lds, %j
        %v = load i32, lptr %theirs
        %to = at i32 %out, %tid
        store i32 %v, gptr %to
        barrier
        br label %end
        writer:
        store i32 %tid, lptr %mine
        fence syncscope("workgroup") release
        {}
        br label %end
        end:"""
    out = np.zeros(64, np.int32)
    assert run(kernel("gptr %out", body.format(barrier)), out, block=192, arch=arch) == []
    assert out.tolist() == list(range(64, 128))


def failure(body, *args, bench=None, **launch):
    bench = bench or Bench()
    with pytest.raises(LaunchError) as caught:
        bench.run(bench.launch(kernel("gptr %out", body), np.zeros(100, np.int32), *args, **launch))
    return caught.value.finding


def test_only_an_active_lane_can_divide_by_zero():
    finding = failure(f"%d = sub i32 %tid, 70\n%r = sdiv i32 7, %d\n{STORE}", block=100)
    assert (finding.kind.value, finding.file, finding.line) == ("error", "k.py", 2)
    assert finding.message == "integer division by zero\nworkgroup (0, 0, 0), wave 1, lane 6"
    assert results("%d = sub i32 %tid, 100\n%r = sdiv i32 700, %d")[0, 99] == -700


def test_a_long_loop_ends_on_the_step_budget():
    body = """br label %loop
        loop:
        %r = phi i32 [ 0, %entry ], [ %n, %loop ]
        %n = add i32 %r, 2
        %again = icmp ne i32 %n, 7000
        br i1 %again, label %loop, label %end
        end:"""
    finding = failure(body, bench=Bench(step_budget=1000))
    assert finding.kind.value == "error"
    assert "did not end within 1000 steps" in finding.message


def test_a_trap():
    assert "reached `llvm.trap`" in failure("call void @llvm.trap()").message


@pytest.mark.parametrize(
    ("launch", "kind"),
    [
        ({"grid": (1, -2)}, "illegal-launch"),
        ({"dynamic_lds": 160 * 1024 + 4}, "resource-limit"),
    ],
)
def test_a_launch_that_the_card_would_refuse(launch, kind):
    assert failure("barrier", **launch).kind.value == kind


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("call void @llvm.amdgcn.ds.gws.init(i32 0, i32 0)", "llvm.amdgcn.ds.gws.init"),
        ("%p = va_arg ptr null, i32", "va_arg"),
        ("%x = mul i128 1, 2", "mul"),
    ],
)
def test_anything_else_is_unsupported_with_its_line(line, name):
    with pytest.raises(Unsupported) as caught:
        run(kernel("", f"barrier\n{line}"))
    assert (caught.value.instruction, caught.value.finding.line) == (name, 2)
