"""Compiles an entry by calling each case's wrapper on a device that runs nothing."""

import contextlib
import pkgutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from irguard import frontends
from irguard.authoring.case import Case
from irguard.card.recording import Recorder, unobserved
from irguard.card.tape import Tape
from irguard.cases.loaded import LoadedCase
from irguard.cases.numeric_gate import steps
from irguard.cases.reach import reaches
from irguard.devices.null_device import NullDevice
from irguard.drift.listing import source_lines
from irguard.frontends.protocol import CodegenError
from irguard.frontends.session import current
from irguard.goldens.launch_hashes import Described, hashes_and_log
from irguard.isolation import blame, folders, server, watcher
from irguard.isolation.messages import Milestone
from irguard.jobs.lower import Compile, Compiled, Interleave, Locate, Lower, Lowered, LowerTogether, programs_key
from irguard.jobs.worker.entries import begin, cases_of, identities, require_programs_since, toolchain_of, with_tuning
from irguard.model import Finding, Fingerprint, Frame, Kind, LaunchError, Program, Target, by_kernel, target_for
from irguard.model.launch_hashes import OldDigest
from irguard.model.launch_log import LaunchLog
from irguard.model.program import in_pinned_order
from irguard.model.reach import Reach, narrowest
from irguard.model.resources import specializations


def lower(job: Lower) -> Lowered:
    cases = cases_of(job.suite, job.config)
    described = {case.name: Described() for case in cases}
    old_hashers = [pkgutil.resolve_name(name)() for name in job.old_hashers]
    reach: list[tuple[str, Reach]] = []
    for case in cases:
        for loaded, tape in _trace(case, job.expands):
            with unobserved():
                described[case.name].add_step(loaded.buffers, tape)
            reach += reaches(loaded.buffers, tape)
            for hasher in old_hashers:
                hasher.add_step(loaded, tape)
        for hasher in old_hashers:
            with unobserved():
                hasher.end_case(loaded)
    has_reference = any(case.reference is not None for case in cases)
    lowered = hash_and_store(job, described, has_reference, *(hasher.digest() for hasher in old_hashers))
    return replace(lowered, reach=narrowest(reach))


def hash_and_store(job: Lower, described: dict[str, Described], has_reference: bool, *old: OldDigest) -> Lowered:
    session = current()
    programs = tuple(in_pinned_order(session.programs))
    launch_hashes, log = hashes_and_log(described, programs)
    lowered = Lowered(
        fingerprint=Fingerprint.of(programs),
        launches=launch_hashes,
        has_reference=has_reference,
        identities=identities(),
        toolchain=toolchain_of(programs),
        specializations=specializations(session.programs),
        old_digests=old,
    )
    with watcher.paused():
        store, key = folders.current.store, programs_key(lowered.toolchain, lowered.fingerprint)
        if not session.lines:
            store.put(key, programs)
        if job.expands:
            store.put(LaunchLog.key(key, launch_hashes), log)
            for digest in old:
                store.put(LaunchLog.key(key, digest), log)
        if job.machine_code:
            lowered = _with_machine_code(lowered, programs, log)
    return replace(lowered, programs=programs, log=log) if job.return_programs else lowered


def lower_together(job: LowerTogether) -> dict[tuple[str, str], frozenset[Fingerprint]]:
    called = {}
    for entry in job.entries:
        # What a wrapper does with another entry's code may well fail, and the code that it called still counts.
        with contextlib.suppress(Exception):
            for case in cases_of(*entry):
                list(_trace(case, expand=False))
        called[entry] = identities().programs
    return called


def _trace(case: Case, expand: bool) -> Iterator[tuple[LoadedCase, Tape]]:
    """The loaded case and its tape after each step, and with each autotune config."""
    begin(case)
    already_pinned = len(current().programs)
    for _ in current().tuning.rounds():
        loaded = LoadedCase(case, NullDevice(target_for(current().arch)))
        for step in steps(case):
            loaded.prepare(step)
            try:
                tape = loaded.call(step, expand=expand)
            except Exception as error:
                if not current().tuning.describe():
                    raise
                raise LaunchError(with_tuning(blame.from_exception(error))) from error
            yield loaded, tape
    require_programs_since(already_pinned)


def interleave(job: Interleave) -> frozenset[Fingerprint]:
    session = current()
    device = NullDevice(target_for(session.arch))
    # Each thread gets cases of its own, as each would build its own launcher.
    copies = [cases_of(job.suite, job.config) for _ in range(job.threads)]
    if job.threads > 1:
        for frontend in frontends.in_use():
            frontend.interleave_threads(job.patch_compiler)
    for cases in zip(*copies, strict=True):
        begin(cases[0])
        loaded_cases = [LoadedCase(case, device) for case in cases]
        for step in steps(cases[0]):
            for loaded in loaded_cases:
                loaded.prepare(step)
            with (
                Recorder(device, expand=False, keep_tape=False).recording(),
                ThreadPoolExecutor(len(loaded_cases)) as pool,
            ):
                list(pool.map(LoadedCase.launch, loaded_cases))
    return frozenset(Fingerprint.of([program]) for program in session.programs)


def locate(job: Locate) -> dict[Fingerprint, dict[str, list[Frame | None]]]:
    return source_lines_of(lower(Lower(job.suite, job.config, return_programs=True)).programs)


def source_lines_of(programs: Sequence[Program]) -> dict[Fingerprint, dict[str, list[Frame | None]]]:
    return {Fingerprint.of([program]): source_lines(program.annotated_ir) for program in programs}


def compile_programs(job: Compile) -> Compiled:
    code, findings = {}, []
    for program in job.programs:
        server.report_milestone(Milestone(""))
        try:
            code[program] = frontends.named(program.frontend).machine_code(program)
        except CodegenError as error:
            findings.append(error.finding)
    return Compiled(code, tuple(findings))


def _with_machine_code(lowered: Lowered, programs: tuple[Program, ...], log: LaunchLog) -> Lowered:
    compiled = compile_programs(Compile(lowered.fingerprint, programs))
    findings = list(compiled.findings)
    for program, code in compiled.code.items():
        launches = log.launches(Fingerprint.of([program]))
        for name, resources in code.kernels.items():
            static = resources.lds - code.dynamic_lds
            dynamic = [launch.dynamic_lds for launch in launches if launch.kernel == name]
            findings += _lds_excess(name, static, max(dynamic, default=0), target_for(program.arch))
    return replace(lowered, kernels=by_kernel(compiled.code.values()), findings=tuple(findings))


def _lds_excess(kernel: str, static: int, dynamic: int, target: Target) -> Iterator[Finding]:
    if dynamic < 0 or static + dynamic > target.lds_bytes:
        yield Finding(
            Kind.RESOURCE_LIMIT,
            f"kernel `{kernel}` needs {static + dynamic} bytes of LDS ({static} static, {dynamic} dynamic); "
            f"{target.arch} has {target.lds_bytes}",
        )
