"""Where the emulator models what LLVM will do, it has a finding exactly if the machine code lacks the wait."""

import json
import re
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from irguard import settings
from irguard.frontends.flavors import provide
from irguard.model import Progress
from irguard.store import cache_folder
from tests.emulator.harness import run
from tests.emulator.sources import kernel, kinds
from tests.support import REPOSITORY, Project

ARCHS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250")
DECLARATIONS = """@two = external addrspace(3) global [256 x i32], align 16
!900 = !{!"amdgpu-synchronize-as", !"local"}
!901 = !{!902}
!902 = !{!"copies", !903}
!903 = !{!"domain"}
!904 = !{!"amdgpu-synchronize-as", !"global"}"""
IN_PLACE = "call void @llvm.amdgcn.sched.barrier(i32 0)"
# The first store makes the wave wait for its arguments, so that no later wait is for them.
START = f"""%n = xor i32 %tid, 64
    %own = at i32 @lds, %tid
    %other = at i32 @lds, %n
    %mine = at i32 %data, %tid
    %theirs = at i32 %data, %n
    %to = at i32 %out, %tid
    store i32 0, gptr %to
    {IN_PLACE}
"""
RELEASE = 'fence syncscope("workgroup") release'
FENCES = [
    "",
    RELEASE,
    'fence syncscope("workgroup") acquire',
    'fence syncscope("wavefront") release',
    'fence syncscope("workgroup-one-as") release',
    'fence syncscope("agent") release',
    f"{RELEASE}, !mmra !900",
    f"{RELEASE}, !mmra !904",
]
LDS_WAIT = r"lgkmcnt\(0\)|dscnt 0x0"
STORE_WAIT = r"vmcnt\(0\)|vscnt null, 0x0|storecnt\w* 0x0"
COPY_WAIT = r"vmcnt\(0\)"


def source(body):
    return kernel("gptr %data, gptr %out", START + body, DECLARATIONS)


def across_a_barrier(space, fence):
    write, read = ("lptr %own", "lptr %other") if space == "lds" else ("gptr %mine", "gptr %theirs")
    return source(
        f"store i32 %tid, {write}\n{fence}\nbarrier\n%x = load i32, {read}\nstore i32 %x, gptr %to".replace(
            "\n\n", "\n"
        )
    )


def copy(to, form="lds", metadata=""):
    operands = f"rsrc %d, lptr {to}, i32 4, i32 %bytes, i32 0, i32 0, i32 0"
    return f"call void @llvm.amdgcn.raw.ptr.buffer.load.{form}({operands}){metadata}\n{IN_PLACE}"


def after_a_copy(*steps, arrays=1):
    """`%base` is the wave's part of the array, and `%cast` is the same address by way of an integer."""
    setup = """%d = descriptor %data, 512
        %bytes = shl i32 %tid, 2
        %first = shl i32 %wave, 6
        %base = at i32 @lds, %first
        %start = ptrtoint lptr @lds to i32
        %skip = shl i32 %wave, 8
        %sum = add i32 %start, %skip
        %cast = inttoptr i32 %sum to lptr
        %place = add i32 %start, %bytes
        %own.cast = inttoptr i32 %place to lptr
        %second = at i32 @two, %tid"""
    second = ["store volatile i32 1, lptr %second"] * (arrays - 1)
    return source("\n".join([setup, *second, *filter(None, steps), "store i32 %x, gptr %to"]))


OWN, OTHER = "%x = load i32, lptr %own", "%x = load i32, lptr %other"
SCOPED = ", !alias.scope !901"
COPIES = {
    "one array": after_a_copy(copy("%base"), OWN),
    "one array, cast": after_a_copy(copy("%cast"), OWN),
    "two arrays": after_a_copy(copy("%base"), OWN, arrays=2),
    "two arrays, cast": after_a_copy(copy("%cast"), OWN, arrays=2),
    "two arrays, both cast": after_a_copy(copy("%cast"), f"{OWN}.cast", arrays=2),
    "async": after_a_copy(copy("%base", "async.lds"), OWN),
    "noalias": after_a_copy(copy("%base", metadata=SCOPED), f"{OWN}, !noalias !901"),
    "same scope": after_a_copy(copy("%base", metadata=SCOPED), OWN + SCOPED),
    "only the read has a scope": after_a_copy(copy("%base"), OWN + SCOPED),
    "counted, then a fence": after_a_copy(copy("%cast"), "vmcnt 1", RELEASE, "barrier", OTHER, arrays=2),
    **{
        f"{form}, {fence}": after_a_copy(copy("%base", form), fence, "barrier", OTHER)
        for form, fence in product(("lds", "async.lds"), FENCES)
    },
}


def handoff(write, poll, between=""):
    """Workgroup 0 sets a flag that workgroup 1 polls. With a step in `between`, the flag guards data."""
    steps = [
        "%produces = icmp eq i32 %bid, 0\nbr i1 %produces, label %produce, label %poll\nproduce:",
        between,
        f"{write}\nbr label %end\npoll:",
        f'%seen = load atomic i32, gptr %flag syncscope("{poll}") monotonic, align 4',
        "%unset = icmp eq i32 %seen, 0\nbr i1 %unset, label %poll, label %take\ntake:",
        between and "%x = load volatile i32, gptr %data\nstore i32 %x, gptr %flag",
        "br label %end\nend:",
    ]
    return kernel("gptr %data, gptr %flag", "\n".join(filter(None, steps)), DECLARATIONS)


def flag(part, scope):
    """Everything is at agent scope but that part."""
    own = f'syncscope("{"agent" if part == "load" else scope}") monotonic, align 4'
    write = (
        f"%old = atomicrmw add gptr %flag, i32 1 {own}" if part == "atomic" else f"store atomic i32 1, gptr %flag {own}"
    )
    return handoff(write, scope if part == "load" else "agent")


SET = 'store atomic i32 1, gptr %flag syncscope("agent") monotonic, align 4'
THROUGH = 'store atomic i32 7, gptr %data syncscope("agent") monotonic, align 4'
DRAINS = {
    **{fence: handoff(SET, "agent", f"{THROUGH}\n{fence}".strip()) for fence in FENCES},
    "volatile": handoff(SET, "agent", "store volatile i32 7, gptr %data"),
}
PARTS, SCOPES = ("load", "store", "atomic"), ("wavefront", "workgroup", "agent")
JOBS = [
    *product(ARCHS, [across_a_barrier(*each) for each in product(("lds", "global"), FENCES)]),
    *product(ARCHS, [flag(*each) for each in product(PARTS, SCOPES)]),
    *product(ARCHS, DRAINS.values()),
    *product(("gfx90a", "gfx942", "gfx950"), COPIES.values()),
]


@pytest.fixture(scope="module")
def assembly(flavor, tmp_path_factory):
    """By architecture and IR: the instructions, a line each."""
    project, jobs = Project(tmp_path_factory.mktemp("assembly")), list(dict.fromkeys(JOBS))
    paths = provide(settings.load(REPOSITORY).flavors[flavor], cache_folder(), Progress()).paths
    file = project.write("jobs.json", json.dumps([(arch, compilable(text)) for arch, text in jobs]))
    done = project.python(Path(__file__).with_name("assemble.py"), file, env={"PYTHONPATH": ":".join(paths)})
    assert done.code == 0, done.err
    listings = ["\n".join(re.findall(r"^\t([a-z].*)", text, re.M)) for text in json.loads(done.out)]
    return dict(zip(jobs, listings, strict=True))


def compilable(text):
    text = re.sub(r", !dbg !\d+|(?m:^!\d+ = (distinct )?!DI.*\n)", "", text)
    return re.sub(r"external (addrspace\(3\) global \[256 x i32\])", r"\1 undef", text)


@cache
def found(arch, text, grid=1, block=128):
    data, out = np.arange(128, dtype=np.int32) + 9, np.zeros(128, np.int32)
    return kinds(run(text, data, out, arch=arch, grid=grid, block=block))


def between(listing, first, last):
    """From the latest instruction that matches `first`, up to the next that matches `last`."""
    return re.search(rf"{first}((?:(?!{first}).)*?){last}", listing, re.S)[1]


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("space", ["lds", "global"])
def test_a_store_crosses_a_barrier_if_it_has_the_wait_that_a_release_gets(assembly, arch, space):
    def waits(fence):
        store, wait = ("ds_(?:write|store)", LDS_WAIT) if space == "lds" else ("global_store", STORE_WAIT)
        return bool(re.search(wait, between(assembly[arch, across_a_barrier(space, fence)], store, "s_barrier")))

    expected = {fence: ["race"] * (waits(RELEASE) and not waits(fence)) for fence in FENCES}
    assert {fence: found(arch, across_a_barrier(space, fence)) for fence in FENCES} == expected
    assert expected[""] == ["race"] * (space == "lds" or not arch.startswith("gfx9"))


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx950"])
def test_the_waits_that_the_compiler_adds_for_a_copy(assembly, arch):
    stretches = {
        name: between(assembly[arch, text], " lds\n", "(?:ds_read|s_barrier)") for name, text in COPIES.items()
    }
    expected = {name: ["missing-wait"] * (not re.search(COPY_WAIT, text)) for name, text in stretches.items()}
    assert {name: found(arch, text) for name, text in COPIES.items()} == expected
    assert (expected["two arrays, cast"], expected["counted, then a fence"]) == (["missing-wait"], [])


@pytest.mark.parametrize("arch", ARCHS)
def test_a_flag_needs_the_instruction_that_agent_scope_gets(assembly, arch):
    def policy(part, scope):
        line = re.search(rf"^global_{part}.*", assembly[arch, flag(part, scope)], re.M)[0]
        return re.findall(r"\b(?:sc[01]|glc|scope:\w+)", line)

    cases = list(product(PARTS, SCOPES))
    expected = {(part, scope): ["race"] * (policy(part, scope) != policy(part, "agent")) for part, scope in cases}
    assert {case: found(arch, flag(*case), grid=2, block=1) for case in cases} == expected
    assert expected["load", "wavefront"] == ["race"]


@pytest.mark.parametrize("arch", ARCHS)
def test_a_write_through_store_needs_a_wait_before_its_flag(assembly, arch):
    def waits(text):
        stores = re.split(r"global_store.*", assembly[arch, text][assembly[arch, text].index(", 7") :])
        return bool(re.search(STORE_WAIT, stores[1]))

    expected = {name: ["race"] * (not waits(text)) for name, text in DRAINS.items()}
    assert {name: found(arch, text, grid=2, block=1) for name, text in DRAINS.items()} == expected
    assert (expected[""], expected["volatile"]) == (["race"], [])
