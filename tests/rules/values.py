"""Small entries, lowerings and goldens, to test the commands' rules with no worker."""

from pathlib import Path

from irguard.goldens.folder import Recorded
from irguard.goldens.format import Golden, GoldenFile
from irguard.goldens.lowered import Lowered
from irguard.goldens.migrations.format1 import CasesDigest
from irguard.model import (
    Compiler,
    Declaration,
    Entry,
    EntryId,
    Finding,
    Fingerprint,
    Identities,
    Kind,
    LaunchHashes,
    Resources,
    Toolchain,
)
from irguard.subjects import SUITES

ID = EntryId("scale", "a", "gfx942", "llvm24")
TOOLCHAIN = Toolchain((Compiler("FlyDSL", "0.5.0", "24.0git"),))
OLD_TOOLCHAIN = Toolchain((Compiler("FlyDSL", "0.4.2", "24.0git"),))
KERNELS = {"k": Resources(vgprs=40, agprs=0, sgprs=9, spills=0, scratch=0, lds=0, occupancy=8, instructions=30)}
CRASH = Finding(Kind.ERROR, "RuntimeError: no scaled MFMA", "kernel.py", 3)


def suite(builds=(("a", "gfx942"),), name="scale", module="suites", budget=None, expected_errors=None):
    archs = tuple({arch for _, arch in builds})
    return Declaration(
        name, SUITES, module, module, "suites.py", 7, tuple(builds), archs, budget or {}, False, expected_errors or {}
    )


def entry(budget=None, **fields):
    return Entry(ID, suite(budget=budget), **fields)


def lowered(ir="ir", scalars="scalars", cases="cases", has_reference=True, **fields):
    launches = LaunchHashes("kernels", scalars, "tensors", "operations")
    code, old_digests = Fingerprint(ir, "launcher", "options"), (CasesDigest(cases),)
    return Lowered(code, launches, has_reference, Identities(), TOOLCHAIN, old_digests=old_digests, **fields)


def golden(*passed):
    return Golden(lowered().fingerprint, lowered().launches, KERNELS, {}, passed)


def format_1_golden(*passed):
    return Golden(lowered().fingerprint, CasesDigest("cases" if passed else ""), KERNELS, {}, passed, further=None)


def file_of(golden, toolchain=TOOLCHAIN):
    return GoldenFile(toolchain, {ID: golden})


def recorded(file):
    return Recorded(ID, Path("goldens"), file)
