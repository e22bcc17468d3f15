"""Validated means that a kernel ran, and that what it gave was compared."""

import pytest

from tests.gate.kit import write_suites
from tests.support import Project

SUITES = """
import dataclasses

X = {"x": Input((100,), F)}
NAN = Input(torch.full((100,), float("nan")))


@dataclasses.dataclass
class Pair:
    first: torch.Tensor
    second: torch.Tensor


def both(x):
    return times(2.0)(x), None, times(3.0)(x)


def returning(c, part=lambda out: out):
    return lambda x, out: (op(c)(x, out), part(out))[1]


def padded(x):
    out = torch.full((2, 128), -1.0, device=x.device)[:, :100]
    op()(x, out[0])
    return out


def falls_back(x, out):
    try:
        op(3.0)(x.cpu(), out)
        torch.cuda.synchronize()
    except Exception:
        torch.mul(x, 2, out=out)


def masked(c):
    def launch(x, out):
        op(c)(x, out)
        out[-1] = -1e9

    return launch


def with_mask(x, out):
    out[:] = 2 * x
    out[-1] = -1e9


CASES = {
    "returned": (X, times(2.0), lambda x: 2 * x),
    "returned-declared": (args(), times(2.0), lambda x, out: 2 * x),
    "returned-written-in-place": (args(), times(2.0), twice),
    "returned-given": (args(), returning(2.0), lambda x, out: 2 * x),
    "returned-reshaped": (args(), returning(2.0, lambda out: out.view(10, 10)), lambda x: 2 * x.view(10, 10)),
    "returned-by-the-reference-alone": (args(), op(), lambda x, out: 2 * x),
    "tuple": (X, both, lambda x: (2 * x, 3 * x)),
    "dataclass": (X, lambda x: Pair(times(2.0)(x), x[:50]), lambda x: (2 * x, x[:50])),
    "dicts": (X, lambda x: {"a": times(2.0)(x), "b": times(3.0)(x)}, lambda x: {"b": 3 * x, "a": 2 * x}),
    "on-the-host": (X, lambda x: (times(2.0)(x).cpu(), len(x)), lambda x: (2 * x, 100)),
    "view-of-padding": (X, padded, lambda x: torch.stack([2 * x, -torch.ones_like(x)])),
    "mask": (args(), masked(2.0), with_mask),
    "wrong-returned": (X, times(3.0), lambda x: 2 * x),
    "wrong-declared": (args(), times(3.0), lambda x, out: 2 * x),
    "wrong-given": (args(), returning(3.0), lambda x, out: 2 * x),
    "wrong-of-state": ({"x": State((100,), F)}, times(3.0), lambda x: 2 * x),
    "wrong-second": (X, both, lambda x: (2 * x, 2 * x)),
    "wrong-number": (X, lambda x: (times(2.0)(x), 99), lambda x: (2 * x, 100)),
    "wrong-mask": (args(), masked(-7.0), with_mask),
    "one-forgotten": (X, both, lambda x: 2 * x),
    "one-forgotten-in-place": (args(), both, twice),
    "one-too-many": (args(), op(), lambda x, out: (2 * x, x + 1)),
    "broadcast": (X, times(0.0), lambda x: x.new_zeros(1)),
    "nothing-written": (args(), lambda x, out: build(3.0)(x, torch.empty_like(x), 100), lambda x, out: None),
    "state-untouched": ({"x": State((100,), F)}, lambda x: times(3.0)(x) is None, lambda x: None),
    "all-nan": ({**args(), "x": NAN}, op(3.0), twice),
    "fault-swallowed": (args(), falls_back, twice),
}
CASES["all-nan-waived"] = (*CASES["all-nan"], 1, False, None, {"weak-check": "NaN must stay NaN"})


@irguard.suite(archs=["gfx942"], configs={name: {"name": name} for name in CASES})
def compared(name):
    return Case("case", *CASES[name])


@suite
def never_launched():
    @flyc.kernel
    def wrong(x: fx.Tensor, out: fx.Tensor):
        out[fx.thread_idx.x] = x[fx.thread_idx.x] * 3.0

    @flyc.jit
    def launcher(x: fx.Tensor, out: fx.Tensor, n: fx.Int32):
        if n > 1000:
            wrong(x, out).launch(grid=(1, 1, 1), block=(64, 1, 1))

    return Case("case", args(), lambda x, out: (launcher(x, out, 100), torch.mul(x, 2, out=out))[1], twice)
"""
RIGHT = [
    *(f"returned{how}" for how in ("", "-declared", "-written-in-place", "-given", "-reshaped")),
    *("returned-by-the-reference-alone", "tuple", "dataclass", "dicts", "on-the-host", "view-of-padding", "mask"),
]
WRONG = {
    **{f"wrong-{how}": ("wrong-output", "100 of 100") for how in ("returned", "declared", "given", "of-state")},
    "wrong-second": ("wrong-output", "`result 2`"),
    "wrong-number": ("wrong-output", "is 99, expected 100"),
    "wrong-mask": ("wrong-output", "99 of 100"),
    "one-forgotten": ("error", "returned 1 value\nthey are compared in order with the 2 results"),
    "one-forgotten-in-place": ("weak-check", "`result 2` (100, f32)\nit was never compared"),
    "one-too-many": ("error", "returned 2 values"),
    "broadcast": ("error", "shape (1,)"),
    "nothing-written": ("weak-check", "`out` (100, f32)\nit was never compared"),
    "state-untouched": ("weak-check", "`x` (100, f32)\nit was never compared"),
    "all-nan": ("weak-check", "all that the reference wrote to it is NaN"),
    "fault-swallowed": ("out-of-bounds", "belongs to no tensor"),
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("compared"))
    write_suites(project, SUITES)
    return project.irguard("run", "--json", "--device", "emulator")


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_kernel_is_validated_however_its_results_come_back(report, name):
    entry = report.entry(f"compared/{name}")
    assert (entry["findings"], entry["validated"]) == ([], True)


@pytest.mark.parametrize("name", WRONG)
def test_what_is_wrong_or_was_not_compared_fails(report, name):
    kind, words = WRONG[name]
    assert report.kinds(f"compared/{name}") == {kind}
    assert words in report.messages(f"compared/{name}")


def test_a_waiver_does_not_turn_an_empty_comparison_into_evidence(report):
    entry = report.entry("compared/all-nan-waived")
    assert (entry["status"], entry["validated"]) == ("ok", False)


def test_a_case_in_which_no_kernel_ran_is_no_evidence(report):
    entry = report.entry("never_launched")
    assert (entry["validated"], entry["notes"]) == (False, ["case case launched no kernel, so it is no evidence"])
