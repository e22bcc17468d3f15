import numpy as np
import pytest

from tests.emulator.harness import run
from tests.emulator.sources import kernel, kinds

INF, NAN = float("inf"), float("nan")
BITS = "%r = bitcast float %f to i32"


@pytest.mark.parametrize(
    ("value", "lines", "is_undefined"),
    [
        (INF, f"%f = fadd ninf float %v, 1.0\n{BITS}", True),
        (INF, f"%f = fadd nnan contract float %v, 1.0\n{BITS}", False),
        (INF, f"%f = fsub nnan float %v, %v\n{BITS}", True),
        (NAN, f"%f = fadd ninf float %v, 1.0\n{BITS}", False),
        (3e38, f"%f = fadd fast float %v, %v\n{BITS}", True),
        (INF, f"%f = fdiv fast float 1.0, %v\n{BITS}", True),
        (NAN, "%c = fcmp nnan uno float %v, %v\n%r = zext i1 %c to i32", True),
        (INF, f"%g = fadd fast float %v, 1.0\n%f = select i1 %odd, float 0.0, float %g\n{BITS}", False),
        (INF, f"%f = select fast i1 %odd, float 0.0, float %v\n{BITS}", False),
        (2.0**31, "%r = fptosi float %v to i32", True),
        (-(2.0**31), "%r = fptosi float %v to i32", False),
        (NAN, "%r = fptosi float %v to i32", True),
        (-0.5, "%r = fptoui float %v to i32", False),
        (-1.0, "%r = fptoui float %v to i32", True),
        (1e10, "%l = fptosi float %v to i64\n%r = trunc i64 %l to i32", False),
        (1e10, "%r = call i32 @llvm.fptosi.sat.i32.f32(float %v)", False),
        (-3.0, "%b = fptoui float %v to i8\n%r = zext i8 %b to i32", False),
    ],
)
def test_poison_that_is_stored(value, lines, is_undefined):
    body = f"""%odd = icmp eq i32 %tid, 5
        %p = at float %x, %tid
        %v = load float, gptr %p
        {lines}
        %to = at i32 %out, %tid
        store i32 %r, gptr %to"""
    x = np.ones(64, np.float32)
    x[5] = value
    findings = run(kernel("gptr %x, gptr %out", body), x, np.zeros(64, np.int32))
    assert kinds(findings) == ["undefined-value"] * is_undefined
    assert all(finding.line == 4 and "lane 5" in finding.message for finding in findings)


def test_never_written_memory_is_not_taken_for_a_nan():
    body = "%v = load float, lptr @lds\n%f = fadd fast float %v, 1.0\nstore float %f, gptr %out"
    assert kinds(run(kernel("gptr %out", body), np.zeros(1, np.float32))) == ["uninitialized"]
