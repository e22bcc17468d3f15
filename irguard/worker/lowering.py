"""Lowers one entry: calls each case's wrapper with nothing behind it, and pins what that compiles."""

import functools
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
from irguard.resources import MachineCode, by_kernel
from irguard.targets import Target, target_for
from irguard.tasks import Lower, Lowered, programs_key
from irguard.toolchain import capture, hosts, internals, server, watcher
from irguard.toolchain.messages import Milestone
from irguard.worker.entries import begin, cases_of, kernel_names, require_programs_since
from irguard.worker.reuse import Reuse


def lower(task: Lower) -> Lowered:
    if not task.reuse_worker:
        return _lower(task)
    reuse = _reuse()
    lowered = replace(_lower(task), isolated=reuse.is_fresh)
    return replace(lowered, worker_is_reusable=reuse.finish_entry())


_reuse = functools.cache(Reuse)


def _lower(task: Lower) -> Lowered:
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
            hosts.folders.store.put(programs_key(internals.probe(), lowered.fingerprint), programs)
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
    from irguard.toolchain.codegen import CodegenError, machine_code  # `check` does without it

    compiled: list[MachineCode] = []
    findings: list[Finding] = []
    for program in programs:
        server.reach(Milestone(""))
        try:
            compiled.append(machine_code(program))
        except CodegenError as error:
            findings.append(error.finding)
            continue
        for name, resources in compiled[-1].kernels.items():
            dynamic = [launch.dynamic_lds for launch in launches if (launch.program, launch.kernel) == (program, name)]
            findings += _lds_excess(name, resources.lds, max(dynamic, default=0), target_for(program.arch))
    return replace(lowered, kernels=by_kernel(compiled), findings=tuple(findings))


def _lds_excess(kernel: str, static: int, dynamic: int, target: Target) -> Iterator[Finding]:
    if dynamic < 0 or static + dynamic > target.lds_bytes:
        yield Finding(
            Kind.RESOURCE_LIMIT,
            f"kernel `{kernel}` needs {static + dynamic} bytes of LDS ({static} static, {dynamic} dynamic); "
            f"{target.arch} has {target.lds_bytes}",
        )
