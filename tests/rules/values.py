"""Small entries, lowerings and goldens, to test the commands' rules with no worker."""

from pathlib import Path

from irguard.goldens.folder import Recorded
from irguard.goldens.format import Evidence, Golden, GoldenFile
from irguard.jobs.lower import Lowered
from irguard.model import Compiler, Declaration, Entry, EntryId, Finding, Fingerprint, Kind, Resources, Toolchain

ID = EntryId("scale", "a", "gfx942", "llvm24")
TOOLCHAIN = Toolchain((Compiler("FlyDSL", "0.5.0", "24.0git"),))
OLD_TOOLCHAIN = Toolchain((Compiler("FlyDSL", "0.4.2", "24.0git"),))
KERNELS = {"k": Resources(vgprs=40, agprs=0, sgprs=9, spills=0, scratch=0, lds=0, occupancy=8, instructions=30)}
CRASH = Finding(Kind.ERROR, "RuntimeError: no scaled MFMA", "kernel.py", 3)


def suite(builds=(("a", "gfx942"),), name="scale", module="suites", budget=None, expected_errors=None):
    return Declaration(name, module, "suites.py", 7, tuple(builds), budget or {}, False, expected_errors or {}, None)


def entry(budget=None, **fields):
    return Entry(ID, suite(budget=budget), **fields)


def lowered(ir="ir", cases="cases", has_reference=True, **fields):
    return Lowered(Fingerprint(ir, "launcher", "options"), cases, has_reference, {}, **fields)


def golden(*passed):
    return Golden(lowered().fingerprint, KERNELS, {}, Evidence("cases", passed) if passed else None)


def file_of(golden, toolchain=TOOLCHAIN):
    return GoldenFile(toolchain, {ID: golden})


def recorded(file):
    return Recorded(ID, Path("goldens"), file)
