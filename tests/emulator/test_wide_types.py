"""A type that the emulator cannot hold is `unsupported`, and never a Python error."""

import numpy as np
import pytest

from irguard.findings import Unsupported
from tests.emulator.harness import run
from tests.emulator.sources import kernel

ZERO = "fp128 0xL00000000000000000000000000000000"


@pytest.mark.parametrize(
    ("body", "name", "line"),
    [
        ("%w = zext i32 %tid to i128\nswitch i128 %w, label %a [ i128 1, label %a ]\na:", "switch", 2),
        (f"store {ZERO}, gptr %x", "store", 1),
        ("%v = load { i32, fp128 }, gptr %x", "load", 1),
        ("%f = sitofp i32 %tid to x86_fp80", "sitofp", 1),
        (f"%c = fcmp oeq {ZERO}, {ZERO.split()[1]}\nstore i1 %c, gptr %x", "fcmp", 1),
        ("%p = getelementptr fp128, gptr %x, i32 %tid", "getelementptr", 1),
        ("store i32 1, lptr @wide", "store", 1),
        (
            f"br label %a\na:\n%p = phi fp128 [ {ZERO.split()[1]}, %entry ]\n%t = fptrunc fp128 %p to float",
            "fptrunc",
            4,
        ),
    ],
)
def test_it_is_refused_at_its_line(body, name, line):
    with pytest.raises(Unsupported) as caught:
        run(kernel("gptr %x", body, "@wide = addrspace(3) global fp128 undef"), np.zeros(64, np.int32))
    assert (caught.value.instruction, caught.value.finding.line) == (name, line)


def test_a_parameter_that_holds_one_is_refused():
    with pytest.raises(Unsupported, match="fp128"):
        run(kernel("{ fp128, i32 } %pair", "barrier"), np.zeros(1))
