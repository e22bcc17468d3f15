"""Traces one entry in several threads at once."""

from concurrent.futures import ThreadPoolExecutor

from irguard.devices.recording import Recorder
from irguard.devices.unplugged import Unplugged
from irguard.numerics.bench import Bench
from irguard.numerics.gate import steps
from irguard.program import Fingerprint
from irguard.targets import target_for
from irguard.tasks import Interleave, Interleaved
from irguard.toolchain import capture, threads
from irguard.worker.entries import begin, cases_of


def interleave(task: Interleave) -> Interleaved:
    session = capture.current()
    device = Unplugged(target_for(session.arch))
    if task.patch_flydsl:
        threads.make_kernel_state_thread_local()
    # Each thread gets cases of its own, as each would build its own launcher.
    copies = [cases_of(task.suite, task.config) for _ in range(task.threads)]
    if task.threads > 1:
        threads.force_interleaving(session)
    for cases in zip(*copies, strict=True):
        begin(cases[0])
        benches = [Bench(case, device) for case in cases]
        for step in steps(cases[0]):
            for bench in benches:
                bench.prepare(step)
            with Recorder(device, expand=False, keep_tape=False).recording(), ThreadPoolExecutor(len(benches)) as pool:
                list(pool.map(Bench.launch, benches))
    return Interleaved(frozenset(Fingerprint.of([program]) for program in session.programs))
