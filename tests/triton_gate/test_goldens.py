"""What a Triton golden pins, and what the commands then say of it."""

import pytest

from tests.support import Project
from tests.triton_gate.support import SUITES, TRITONS, project_with_suites

pytestmark = pytest.mark.slow
ON_GFX942 = ("--arch", "gfx942", "--json")


@pytest.fixture(scope="module")
def blessed(tmp_path_factory):
    project = project_with_suites(tmp_path_factory.mktemp("blessed"), require="none")
    assert project.irguard("bless", "--write", "--suite", "tuned").code == 0
    return project


@pytest.fixture
def copy(blessed, tmp_path):
    for path, data in blessed.goldens().items():
        Project(tmp_path).write(path, data.decode())
    return project_with_suites(tmp_path, require="none")


def test_the_golden_pins_every_config_and_says_what_for(blessed):
    (golden,) = (data.decode() for data in blessed.goldens().values())
    assert "Triton: {release: 3.9.0, llvm: 24" in golden and "FlyDSL" not in golden
    assert golden.count("size: i32, divisible by 16") == 6
    assert golden.count("x, out: *fp32, aligned to 16, in storage under 2 GiB;") == 3


def test_moves_renames_and_variables_move_no_hash(copy):
    copy.edit("suites.py", "factor", "gain")
    copy.edit("suites.py", "    value = ", "\n    # A remark.\n    value = ")
    (copy.root / "suites.py").rename(copy.root / "moved.py")
    copy.configure(["moved"], {"triton39": "triton==3.9.0"}, require="none")
    steering = {"AMDGCN_USE_BUFFER_OPS": "0", "TRITON_INTERPRET": "1", "TRITON_DEFAULT_FP_FUSION": "0"}
    checked = copy.irguard("check", "--suite", "tuned", env=steering)
    assert "2 ok" in checked.out and "not cached" not in checked.out, checked
    assert "lowering" not in copy.irguard("check", "--suite", "tuned").err


def test_another_specialisation_is_drift_and_diff_names_it(copy):
    copy.edit("suites.py", "scale_case(320)", "scale_case(321)")
    report = copy.irguard("diff", "--suite", "tuned", "--arch", "gfx942").out
    assert "_scale was specialised for x, out: *fp32, aligned to 16, in storage under 2 GiB; size: i32, div" in report
    assert "_scale is now specialised for x, out: *fp32, aligned to 16, in storage under 2 GiB; size: i32;" in report
    assert "-argument 2: i32, divisible by 16\n+argument 2: i32\n" in report


def test_a_broken_budget_names_the_config(copy):
    copy.edit("suites.py", "(archs=ARCHS)\ndef tuned", "(archs=ARCHS, budget={'vgprs': 1})\ndef tuned")
    assert "block=256" in copy.irguard("check", "--suite", "tuned", *ON_GFX942).messages("tuned")


def test_show_prints_the_code_of_both_makes(blessed):
    shown = blessed.irguard("show", "--suite", "tuned", "--ir", "--isa", "--launches")
    assert shown.code == 0 and str(blessed.root) not in shown.out
    for text in ("kernel _scale#3", "size: i32, divisible by 16", "define amdgpu_kernel", "s_endpgm", " EXIT"):
        assert text in shown.out
    assert "grid (2, 1, 1), block (64, 1, 1)" in shown.out


def test_sm_100_is_not_blessed_without_its_card(copy):
    copy.configure(flavors={"triton39": "triton==3.9.0"})
    copy.edit("suites.py", '["gfx942", "sm_90"]', '["gfx942", "sm_90", "sm_100"]')
    refused = copy.irguard("bless", "--suite", "tuned", "--arch", "sm_*", "--json")
    assert [refused.entry(f"tuned/default/{arch}")["status"] for arch in ("sm_90", "sm_100")] == ["ok", "unvalidated"]
    assert "only an sm_100 card can run it" in refused.messages("tuned/default/sm_100")


ASSERTING = """
@triton.jit(debug=True)
def _checked(x):
    tl.device_assert(tl.load(x) != 0, "a zero")


@irguard.suite(archs=["gfx942"])
def asserting():
    return Case("c", {"x": Input(torch.tensor([VALUE]))}, lambda x: _checked[(1,)](x))
"""


@pytest.mark.parametrize("flavor", ["triton36", "triton39"])
def test_an_assertion_keeps_its_line_and_its_place_moves_no_hash(tmp_path, flavor):
    project = project_with_suites(tmp_path, flavor, require="none")
    imports = SUITES.partition("ARCHS")[0]
    project.write("suites.py", imports + ASSERTING.replace("VALUE", "1"))
    assert project.irguard("bless", "--write").code == 0
    project.write("moved.py", f"\n\n{imports}{ASSERTING}".replace("VALUE", "0"))
    project.configure(["moved"], {flavor: TRITONS[flavor]}, require="none")
    assert (checked := project.irguard("check")).code == 0, checked
    assert 'tl.device_assert(tl.load(x) != 0, "a zero")' in project.irguard("run").out
