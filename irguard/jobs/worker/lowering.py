"""Compiles an entry by calling each case's wrapper on a device that runs nothing."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from irguard import frontends
from irguard.authoring.case import Case
from irguard.devices.unplugged import Unplugged
from irguard.drift.listing import source_lines
from irguard.frontends.protocol import CodegenError
from irguard.frontends.session import current
from irguard.isolation import folders, server, watcher
from irguard.isolation.messages import Milestone
from irguard.jobs.lower import Compile, Compiled, Interleave, Locate, Lower, Lowered, programs_key
from irguard.jobs.worker.entries import begin, cases_of, kernel_names, require_programs_since, toolchain
from irguard.model import Finding, Fingerprint, Kind, Launch, Program, Target, by_kernel, sha256, target_for
from irguard.model.program import in_pinned_order
from irguard.numerics.bench import Bench
from irguard.numerics.digest import describe_case
from irguard.numerics.gate import steps
from irguard.runtime.recording import Recorder, unobserved
from irguard.runtime.tape import Tape


def lower(job: Lower) -> Lowered:
    session = current()
    cases = cases_of(job.suite, job.config)
    descriptions = {}
    launches: list[Launch] = []
    for case in cases:
        begin(case)
        bench, tapes = trace(case, expand=job.machine_code)
        launches += [launch for tape in tapes for call in tape.calls for launch in call.launches]
        with unobserved():
            descriptions[case.name] = describe_case(bench, tapes)
    programs = tuple(in_pinned_order(session.programs))
    lowered = Lowered(
        fingerprint=Fingerprint.of(programs),
        cases=sha256(json.dumps(descriptions, sort_keys=True)),
        has_reference=any(case.reference is not None for case in cases),
        names=kernel_names(programs),
        programs=programs if job.return_programs else (),
    )
    with watcher.paused():
        if not session.lines:
            folders.current.store.put(programs_key(toolchain(), lowered.fingerprint), programs)
        return _with_machine_code(lowered, programs, launches) if job.machine_code else lowered


def trace(case: Case, *, expand: bool) -> tuple[Bench, list[Tape]]:
    already_pinned = len(current().programs)
    bench = Bench(case, Unplugged(target_for(current().arch)))
    tapes = []
    for step in steps(case):
        bench.prepare(step)
        tapes.append(bench.call(step, expand=expand))
    require_programs_since(already_pinned)
    return bench, tapes


def interleave(job: Interleave) -> frozenset[Fingerprint]:
    session = current()
    device = Unplugged(target_for(session.arch))
    # Each thread gets cases of its own, as each would build its own launcher.
    copies = [cases_of(job.suite, job.config) for _ in range(job.threads)]
    for frontend in frontends.in_use() if job.threads > 1 else ():
        frontend.interleave_threads(job.patch_compiler)
    for cases in zip(*copies, strict=True):
        begin(cases[0])
        benches = [Bench(case, device) for case in cases]
        for step in steps(cases[0]):
            for bench in benches:
                bench.prepare(step)
            with Recorder(device, expand=False, keep_tape=False).recording(), ThreadPoolExecutor(len(benches)) as pool:
                list(pool.map(Bench.launch, benches))
    return frozenset(Fingerprint.of([program]) for program in session.programs)


def locate(job: Locate) -> dict[Fingerprint, dict[str, list[str | None]]]:
    programs = lower(Lower(job.suite, job.config, return_programs=True)).programs
    return {Fingerprint.of([program]): source_lines(program.annotated_ir) for program in programs}


def compile_programs(job: Compile) -> Compiled:
    code, findings = {}, []
    for program in job.programs:
        server.reach(Milestone(""))
        try:
            code[program] = frontends.named(program.frontend).machine_code(program)
        except CodegenError as error:
            findings.append(error.finding)
    return Compiled(code, tuple(findings))


def _with_machine_code(lowered: Lowered, programs: tuple[Program, ...], launches: Sequence[Launch]) -> Lowered:
    compiled = compile_programs(Compile(lowered.fingerprint, programs))
    findings = list(compiled.findings)
    for program, code in compiled.code.items():
        for name, resources in code.kernels.items():
            dynamic = [launch.dynamic_lds for launch in launches if (launch.program, launch.kernel) == (program, name)]
            findings += _lds_excess(name, resources.lds, max(dynamic, default=0), target_for(program.arch))
    return replace(lowered, kernels=by_kernel(compiled.code.values()), findings=tuple(findings))


def _lds_excess(kernel: str, static: int, dynamic: int, target: Target) -> Iterator[Finding]:
    if dynamic < 0 or static + dynamic > target.lds_bytes:
        yield Finding(
            Kind.RESOURCE_LIMIT,
            f"kernel `{kernel}` needs {static + dynamic} bytes of LDS ({static} static, {dynamic} dynamic); "
            f"{target.arch} has {target.lds_bytes}",
        )
