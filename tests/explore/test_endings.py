"""What `explore` makes of a trial that raises, or that does not end."""

import pytest
import torch

from irguard.explore.refusals import is_refusal
from tests.triton_gate.support import project_with_suites

pytestmark = pytest.mark.slow

SUITES = """
import irguard, torch, triton, triton.language as tl
from irguard import Case, Input, Size
from irguard.explore import contents, large, search, sized_entry, trials

# Only the trials that matter here, and short ones.
sized_entry._ALLOWANCE, trials._MANY_LAUNCHES = 0.01, 3
NINES = trials.Variation("nines", lambda tensors: tensors["x"].fill_(9))
large.prepare()

@triton.constexpr_function
def checked(size):
    assert size != 3, "not three"
    return size

@triton.jit(do_not_specialize=["n"])
def copy(x, out, n, HOW: tl.constexpr, N: tl.constexpr):
    i, start, step = tl.arange(0, 64), 0, 64
    if HOW == "static-assert":
        tl.static_assert(N != 1, "not one")
        checked(N)
    if HOW == "compiler" and N == 1:
        i = tl.arange(0, 63)
    if HOW == "endless":
        step = tl.minimum(n // 2, 64)
    if HOW == "unproved":
        seed = n.to(tl.int64)
        while (n == 1) & (seed != 0):  # a long cycle
            seed = seed * 48271 % 2147483647
        start = (seed < 0).to(tl.int32)
    if HOW == "either":
        seed = n.to(tl.int64) * (n == 1)
        while (start < n) | (seed != 0):  # the counter alone does not end it
            seed = seed * 48271 % 2147483647
            start += 1
        start = (seed < 0).to(tl.int32)
    if HOW == "long":
        for _ in range((n == 1).to(tl.int32) << 30):
            tl.atomic_add(out, 0.0)
    if HOW == "by-data":
        for _ in range((tl.load(x) == 9).to(tl.int32) << 30):
            tl.atomic_add(out, 0.0)
    while start < n:  # the copy
        tl.store(out + start + i, tl.load(x + start + i, mask=start + i < n), mask=start + i < n)
        start += step

HOWS = "static-assert compiler hidden-compiler endless unproved long zero-division check set-up data reference host"
HOWS += " relaunching by-data past-long either no-answer stray-and-no-answer compiler-and-no-answer"

@irguard.suite(archs=["gfx950"], configs={how: {"how": how} for how in HOWS.split()}, sizes={"n": Size(1, 4)})
def s(how, n=4):
    def launch(x):
        out = torch.zeros_like(x)
        if how in ("zero-division", "reference"):
            1 // (n - 1)  # the crash
        if how == "no-answer":
            x[1]
        if how == "stray-and-no-answer":
            copy[(1,)](x, out, n + (n == 1), how, 0, num_warps=1)
            x[1]
        if how == "past-long":
            1 // (n - 2)  # past a long one
        while how == "relaunching" and n == 1 and out.sum().item() != 7:  # launches again
            copy[(1,)](x, out, n, how, 0, num_warps=1)
        torch._check(how != "check" or n > 1, lambda: "too short")
        while how == "host" and n == 1:
            pass
        kind = how.removeprefix("hidden-").removeprefix("past-").removesuffix("-and-no-answer")
        try:
            copy[(1,)](x, out, n, kind, n if kind in ("static-assert", "compiler") else 0, num_warps=1)
        except Exception as error:
            if how == "hidden-compiler":
                raise ValueError("unsupported") from error
            raise
        return out

    def reference(x):
        return x + 0 * x[1] if how == "reference" or how.endswith("no-answer") else x

    search._LEAST_SECONDS_FOR_A_TRIAL = 0 if how == "host" else 20
    contents.extreme_data = lambda loaded: [NINES] if how == "by-data" else []
    [0, 0][2 if how == "set-up" and n == 1 else 0]
    init = (lambda shape, generator: torch.randint(n - 1, shape).float()) if how == "data" else None
    return Case("c", {"x": Input(n, torch.float32, init=init)}, launch, reference)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = project_with_suites(tmp_path_factory.mktemp("endings"))
    project.write("suites.py", SUITES)
    return project


@pytest.fixture(scope="module")
def explored(project):
    return project.irguard("explore", "--json", "--seconds", 600, "--config", "[!h]*", "--config", "hidden-*")


@pytest.mark.parametrize(
    ("config", "kind", "text", "line"),
    [
        ("zero-division", "error", "ZeroDivisionError", "# the crash"),
        ("reference", "error", "ZeroDivisionError", "# the crash"),
        ("compiler-and-no-answer", "error", "power of 2", "tl.arange(0, 63)"),
        ("either", "unvalidated", "a loop that may never end", "# the counter alone"),
        ("compiler", "error", "power of 2", "tl.arange(0, 63)"),
        ("hidden-compiler", "error", "unsupported", '"unsupported"'),
        ("endless", "endless-loop", "first fails at n = 1", "# the copy"),
        ("unproved", "unvalidated", "a loop that may never end", "# a long cycle"),
        ("relaunching", "unvalidated", "launches, and may never return", "# launches again"),
        ("by-data", "unvalidated", "found with nines", "return Case("),
        ("past-long", "error", "found at n = 2; the size below it was not run to its end", "# past a long one"),
    ],
)
def test_a_crash_or_a_hang_is_a_finding(explored, project, config, kind, text, line):
    (finding,) = explored.entry(f"s/{config}")["findings"]
    assert (finding["kind"], finding["line"]) == (kind, project.line_of("suites.py", line))
    assert text in finding["message"]


@pytest.mark.parametrize(
    ("config", "note"),
    [
        ("static-assert", "n, refused: 1 3 "),
        ("check", "n, refused: 1 (RuntimeError: too short)"),
        ("set-up", "n, not tried, as the set-up or the reference fails: 1 (IndexError"),
        ("data", "n, not tried, as the set-up or the reference fails: 1 (RuntimeError"),
        ("no-answer", "n, not tried, as the set-up or the reference fails: 1 (in the reference, IndexError"),
        ("long", "n, sampled, and stopped early: 1"),
    ],
)
def test_what_is_no_fault_of_the_wrapper_is_only_listed(explored, config, note):
    entry = explored.entry(f"s/{config}")
    assert entry["status"] == "ok" and note in entry["notes"][0], entry


def test_an_exception_that_the_reference_shares_hides_no_earlier_finding(explored):
    assert explored.kinds("s/stray-and-no-answer") == {"out-of-bounds"}


def test_a_finding_is_printed_in_full_as_it_is_found(explored):
    name = "s/endless/gfx950/triton39"
    start, entry_ends = explored.err.index(f"{name}: endless-loop\n"), explored.err.index(f"{name}: endless-loop: ")
    assert "first fails at n = 1" in explored.err[start:entry_ends]


def test_a_wrapper_that_never_returns_is_no_pass(project):
    report = project.irguard("explore", "--json", "--seconds", 2, "--config", "host")
    assert report.code == 1 and "the trial did not end within" in report.messages("s/host"), report


def check_positive(n):
    assert n > 0


def explain_missing():
    try:
        {}["tile"]
    except KeyError as error:
        raise LookupError("no such tile") from error


def pass_on():
    try:
        {}["tile"]
    except KeyError as error:
        raise error


def raise_arithmetic():
    raise ZeroDivisionError("n must not be 0")


@pytest.mark.parametrize(
    ("wrapper", "is_deliberate"),
    [
        (lambda: check_positive(0), True),
        (raise_arithmetic, True),
        (explain_missing, True),
        (lambda: torch._check_value(False), True),
        (lambda: torch._assert(False, "no"), True),
        (lambda: check_positive(None), False),
        (pass_on, False),
        (lambda: int("x"), False),
        (lambda: torch.ones(3).view(2), False),
        (lambda: torch.nn.functional.dropout(torch.ones(1), 2.0), False),
        (lambda: torch.ones(3).unflatten(0, ()), False),
    ],
)
def test_only_the_projects_own_raise_is_a_refusal(wrapper, is_deliberate):
    with pytest.raises(Exception) as caught:
        wrapper()
    assert is_refusal(caught.value) == is_deliberate
