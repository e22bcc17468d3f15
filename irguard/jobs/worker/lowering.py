"""Hashes what an entry compiles and launches, and takes programs through the back end."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from irguard import frontends, subjects
from irguard.card.overrides import registry as overrides
from irguard.card.recording import Recorder
from irguard.cases.loaded import LoadedCase
from irguard.cases.run import steps
from irguard.devices.null_device import NullDevice
from irguard.drift.listing import source_lines
from irguard.frontends.protocol import CodegenError
from irguard.frontends.session import current
from irguard.goldens.launch_hashes import further_hashes, launch_hashes, launch_log
from irguard.goldens.lowered import Lowered
from irguard.isolation import folders, server, watcher
from irguard.isolation.messages import Milestone
from irguard.jobs.lower import Compile, Compiled, Interleave, Locate, Lower, LowerTogether, programs_key
from irguard.model import Finding, Fingerprint, Frame, Kind, Program, Skip, Target, by_kernel, target_for
from irguard.model.launch_log import LaunchLog
from irguard.model.program import in_pinned_order
from irguard.model.resources import specializations
from irguard.subjects.compiled import identities, toolchain_of
from irguard.subjects.suites.cases import begin, cases_of
from irguard.subjects.suites.lowering import trace


def lower(job: Lower) -> Lowered | Skip:
    # A golden with no further hashes was recorded with torch's own kernels.
    with contextlib.nullcontext(set[str]()) if job.further else overrides.ignoring() as ignored:
        traced = subjects.current.lower(job.suite, job.config, job.expands, job.old_hashers, job.further)
    if isinstance(traced, Skip):
        return traced
    session = current()
    programs, main = tuple(in_pinned_order(session.programs)), in_pinned_order(traced.main_programs)
    large = _for_large_tensors(session.programs)
    further = further_hashes(traced.tapes, programs, main, large, session.tuning.met.values())
    lowered = Lowered(
        fingerprint=Fingerprint.of(main),
        launches=launch_hashes(traced.cases, main),
        has_reference=traced.has_reference,
        identities=identities(),
        toolchain=toolchain_of(programs),
        specializations=specializations(session.programs),
        findings=traced.findings,
        reach=traced.reach,
        old_digests=traced.old_digests,
        further=further,
    )
    if job.further:
        log = launch_log({**traced.cases, **traced.tapes}, programs, session.tuning.met.values())
    else:
        lowered = replace(lowered, further=None, not_hashed=(*further.subjects, *ignored))
        log, large = launch_log(traced.cases, programs, ()), ()
    with watcher.paused():
        store, key = folders.current.store, programs_key(lowered.toolchain, lowered.fingerprint, lowered.further)
        if not session.lines:
            store.put(key, (programs, large))
        if job.expands:
            store.put(LaunchLog.key(key, lowered.launches), log)
            for digest in traced.old_digests:
                store.put(LaunchLog.key(key, digest), log)
        if job.machine_code:
            lowered = _with_machine_code(lowered, Compile(key, programs), log)
    return replace(lowered, programs=programs, large_programs=large, log=log) if job.return_programs else lowered


def _for_large_tensors(called: Sequence[Program]) -> tuple[Program, ...]:
    variants = {frontends.named(program.frontend).back_end.for_large_tensors(program) for program in called}
    return tuple(in_pinned_order(variants.difference(called)))


def lower_together(job: LowerTogether) -> dict[tuple[str, str], frozenset[Fingerprint]]:
    called = {}
    for entry in job.entries:
        # What a wrapper does with another entry's code may well fail, and the code that it called still counts.
        with contextlib.suppress(Exception):
            for case in cases_of(*entry):
                list(trace(case, expand=False))
        called[entry] = identities().programs
    return called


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
            with Recorder(device, expand=False, keep_tape=False).recording(), ThreadPoolExecutor(job.threads) as pool:
                list(pool.map(lambda loaded: loaded.wrapper()(), loaded_cases))
    return frozenset(Fingerprint.of([program]) for program in session.programs)


def locate(job: Locate) -> dict[Fingerprint, dict[str, list[Frame | None]]]:
    lowered = lower(Lower(job.suite, job.config, return_programs=True, further=job.further))
    programs = (*lowered.programs, *lowered.large_programs) if isinstance(lowered, Lowered) else ()
    return {Fingerprint.of([program]): source_lines(program.annotated_ir) for program in programs}


def compile_programs(job: Compile) -> Compiled:
    code, findings = {}, []
    for program in job.programs:
        server.report_milestone(Milestone(""))
        try:
            code[program] = frontends.named(program.frontend).back_end.machine_code(program)
        except CodegenError as error:
            findings.append(error.finding)
    return Compiled(code, tuple(findings))


def _with_machine_code(lowered: Lowered, job: Compile, log: LaunchLog) -> Lowered:
    compiled = compile_programs(job)
    findings = [*compiled.findings, *lowered.findings]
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
