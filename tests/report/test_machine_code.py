"""The back end's traps, on every flavor."""

import json

import pytest
import yaml

from irguard.authoring import budgets
from irguard.model import Resources
from tests.report import drifting
from tests.support import FLAVORS, Project

BODIES = """
    import flydsl.expr as fx
    from flydsl._mlir.dialects import llvm
    import irguard
    from helpers import case


    def asm(text):
        return lambda x, y, i: llvm.inline_asm(None, [], text, "", has_side_effects=True)


    def gfx950_only(x, y, i):
        y[i] = x[fx.Int32(llvm.call_intrinsic(fx.Int32.ir_type, "llvm.amdgcn.prng.b32", [i.ir_value()], [], []))]


    def lds(floats):
        def body(x, y, i):
            shared = fx.SharedAllocator().allocate(fx.Array[fx.Float32, floats]).peek()
            shared[i] = x[i]
            fx.barrier()
            y[i] = shared[i * 7]
        return body


    def library(x, y, i):
        y[i + fx.grid_dim.x * fx.block_dim.y] = fx.math.log2(x[i]) + fx.math.erf(x[i])


    BODIES = {
        "bad-asm": asm("s_bogus 1"),
        "bad-intrinsic": gfx950_only,
        "bad-lds": lds(16385),
        "good-asm": asm("s_nop 1\\ns_nop 2"),
        "good-lds": lds(16384),
        "good-library": library,
    }


    @irguard.suite(archs=["gfx942"], configs={name: {"name": name} for name in BODIES})
    def trap(name):
        return case(BODIES[name], known=name != "good-library")
"""


@pytest.fixture(scope="module")
def traps(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("traps"), flavors=FLAVORS, require="none")
    project.write("helpers.py", drifting.HELPERS)
    project.write("suites.py", BODIES)
    return project


@pytest.fixture(scope="module")
def refused(traps, flavor):
    return traps.irguard("bless", "--json", "--flavor", flavor, "--config", "bad-*")


def figures_on(flavor, traps):
    # A ROCm whose libraries cannot be read and whose linker leaves a mark: neither may be used.
    for library in ("ocml", "ockl"):
        traps.write(f"rocm/amdgcn/bitcode/{library}.bc", "not bitcode")
    traps.write("rocm/llvm/bin/ld.lld", '#!/bin/sh\ntouch "$0.ran"\n').chmod(0o755)
    environment = {"ROCM_PATH": str(traps.root / "rocm")}
    blessed = traps.irguard("bless", "--write", "--flavor", flavor, "--config", "good-*", env=environment)
    assert blessed.code == 0, blessed
    assert not list(traps.root.rglob("*.ran"))
    entries = yaml.safe_load(traps.goldens()[f"goldens/trap/{flavor}.yaml"])["entries"]
    return {name.partition("/")[0]: entry["kernels"]["kernel_0"] for name, entry in entries.items()}


@pytest.mark.parametrize(
    ("config", "kind", "words"),
    [
        ("bad-asm", "error", "invalid instruction"),
        ("bad-intrinsic", "error", "Cannot select: intrinsic %llvm.amdgcn.prng.b32"),
        ("bad-lds", "resource-limit", "local memory (65540) exceeds limit (65536)"),
    ],
)
def test_what_the_back_end_rejects_is_refused_in_its_own_words(refused, flavor, config, kind, words):
    entry = f"trap/{config}/gfx942/{flavor}"
    assert (refused.code, refused.kinds(entry)) == (1, {kind})
    assert words in refused.messages(entry)


def test_the_good_twins_get_their_figures(traps, flavor):
    figures = figures_on(flavor, traps)
    assert figures["good-asm"]["instructions"] == 3
    assert (figures["good-lds"]["lds"], figures["good-lds"]["occupancy"]) == (65536, 1)
    # A real call would take dozens of registers, and a stack.
    assert figures["good-library"]["vgprs"] < 10 and figures["good-library"]["occupancy"] == 8


@pytest.mark.slow
def test_flavors_compares_what_two_back_ends_make_of_the_working_tree(traps):
    old, new = (figures_on(flavor, traps)["good-library"] for flavor in ("llvm23", "llvm24"))
    report = traps.irguard("diff", "--json", "--flavors", "llvm23", "llvm24", "--config=good-*", "--config=bad-asm")
    assert report.code == 0 and all(entry.endswith("/llvm24") for entry in report.entries)
    assert "on llvm23: " in report.messages("trap/bad-asm")
    assert report.entry("trap/good-asm")["verdict"] == "machine code identical"
    entry = report.entry("trap/good-library")
    shifts = {s["figure"]: (s["before"], s["after"]) for s in entry["hurt"] + entry["helped"] if s["figure"] in old}
    assert shifts == {figure: (old[figure], new[figure]) for figure in old if old[figure] != new[figure]} != {}
    assert "__ockl_get_local_size" in json.dumps(json.loads(report.out)["changes"][entry["change"]])


def test_a_budget_sets_maxima_and_a_least_occupancy():
    kernels = {"k": Resources(vgprs=64, agprs=0, sgprs=20, spills=0, scratch=0, lds=0, occupancy=4, instructions=9)}
    assert budgets.violations({"vgprs": 64, "spills": 0, "occupancy": 4}, kernels) == []
    over, under = budgets.violations({"vgprs": 63, "occupancy": 5}, kernels)
    assert "VGPRs 64" in over.message and "at most 63" in over.message and "at least 5" in under.message


@pytest.mark.parametrize(
    ("budget", "cause"),
    [({"vgpr": 1}, "unknown budget 'vgpr'"), ({"spills": -1}, "is -1"), ({"lds": True}, "is True"), (0, "a mapping")],
)
def test_a_bad_budget_names_its_fault(budget, cause):
    with pytest.raises(ValueError, match=cause):
        budgets.validate(budget)


def test_a_back_end_error_names_the_users_line(traps, refused, flavor):
    (finding,) = refused.entry(f"trap/bad-intrinsic/gfx942/{flavor}")["findings"]
    assert (finding["file"], finding["line"]) == ("suites.py", traps.line_of("suites.py", "prng"))
