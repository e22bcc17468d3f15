"""Changes that must move a hash or empty a cache, and code that must not run as something else."""

import builtins
import contextlib
import os

import pytest

from irguard.card import hip as card_hip
from irguard.card.stand_ins import comgr, failures
from irguard.frontends import session, swallowed
from irguard.frontends.modules import clang, flags, hip
from irguard.frontends.modules.api import KernelModule
from irguard.frontends.modules.images import ANY_ARCH, Image
from irguard.frontends.modules.programs import LoadedModule
from irguard.model import Unsupported
from tests.modules.support import SCALE, needs_clang, with_clang


def hashed(words):
    return flags.for_optimiser(flags.grouped(words.split()))


@pytest.mark.parametrize(
    "words",
    [
        "-Xclang -mllvm -Xclang -enable-post-misched=0",
        "-Xarch_device -mllvm -Xarch_device -enable-post-misched=0",
    ],
)
def test_an_option_of_llvm_is_hashed_however_it_is_passed(words):
    assert hashed(words) == hashed("-mllvm -enable-post-misched=0") != hashed("")


def test_each_of_comgrs_actions_has_its_level_hashed():
    def after(first, second):
        image = Image("ir", {ANY_ARCH: SCALE}, (first,))
        return comgr._image(comgr._Data(6, bytes(image)), comgr._ActionInfo(options=[second]), []).flags

    assert after("-O3", "-O3") == ("-O3",)
    assert len({after("-O3", "-O3"), after("-O0", "-O3"), after("-O3", "-O0")}) == 3
    assert flags.level(after("-O3", "-O0")) == "-O0"


@pytest.mark.parametrize(
    ("frontend", "attribute", "given"),
    [("hip", '"target-features"="+wavefrontsize64" ', ()), ("ir", "", ("-mwavefrontsize64",))],
)
def test_waves_of_another_size_are_refused(frontend, attribute, given):
    image = Image(frontend, {ANY_ARCH: SCALE.replace("%n) {", f"%n) {attribute}{{")}, ("-O3", *given))
    with pytest.raises(Unsupported, match="waves of 64"):
        LoadedModule(image, "gfx1201").program("scale")


WITH_A_UNION = """\
%struct.Pair = type { i8, i32 }
%union.Word = type { %struct.Pair }
%struct.Both = type { i8, %union.Word, %struct.Pair }
define amdgpu_kernel void @take(ptr addrspace(4) byref(%struct.Both) align 4 %both) {
entry:
  ret void
}
"""


def test_a_union_keeps_the_bytes_that_are_padding_in_one_member():
    image = Image("ir", {ANY_ARCH: WITH_A_UNION}, ("-O3",))
    (argument,) = LoadedModule(image, "gfx942").program("take").payload.arguments
    assert argument.from_c(b"x" * 20) == b"x\0\0\0" + b"xxxxxxxx" + b"x\0\0\0xxxx"


COUNTS = """\
@calls = addrspace(1) global i32 5
define amdgpu_kernel void @count() {
entry:
  store i32 6, ptr addrspace(1) @calls
  ret void
}
"""


def test_an_instance_that_the_file_lacks_shares_the_files_variables(monkeypatch):
    def compiled(arch, instance):
        named = COUNTS.replace("@count", "@instance") + "@irguard_name_0 = addrspace(1) global ptr @instance\n"
        return Image("ir", {arch: named if instance else COUNTS}, ("-O3",))

    monkeypatch.setattr(session, "active", session.Session("gfx942", allocate=lambda name, data: bytearray(data)))
    module = KernelModule(compiled, has_templates=True)
    (first, _), (second, symbol) = (module.find(name, "gfx942") for name in ("count", "other<1>"))
    assert symbol == "instance" and first.variable("calls") is second.variable("calls") is not None


def test_what_hipcc_lacks_is_not_passed_over_in_a_suite(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "active", session.Session("gfx942"))
    monkeypatch.setattr(card_hip, "notes", tmp_path / "lacks")
    with failures.following_hipcc(tmp_path):
        card_hip.notes.write_text("the header hipcub/hipcub.hpp\n")
        assert ["hipcub.hpp" in finding.message for finding in swallowed.take()] == [True]


@pytest.fixture
def used(monkeypatch, tmp_path):
    """The paths and variables that a worker would note, for the result cache."""
    variables = with_clang()
    monkeypatch.syspath_prepend(variables.pop("PYTHONPATH").partition(":")[0])
    for name, value in {**variables, "IRGUARD_CACHE_DIR": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
    names, pauses = set(), []

    @contextlib.contextmanager
    def paused():
        pauses.append(None)
        yield
        pauses.pop()

    def watch(owner, name, place=0):
        def watched(*args, **kwargs):
            names.update([] if pauses else [str(args[place])])
            return original(*args, **kwargs)

        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, watched)

    watch(builtins, "open"), watch(os, "listdir"), watch(type(os.environ), "__getitem__", 1)
    monkeypatch.setattr(session, "active", session.Session("gfx942", unwatched=paused))
    return names


@needs_clang[0]
@needs_clang[1]
def test_text_depends_on_all_that_clang_reads_and_is_compiled_once(used, tmp_path, monkeypatch):
    for folder in ("first/own", "second/own"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "second/own/step.h").write_text("#define STEP 3\n")
    text = '#include "own/step.h"\n__global__ void fill(int* x) { *x = STEP; }'
    given = flags.grouped([f"-isystem{tmp_path}/first", f"-I{tmp_path}/second"])
    image = hip.compile_text(text, "fill.hip", {}, given, "gfx942")
    hiding = f"{tmp_path}/first/own"
    assert {f"{tmp_path}/second/own/step.h", hiding, clang.find_clang().path, "CPATH"} - used == set()
    assert not [name for name in used if name.endswith("/irguard.hip")]

    monkeypatch.setattr(hip, "_TO_IR", ("--absent",))
    assert hip.compile_text(text, "fill.hip", {}, given, "gfx942") == image
