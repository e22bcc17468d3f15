"""Lowers one entry: calls each case's wrapper with nothing behind it, and pins what that compiles."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from irguard.case import Case
from irguard.devices.recording import unobserved
from irguard.devices.tape import Tape
from irguard.devices.unplugged import Unplugged
from irguard.findings import Finding, Kind
from irguard.numerics.bench import Bench
from irguard.numerics.digest import describe_case
from irguard.numerics.gate import steps
from irguard.program import Fingerprint, Launch, Program, in_pinned_order, sha256
from irguard.resources import Resources
from irguard.targets import Target, target_for
from irguard.tasks import Lower, Lowered, programs_key
from irguard.toolchain import capture, hosts, server, watcher
from irguard.toolchain.codegen import CodegenError, machine_code
from irguard.toolchain.messages import Milestone
from irguard.worker.entries import begin, cases_of, kernel_names, require_programs_since


def lower(task: Lower) -> Lowered:
    session = capture.current()
    cases = cases_of(task.suite, task.config)
    descriptions = {}
    launches: list[Launch] = []
    for case in cases:
        begin(case)
        bench, tapes = trace(case, expand=task.machine_code)
        launches += [launch for tape in tapes for call in tape.calls for launch in call.launches]
        with unobserved():
            descriptions[case.name] = describe_case(bench, tapes)
    programs = tuple(in_pinned_order(session.programs))
    lowered = Lowered(
        fingerprint=Fingerprint.of(programs),
        cases=sha256(json.dumps(descriptions, sort_keys=True)),
        has_reference=any(case.reference is not None for case in cases),
        names=kernel_names(programs),
        programs=programs if task.return_programs else (),
    )
    with watcher.paused():
        if not session.lines:
            hosts.folders.store.put(programs_key(lowered.fingerprint), programs)
        return _with_machine_code(lowered, programs, launches) if task.machine_code else lowered


def trace(case: Case, *, expand: bool) -> tuple[Bench, list[Tape]]:
    already_pinned = len(capture.current().programs)
    bench = Bench(case, Unplugged(target_for(capture.current().arch)))
    tapes = []
    for step in steps(case):
        bench.prepare(step)
        tapes.append(bench.call(step, expand=expand))
    require_programs_since(already_pinned)
    return bench, tapes


def _with_machine_code(lowered: Lowered, programs: Sequence[Program], launches: Sequence[Launch]) -> Lowered:
    kernels: dict[str, Resources] = {}
    findings: list[Finding] = []
    for program in programs:
        server.reach(Milestone(""))
        try:
            compiled = machine_code(program).kernels
        except CodegenError as error:
            findings.append(error.finding)
            continue
        for name, resources in compiled.items():
            dynamic = [launch.dynamic_lds for launch in launches if (launch.program, launch.kernel) == (program, name)]
            findings += _lds_excess(name, resources.lds, max(dynamic, default=0), target_for(program.arch))
            # Two specialisations of one launcher give their kernels the same names.
            repeats = sum(known.partition("#")[0] == name for known in kernels)
            kernels[f"{name}#{repeats + 1}" if repeats else name] = resources
    return replace(lowered, kernels=kernels, findings=tuple(findings))


def _lds_excess(kernel: str, static: int, dynamic: int, target: Target) -> Iterator[Finding]:
    if dynamic < 0 or static + dynamic > target.lds_bytes:
        yield Finding(
            Kind.RESOURCE_LIMIT,
            f"kernel `{kernel}` needs {static + dynamic} bytes of LDS ({static} static, {dynamic} dynamic); "
            f"{target.arch} has {target.lds_bytes}",
        )
