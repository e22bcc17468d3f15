"""The numeric gate, through `irguard run`: each fault beside the fixed kernel that must pass."""

import pytest

from tests.gate.sources import CALL, add_module, add_scale
from tests.support import FLAVORS, Project

TWINS = """
from types import SimpleNamespace

ROWS, WIDTH = 4, 64
KEPT = []


def build(body):
    @flyc.kernel
    def kernel(x: fx.Tensor, slots: fx.Tensor, pool: fx.Tensor, out: fx.Tensor):
        row, lane = fx.block_idx.x, fx.thread_idx.x
        slot = slots[row]
        if slot >= 0:
            total = pool[slot, lane] + x[row, lane]
            body(SimpleNamespace(x=x, pool=pool, out=out, row=row, lane=lane, slot=slot, total=total))

    @flyc.jit
    def launcher(x: fx.Tensor, slots: fx.Tensor, pool: fx.Tensor, out: fx.Tensor):
        kernel(x, slots, pool, out).launch(grid=(ROWS, 1, 1), block=(WIDTH, 1, 1))

    return launcher


def store(k, state=None, result=None):
    k.pool[k.slot, k.lane] = k.total if state is None else state
    k.out[k.row, k.lane] = k.total if result is None else result


def where(condition, value, otherwise):
    return condition.select(fx.Float32(value), otherwise)


def reference(x, slots, pool, out):
    live = slots >= 0
    pool[slots[live]] += x[live]
    out[live] = pool[slots[live]]


def no_state(k):
    k.out[k.row, k.lane] = k.total


def no_output(k):
    k.pool[k.slot, k.lane] = k.total


def also(tensor, index):
    def body(k):
        store(k)
        getattr(k, tensor)[index(k)] = fx.Float32(1.0)

    return body


def keeps(launcher):
    return lambda x, slots, pool, out: (KEPT.append(x[1:]), launcher(x, slots, pool, out))


def allocates(launcher):
    def launch(x, slots, pool):
        out = torch.empty_like(x)
        launcher(x, slots, pool, out)
        return {"out": out}

    return launch


def converts(launcher):
    def launch(x, slots, pool, out):
        assert x.is_cuda and bool((slots < len(pool)).all()) and len(slots[slots >= 0].unique()) == 3
        launcher(x.half().float() + (x - x.half().float()), slots.cpu().to(x.device), pool, out)

    return launch


def reads_on_the_host(launcher):
    return lambda x, slots, pool, out: launcher(x.cpu().cuda(), slots, pool, out)


def right_once(launcher):
    calls = []
    return lambda x, slots, pool, out: launcher(x * 2 if calls else calls.append(1) or x, slots, pool, out)


def hides_a_fault(launcher):
    def launch(x, slots, pool, out):
        try:
            launcher(x.cpu(), slots, pool, out)
            torch.cuda.synchronize()
        except Exception:
            launcher(x, slots, pool, out)

    return launch


def writes_input(x, slots, pool, out):
    x *= 2


STRIDED = Output((ROWS, WIDTH + 16), torch.float32, view=lambda t: t[:, 8:72])
CHUNKS = {"x": 1, "pool": 1, "out": 1}
TWINS = {
    "fixed": {},
    "fixed-steps": {"options": {"steps": 3}},
    "fixed-view": {"out": STRIDED},
    "fixed-allocates": {"wrap": allocates},
    "fixed-converts": {"wrap": converts},
    "fixed-chunks": {"options": {"chunks": CHUNKS}},
    "no-reference": {"reference": None},
    "sampled": {"options": {"sampled": True}, "body": no_state},
    "all-nan": {"body": lambda k: store(k, result=fx.Float32(float("nan")))},
    "some-nan": {"body": lambda k: store(k, result=where(k.lane % 25 == 0, float("nan"), k.total))},
    "one-huge": {"body": lambda k: store(k, result=where((k.lane == 9) & (k.row == 2), 1e30, k.total))},
    "one-inf": {"body": lambda k: store(k, result=where((k.lane == 9) & (k.row == 2), float("inf"), k.total))},
    "chunks-wrong": {
        "body": lambda k: store(k, result=where(k.lane == 9, 7.0, k.total)),
        "options": {"chunks": CHUNKS},
    },
    "state-off": {"body": lambda k: store(k, state=k.total * 1.001)},
    "no-state": {"body": no_state},
    "no-output": {"body": no_output},
    "allocates-no-output": {"body": no_output, "wrap": allocates},
    "other-page": {"body": also("pool", lambda k: (6, k.lane))},
    "idle-row": {"body": also("out", lambda k: (1, k.lane))},
    "input": {"body": also("x", lambda k: (k.row, k.lane))},
    "gap": {"body": also("out", lambda k: (0, 64)), "out": STRIDED},
    "guard": {"body": also("out", lambda k: (ROWS, 0))},
    "accepts-zeros": {"out": Output((ROWS, WIDTH), torch.float32, atol=100)},
    "accepts-old-state": {
        "x": Input(torch.full((ROWS, WIDTH), 1e-3)),
        "pool": State((8, WIDTH), torch.float32, atol=1e-2),
    },
    "hides-a-fault": {"wrap": hides_a_fault},
    "retains": {"wrap": keeps},
    "frozen-host-data": {"wrap": reads_on_the_host},
    "second-step": {"wrap": right_once, "options": {"steps": 3}},
    "waived": {"wrap": keeps, "options": {"waive": {"retained-tensor": "kept on purpose"}}},
    "stale-waiver": {"options": {"waive": {"race": "long since fixed"}}},
    "no-reason": {"options": {"waive": {"race": " "}}},
    "bad-reference": {"reference": writes_input},
}


@irguard.suite(archs=["gfx942"], configs={name: {"twin": twin} for name, twin in TWINS.items()})
def accumulate(twin):
    args = {
        "x": twin.get("x", Input((ROWS, WIDTH), torch.float32)),
        "slots": Input(torch.tensor([5, -1, 2, 3], dtype=torch.int32)),
        "pool": twin.get("pool", State((8, WIDTH), torch.float32)),
        "out": twin.get("out", Output((ROWS, WIDTH), torch.float32)),
    }
    launcher = build(twin.get("body", store))
    launch = twin["wrap"](launcher) if "wrap" in twin else launcher
    return Case("idle-lane", args, launch, twin.get("reference", reference), **twin.get("options", {}))


# 165 is the first fill, and 90 the second.
BYTES = {"fixed": (165, 64, 64), "skips-a": (165, 63, 64), "skips-b": (90, 63, 64)}
BYTES |= {"strays-a": (165, 64, 63), "strays-b": (90, 64, 63)}


@irguard.suite(archs=["gfx942"], configs={name: {"twin": twin} for name, twin in BYTES.items()})
def octets(twin):
    value, written, expected = twin

    @flyc.kernel
    def kernel(out: fx.Tensor):
        if fx.thread_idx.x < written:
            out[fx.thread_idx.x] = fx.Int32(value).to(fx.Int8)

    @flyc.jit
    def launcher(out: fx.Tensor):
        kernel(out).launch(grid=(1, 1, 1), block=(64, 1, 1))

    def fill(out):
        out[:expected] = value

    return Case("constant", {"out": Output((64,), torch.uint8)}, lambda *args: launcher(*args), fill)


@irguard.suite(archs=["gfx942"], configs={name: {"how": name} for name in ("zeroed", "dirty", "kept-dirty")})
def workspace(how):
    @flyc.kernel
    def kernel(x: fx.Tensor, sums: fx.Tensor, out: fx.Tensor):
        lane = fx.thread_idx.x
        sums[lane] = sums[lane] + x[lane]
        out[lane] = sums[lane]

    @flyc.jit
    def launcher(x: fx.Tensor, sums: fx.Tensor, out: fx.Tensor):
        kernel(x, sums, out).launch(grid=(1, 1, 1), block=(64, 1, 1))

    def launch(x, sums, out):
        if how == "zeroed":
            sums.zero_()
        if how == "kept-dirty":
            KEPT.append(sums := torch.zeros(64, device=x.device))
        launcher(x, sums, out)

    args = {"x": Input((64,), torch.float32), "sums": Scratch(torch.zeros(64)), "out": Output((64,), torch.float32)}
    return Case("sum", args, launch, lambda x, sums, out: out.copy_(x))
"""

EXPECTED = {
    "accumulate/all-nan": ("wrong-output", "192 of 192"),
    "accumulate/some-nan": ("wrong-output", "9 of 192 written elements are wrong, in rows 0, 2-3"),
    "accumulate/one-huge": ("wrong-output", "worst: [2, 9] is 1e+30"),
    "accumulate/one-inf": ("wrong-output", "1 of 192"),
    "accumulate/chunks-wrong": ("wrong-output", "3 of 192"),
    "accumulate/state-off": ("wrong-state", "in pages 2-3, 5"),
    "accumulate/no-state": ("wrong-state", "192 kept their old value"),
    "accumulate/no-output": ("unwritten-output", "192 of 192"),
    "accumulate/allocates-no-output": ("unwritten-output", "192 of 192"),
    "accumulate/other-page": ("stray-write", "64 elements that the reference leaves alone were changed, in page 6"),
    "accumulate/idle-row": ("stray-write", "in row 1"),
    "accumulate/input": ("stray-write", "`x` (4 x 64, f32)"),
    "accumulate/gap": ("stray-write", "in a gap of the view"),
    "accumulate/accepts-zeros": ("weak-check", "would accept zeros"),
    "accumulate/accepts-old-state": ("weak-check", "would accept the old state"),
    "accumulate/hides-a-fault": ("out-of-bounds", "belongs to no tensor"),
    "accumulate/retains": ("retained-tensor", "`x`"),
    "accumulate/frozen-host-data": ("replay", "gave wrong-output"),
    "accumulate/stale-waiver": ("stale-waiver", "long since fixed"),
    "accumulate/no-reason": ("error", "without a reason"),
    "accumulate/bad-reference": ("error", "the reference wrote to `x`"),
    "octets/skips-a": ("unwritten-output", "in element 63"),
    "octets/skips-b": ("unwritten-output", "in element 63"),
    "octets/strays-a": ("stray-write", "in element 63"),
    "octets/strays-b": ("stray-write", "in element 63"),
    "workspace/dirty": ("replay", "dirty scratch"),
    "workspace/kept-dirty": ("replay", "dirty scratch"),
}
FIXED = ["fixed", "fixed-steps", "fixed-view", "fixed-allocates", "fixed-converts", "fixed-chunks", "waived"]


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("numerics"))
    add_module(project, "twins", TWINS)
    return project


@pytest.fixture(scope="module")
def report(twins):
    return twins.irguard("run", "--json", "--device", "emulator")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_fault_gets_its_finding_and_no_other(report, name):
    kind, words = EXPECTED[name]
    assert report.kinds(name) == {kind}
    assert words in report.messages(name)
    assert not report.entry(name)["validated"]


@pytest.mark.parametrize("name", [*(f"accumulate/{name}" for name in FIXED), "octets/fixed", "workspace/zeroed"])
def test_a_fixed_twin_is_validated(report, name):
    entry = report.entry(name)
    assert (entry["findings"], entry["status"], entry["device"], entry["validated"]) == ([], "ok", "emulator", True)


def test_a_write_past_the_end_shows_in_the_guard_band_too(report):
    assert report.kinds("accumulate/guard") == {"stray-write", "out-of-bounds"}
    assert "past its end" in report.messages("accumulate/guard")


def test_every_step_is_compared(report):
    assert "at step 2 of 3" in report.messages("accumulate/second-step")


@pytest.mark.parametrize("name", ["no-reference", "sampled"])
def test_without_a_comparison_a_clean_case_is_ok_but_not_validated(report, name):
    entry = report.entry(f"accumulate/{name}")
    assert (entry["status"], entry["validated"]) == ("ok", False)


def test_reports_show_waivers_and_sampling(report):
    assert report.entry("accumulate/waived")["notes"] == ["case idle-lane waives retained-tensor: kept on purpose"]
    assert "was sampled" in report.entry("accumulate/sampled")["notes"][0]


def test_a_failure_prints_the_command_that_repeats_it_exactly(twins, report):
    command = report.entry("accumulate/state-off")["next"]
    again = twins.irguard(*command.split()[1:])
    line = twins.line_of("suites/twins.py", 'Case("idle-lane"')
    assert again.code == 1
    assert again.out.splitlines()[:5] == [
        "accumulate/state-off/gfx942/installed, case idle-lane: wrong-state",
        f"  suites/twins.py:{line}   `pool` (8 x 64, f32)",
        *(f"  {line}" for line in report.messages("accumulate/state-off").splitlines()[1:]),
        f"  rerun: {command}",
    ]


def test_a_layout_dynamic_dlpack_argument_is_retained_on_llvm23_alone(project):
    project.configure(flavors={name: FLAVORS[name] for name in ("llvm23", "llvm24")})
    add_scale(project, "dlpack", (CALL, "launcher(flyc.from_dlpack(x).mark_layout_dynamic(), out, 100)"))
    report = project.irguard("run", "--json", "--device", "emulator")
    assert [report.kinds(f"dlpack/a/gfx942/{flavor}") for flavor in ("llvm23", "llvm24")] == [
        {"retained-tensor"},
        set(),
    ]
