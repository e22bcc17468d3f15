"""What every job on an entry starts and ends with."""

import inspect
import re
from collections.abc import Iterable

import torch

from irguard import frontends
from irguard.authoring import spaces, suites
from irguard.authoring.case import Case
from irguard.frontends.session import current
from irguard.frontends.session import with_tuning as with_tuning
from irguard.isolation import server
from irguard.isolation.messages import Milestone
from irguard.model import Fingerprint, Identities, KernelNames, Program, Toolchain, sha256


def toolchain_of(programs: Iterable[Program]) -> Toolchain:
    used = sorted({program.frontend for program in programs})
    return Toolchain(tuple(frontends.named(name).identify() for name in used))


def cases_of(name: str, config: str) -> list[Case]:
    """Also forgets what was compiled on import: an entry pins that only if it calls it."""
    session = current()
    matching: list[suites.Suite | spaces.Space] = [
        *(suite for suite in suites.declared if suite.name == name and (config, session.arch) in suite.builds),
        *(space for space in spaces.declared if space.name == name),
    ]
    if not matching:
        raise LookupError(f"suite {name} has no config {config} when its module is imported on its own")
    code = inspect.unwrap(matching[-1].function).__code__
    server.report_milestone(Milestone("", code.co_filename, code.co_firstlineno))
    session.programs.clear()
    session.tuning.skipped.clear()
    torch.default_generator.manual_seed(0)
    return matching[-1].cases(config, session.arch)


def begin(case: Case, *, replaying: bool = False) -> None:
    server.report_milestone(Milestone(case.name, *case.origin, replaying))


def require_programs_since(count: int) -> None:
    if len(current().programs) == count:
        raise RuntimeError("the case compiled nothing: its `launch` must call a FlyDSL launcher or a Triton kernel")


def identities() -> Identities:
    """Of what the current entry has compiled or called."""
    programs = {*current().programs}
    hashes = {program: Fingerprint.of([program]) for program in programs}
    keys = {key: hashes[program] for key, program in current().cache_keys.items() if program in programs}
    return Identities(_kernel_names(programs), frozenset(hashes.values()), keys)


def _kernel_names(programs: Iterable[Program]) -> KernelNames:
    digests: dict[str, set[str]] = {}
    for program in programs:
        for name in program.explicit_names:
            digests.setdefault(name, set()).add(sha256(_kernel_code(program, name) + program.options)[:16])
    return {name: tuple(sorted(found)) for name, found in sorted(digests.items())}


def _kernel_code(program: Program, name: str) -> str:
    """The kernel's own text, with what it refers to by number spelled out, as its neighbours shift the numbers."""
    text = program.device_ir
    kernel = re.search(rf'^define [^@\n]*@"?{re.escape(name)}"?\(.*?^}}', text, re.MULTILINE | re.DOTALL)
    if kernel is None:
        return text
    numbered = dict(re.findall(r"^(?:attributes )?([#!]\d+) = (.*)$", text, re.MULTILINE))
    return re.sub(r"[#!]\d+", lambda number: numbered.get(number[0], number[0]), kernel[0])
