"""The rules that Triton brought, as plain functions. None of this imports Triton."""

import importlib.util
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest

from irguard import devices, frontends, settings
from irguard.frontends.debug_info import plain_ir, plain_isa
from irguard.frontends.flavors import Flavor
from irguard.frontends.imports import when_imported
from irguard.frontends.tuning import Tuning
from irguard.goldens import evidence
from irguard.model import CannotStart, Compiler, Level, Toolchain
from tests.rules.values import ID, entry

IR = """\
@text = constant [11 x i8] c", !dbg !7!3"
define void @k() !dbg !1 {
  br label %1, !dbg !2, !llvm.loop !3
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!5, !6}

!0 = distinct !DICompileUnit(file: "/here/k.py")
!1 = distinct !DISubprogram(name: "k", line: 6)
!2 = !DILocation(line: 7, scope: !1)
!3 = distinct !{!3, !2, !4}
!4 = !{!"llvm.loop.unroll.disable"}
!5 = !{i32 2, !"Debug Info Version", i32 3}
!6 = !{i32 4, !"nvvm-reflect-ftz", i32 1}
"""


def test_line_tables_leave_the_ir_and_all_else_stays():
    assert plain_ir(IR).split("\n") == [
        '@text = constant [11 x i8] c", !dbg !7!3"',
        *("define void @k() {", "  br label %1, !llvm.loop !0", "}", ""),
        *("!llvm.module.flags = !{!1}", ""),
        "!0 = distinct !{!0, !2}",
        '!1 = !{i32 4, !"nvvm-reflect-ftz", i32 1}',
        '!2 = !{!"llvm.loop.unroll.disable"}',
        "",
    ]


def test_line_tables_leave_the_assembly():
    code = 'k: ; @k\n\t.file\t1 "/here"\n\t.loc\t1 6 0\n.Ltmp0:\n\ts_endpgm\n'
    sections = '\t.section\t.debug_str\n\t.asciz\t"/here"\n\t.section\t.rodata\n\t.long 1\n'
    assert plain_isa(code + sections) == "k:\n\ts_endpgm\n\t.section\t.rodata\n\t.long 1\n"


def test_every_config_of_every_kernel_has_a_turn():
    tuning = Tuning()

    def taken(*kernels, further=True):
        rounds = tuning.rounds(further)
        return [(*(tuning.order(*kernel)[0] for kernel in kernels), tuning.is_further) for _ in rounds]

    assert taken((2, "triton"), (3, "triton")) == [(0, 0, False), (1, 1, False), (0, 2, False)]
    assert taken((2, "triton"), (3, "flydsl")) == [(0, 0, False), (1, 0, False), (0, 1, True), (0, 2, True)]
    assert taken((2, "triton"), (3, "flydsl"), further=False) == [(0, 0, False), (1, 0, False)]
    assert tuning.order(3, "triton")[0] == 0
    assert list(tuning.rounds()) == [0]


def test_a_package_is_noticed_when_it_is_imported_and_not_when_it_is_looked_for(tmp_path, monkeypatch):
    (tmp_path / "some_compiler.py").write_text("ready = True\n")
    monkeypatch.syspath_prepend(tmp_path)
    seen = []
    with when_imported("some_compiler", lambda: seen.append(sys.modules["some_compiler"].ready)):
        assert importlib.util.find_spec("some_compiler") and not seen
        importlib.import_module("some_compiler")
    assert seen == [True]


def test_a_toolchain_says_nothing_of_compilers_that_it_lacks():
    flydsl, old, new = (Toolchain((Compiler(*each, "24"),)) for each in (("F", "1"), ("T", "3.6"), ("T", "3.9")))
    both = Toolchain.of([old, flydsl])
    assert [both.agrees_with(each) for each in (flydsl, old, new)] == [True, True, False]
    assert Toolchain.of([both, new]).compilers == (*flydsl.compilers, *new.compilers)


@pytest.mark.parametrize(("arch", "is_enough"), [("sm_90", True), ("gfx942", False)])
def test_cuda_is_silicon_only_for_nvidias_own_code(arch, is_enough):
    built = replace(entry(), id=ID._replace(arch=arch))
    assert (evidence.shortfall(Level.SILICON, ["cuda"], True, built) is None) == is_enough


def test_no_other_card_runs_an_nvidia_architecture():
    h100 = devices.Card(devices.CUDA, "H100", "sm_90")
    cards = [
        devices.Card(devices.EMULATOR),
        h100,
        replace(h100, arch="sm_80"),
        devices.Card(devices.ROCM, "", "gfx942"),
    ]
    assert [card.can_run("sm_90") for card in cards] == [True, True, False, False]
    assert not any(card.can_run("sm_100") for card in cards)
    assert all(card.can_run("gfx942") for card in cards)


def test_a_flavor_hides_the_compilers_that_it_does_not_pin():
    flydsl, triton = Flavor("f", (("flydsl", "0.5.0"),)), Flavor("t", (("triton", "3.9.0"),))
    assert (flydsl.hidden([flydsl]), flydsl.hidden([flydsl, triton])) == ((), ("triton",))
    assert (triton.hidden([triton]), Flavor("installed").hidden([triton])) == (("flydsl",), ())


@pytest.mark.parametrize("pins", ["[]", '["triton==3.6.0", "triton==3.9.0"]', '["triton==3.9.0", 1]', '"triton>=3"'])
def test_a_flavor_has_one_release_of_each_compiler(project, pins):
    project.write("pyproject.toml", f'[tool.irguard]\nsuites = ["suites"]\nflavors = {{ odd = {pins} }}\n')
    with pytest.raises(CannotStart, match="one release of each compiler"):
        settings.load(project.root)


def test_a_projects_stub_of_triton_is_left_alone(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", Mock())
    assert not frontends.is_in_use("triton")
