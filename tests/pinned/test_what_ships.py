"""Every autotune config is pinned and run, and so is what becomes of the IR afterwards."""

import textwrap

import pytest

from irguard.store import cache_folder
from tests.pinned.conftest import commit, pinning
from tests.triton_gate.support import TRITONS

pytestmark = pytest.mark.slow

TUNED = """
import pytest, torch, triton, triton.language as tl

@triton.autotune([triton.Config({"block": 64}), triton.Config({"block": 32})], key=[], restore_value=["x"])
@triton.jit
def increment(x, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(x + at, tl.load(x + at) + 1)

@pytest.fixture(scope="module")
def state():
    return torch.zeros(128, device="cuda")

MADE_ON_IMPORT = torch.zeros(128, device="cuda")

def test_it(state):
    for x in (state, MADE_ON_IMPORT):
        increment[lambda config: (triton.cdiv(128, config["block"]),)](x)
        assert x.eq(1).all()
"""
FLYDSL = """
import flydsl.compiler as flyc, flydsl.expr as fx, torch
from flydsl import Config, autotune

@flyc.kernel
def fill(out: fx.Tensor, value: fx.Constexpr[int]):
    out[fx.thread_idx.x] = fx.Float32(value)

@autotune([Config(value=1, lds=0), Config(value=1, lds=1 << 20), Config(value=1, lds=64)])
@flyc.jit
def launch(out: fx.Tensor, value: fx.Constexpr[int], lds: fx.Constexpr[int]):
    fill(out, value).launch(grid=(1, 1, 1), block=(64, 1, 1), smem=lds)

def test_it():
    launch(out := torch.empty(64, device="cuda"))
    assert out.eq(1).all()
"""
DOUBLE = """
import torch, triton, triton.language as tl

@triton.jit
def double(x):
    tl.store(x + tl.arange(0, 64), 2 * tl.load(x + tl.arange(0, 64)))

def test_it():
    double[(1,)](x := torch.ones(64, device="cuda"))
    assert x.eq(2).all()
"""
SUBTRACT = 'lambda *args: assemble(*args).replace("v_add_f32", "v_sub_f32")'
CHANGES = {
    "hook": f"""
        def rewrite(backend=None, stages=None, *rest):
            if stages is None:
                return "key", "hash"
            assemble = stages["amdgcn"]
            stages["amdgcn"] = {SUBTRACT}
        triton.knobs.runtime.add_stages_inspection_hook = rewrite
    """,
    "patch": f"""
        from triton.backends.amd.compiler import HIPBackend
        assemble = HIPBackend.make_amdgcn
        HIPBackend.make_amdgcn = staticmethod({SUBTRACT})
    """,
    "override": """
        import pathlib, tempfile
        compiled = double.warmup(torch.ones(64, device="cuda"), grid=(1,))
        triton.knobs.cache.override_dir = tempfile.mkdtemp()
        folder = pathlib.Path(triton.runtime.cache.get_override_manager(compiled.src.hash()).cache_dir)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "double.amdgcn").write_text(compiled.asm["amdgcn"].replace("v_add_f32", "v_sub_f32"))
        double.device_caches.clear()
        triton.knobs.compilation.override = True
    """,
}


def test_each_config_runs_with_new_fixtures_and_a_bad_one_is_drift_that_cannot_be_blessed(pinned):
    pinned.write("tests/test_a.py", TUNED)
    assert pinned.irguard("bless", "--write", "--device", "emulator").code == 0
    pinned.edit("tests/test_a.py", '"block": 32', '"block": 256')
    assert "an autotune config other than the first" in pinned.irguard("check", "--json").messages("tests.test_a")
    refused = pinned.irguard("bless", "--json", "--device", "emulator")
    assert refused.kinds("tests.test_a") == {"out-of-bounds"}
    assert "with autotune config 2 of 2 of `increment` (block=256" in refused.messages("tests.test_a")


def test_with_first_configs_only_the_list_is_still_pinned(tmp_path):
    project = pinning(tmp_path, tests='autotune = "first"')
    project.write("tests/test_a.py", TUNED.replace('"block": 32', '"block": 256'))
    assert project.irguard("bless", "--write", "--device", "emulator").code == 0
    project.edit("tests/test_a.py", '"block": 256', '"block": 512')
    assert project.irguard("check", "--json").messages("tests.test_a") == "the list of autotune configs changed"


def test_flydsls_configs_take_turns_too(tmp_path):
    project = pinning(tmp_path, "both")
    project.write("tests/test_a.py", FLYDSL)
    report = project.irguard(
        "bless",
        "--write",
        "--json",
        "--device",
        "emulator",
        env={"HOME": str(tmp_path), "IRGUARD_CACHE_DIR": str(cache_folder())},
    )
    (note,) = report.entry("tests.test_a")["notes"]
    assert report.code == 0 and "config 2 of 3 of `launch` (value=1, lds=1048576) is never chosen" in note
    assert not (tmp_path / ".flydsl/autotune").exists()
    project.edit("tests/test_a.py", "value=1, lds=64", "value=2, lds=64")
    assert project.irguard("check").code == 1
    assert project.irguard("bless", "--json", "--device", "emulator").kinds("tests.test_a") == {"wrong-output"}


@pytest.mark.parametrize("flavor", TRITONS)
def test_what_changes_the_machine_code_after_the_ir_is_drift(tmp_path, flavor):
    project = pinning(tmp_path, flavor)
    project.write("double.py", DOUBLE)
    for name in (*CHANGES, "untouched"):
        project.write(f"tests/test_{name}.py", "from double import *\n")
    assert project.irguard("bless", "--write", "--device", "emulator").code == 0
    commit(project)
    for name, change in CHANGES.items():
        project.write(f"tests/test_{name}.py", "from double import *\n" + textwrap.dedent(change))
    report = project.irguard("check", "--json")
    changed = "the machine code, though not the IR that it is made from, changed"
    assert [report.messages(f"tests.test_{name}") for name in (*CHANGES, "untouched")] == [changed] * 3 + [""]
    diff = project.irguard("diff", "--expect", "same-results")
    assert diff.code == 1 and "and 2 others" in diff.err and "v_sub_f32" in diff.out, diff
