"""Runs jobs on all cores, each in a fresh fork of a warm worker, and remembers the results that allow it."""

import contextlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irguard.findings import Finding, Kind
from irguard.progress import Progress
from irguard.settings import Settings, cache_folder
from irguard.toolchain.cache import ResultCache
from irguard.toolchain.flavors import FlavorUnavailable, Installation, provide
from irguard.toolchain.hosts import EnterProject, Folders, LoadFlyDsl, LoadTorch, Preload
from irguard.toolchain.messages import Done, Failure, Task
from irguard.toolchain.store import Store

if TYPE_CHECKING:
    from irguard.toolchain.process import Process

_SECONDS_TO_LOAD = 600
_PROJECT_STAGE = 4
_Groups = tuple[str | None, ...]


@dataclass(frozen=True)
class Job:
    task: Task
    flavor: str
    arch: str | None = None
    """With one, the task runs in the project: FlyDSL is hooked, and the GPU is virtual unless `gpu` is given."""
    module: str | None = None
    """Imported before the task runs."""
    lines: bool = False
    gpu: str | None = None
    hash_seed: int = 1
    preload: tuple[str, ...] = ()
    timeout: float | None = None
    """Seconds from one milestone to the next. The default is the project's `timeout`."""
    cacheable: bool = False
    """The task's `repr` says all that it does. Only a result whose `is_clean` is true is kept."""
    reuse_worker: bool = False
    """Run in the fork of an earlier such job, if that one's result had `worker_is_reusable`."""


@dataclass
class _Host:
    lock: threading.Lock = field(default_factory=threading.Lock)
    process: "Process | None" = None
    outcome: Done | Failure | None = None
    group: "Future[str | None] | None" = None
    users: int = 0
    spares: "list[tuple[Process, _Groups]]" = field(default_factory=list)

    def close(self) -> None:
        for process in filter(None, (*(spare for spare, _ in self.spares), self.process)):
            process.close()


@dataclass(frozen=True)
class _InTurn:
    tasks: tuple[Task, ...]

    def run(self) -> Any:
        return [task.run() for task in self.tasks][-1]


class Workers:
    def __init__(self, settings: Settings, progress: Progress, *, jobs: int | None = None, cached: bool = True) -> None:
        self.store = Store(cache_folder() / "store")
        self.jobs = jobs or len(os.sched_getaffinity(0))
        self._settings = settings
        self._progress = progress
        self._cache = ResultCache(self.store) if cached else None
        self._installations: dict[str, Installation | Failure] = {}
        self._hosts: dict[tuple[Task, ...], _Host] = {}
        self._roots: list[Process] = []
        self._scratch: Path | None = None
        self._hashing = ThreadPoolExecutor(1)
        self._is_closed = False
        self._lock = threading.RLock()

    def map(self, jobs: Sequence[Job], title: str, *, at_once: int | None = None) -> list[Any]:
        """Each job's result, or its `Failure`."""
        self._install({job.flavor for job in jobs})
        results = [self._cached(job) for job in jobs]
        pending = [index for index, result in enumerate(results) if result is None]
        if not pending:
            return results
        # Neighbours share a warm worker. Each core takes a stretch of its own, so that none waits for another's.
        pending.sort(key=lambda index: (jobs[index].flavor, jobs[index].arch or "", jobs[index].module or ""))
        cores = min(self.jobs, at_once or self.jobs)
        stretch = -(-len(pending) // cores)
        pending = [index for offset in range(stretch) for index in pending[offset::stretch]]
        pool = ThreadPoolExecutor(cores)
        try:
            with self._progress.task(title, len(pending)) as advance:
                futures = {pool.submit(self._perform, jobs[index]): index for index in pending}
                for future in as_completed(futures):
                    results[futures[future]] = future.result()
                    advance()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return results

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for root in self._roots:
                root.close()
        self._hashing.shutdown()
        if self._cache is not None:
            self._cache.save()
        if self._scratch is not None:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self.store.prune(self._settings.cache_limit_bytes)

    def _install(self, flavors: set[str]) -> None:
        def install(name: str) -> Installation | Failure:
            try:
                return provide(self._settings.flavors[name], cache_folder(), self._progress)
            except FlavorUnavailable as error:
                return Failure(Finding(Kind.ERROR, str(error)))

        if new := sorted(flavors - self._installations.keys()):
            with ThreadPoolExecutor() as pool:
                self._installations.update(zip(new, pool.map(install, new), strict=True))

    def _stages(self, job: Job, installation: Installation) -> tuple[Task, ...]:
        toolchain = (LoadTorch(installation.python, job.hash_seed), LoadFlyDsl(installation.path), Preload(job.preload))
        if job.arch is None:
            return toolchain
        root, setup = str(self._settings.root), self._settings.setup
        return (*toolchain, EnterProject(root, setup, job.arch, job.module, job.lines, job.gpu))

    def _cached(self, job: Job) -> Any:
        installation = self._installations[job.flavor]
        if isinstance(installation, Failure):
            return installation
        if self._cache is None or not job.cacheable:
            return None
        return self._cache.get(repr((self._stages(job, installation), job.task)))

    def _perform(self, job: Job) -> Any:
        installation = self._installations[job.flavor]
        assert isinstance(installation, Installation)
        stages = self._stages(job, installation)
        # A process that has touched a GPU cannot be forked, and a module may touch it on import.
        warm = stages[: _PROJECT_STAGE - 1] if job.gpu else stages
        try:
            with self._using(warm) as hosts:
                host = hosts[-1]
                if isinstance(host.outcome, Failure):
                    return host.outcome
                outcome, groups = self._in_a_fork(host, job, _InTurn((*stages[len(warm) :], job.task)))
        except (EOFError, OSError) as error:
            return Failure(Finding(Kind.ERROR, f"a worker could not be started: {error!r}"))
        if isinstance(outcome, Failure):
            return outcome
        if self._cache is not None and job.cacheable and outcome.value.is_clean:
            inherited = [None if host.group is None else host.group.result() for host in hosts]
            self._cache.put(repr((stages, job.task)), [*inherited, *groups], outcome.value)
        return outcome.value

    def _in_a_fork(self, host: _Host, job: Job, task: Task, *, fresh: bool = False) -> tuple[Done | Failure, _Groups]:
        """A reused fork has not read again what its earlier jobs read, so their dependencies are this job's too."""
        assert host.process is not None
        with host.lock:
            spare = host.spares.pop() if job.reuse_worker and host.spares and not fresh else None
        process, groups = spare or (host.process.fork(), ())
        outcome = process.perform(task, job.timeout or self._settings.timeout)
        if isinstance(outcome, Done) and self._cache is not None and job.cacheable:
            groups = tuple(dict.fromkeys((*groups, self._cache.group(outcome.observations))))
        if isinstance(outcome, Done) and job.reuse_worker and outcome.value.worker_is_reusable:
            host.spares.append((process, groups))
        else:
            process.close()
        if isinstance(outcome, Failure) and spare is not None:
            return self._in_a_fork(host, job, task, fresh=True)
        return outcome, groups

    @contextlib.contextmanager
    def _using(self, stages: tuple[Task, ...]) -> Iterator[list[_Host]]:
        """The host of each stage, started if need be. The list ends at one that failed."""
        with self._lock:
            chain = [self._hosts.setdefault(stages[: depth + 1], _Host()) for depth in range(len(stages))]
            chain[-1].users += 1
            self._hosts[stages] = self._hosts.pop(stages)  # the least recently used stay in front
        try:
            started: list[_Host] = []
            for stage, host in zip(stages, chain, strict=True):
                with host.lock:
                    if host.outcome is None:
                        self._start(host, stage, started[-1].process if started else None)
                started.append(host)
                if isinstance(host.outcome, Failure):
                    break
            yield started
        finally:
            with self._lock:
                chain[-1].users -= 1
                idle = [key for key, host in self._hosts.items() if len(key) == _PROJECT_STAGE and not host.users]
                retired = [self._hosts.pop(key) for key in idle[: -2 * self.jobs]]
            for host in retired:
                host.close()

    def _start(self, host: _Host, stage: Task, parent: "Process | None") -> None:
        from irguard.toolchain.process import Process

        task = stage
        if parent is None:
            assert isinstance(stage, LoadTorch)
            with self._lock:
                if self._is_closed:
                    raise EOFError
                self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="irguard-"))
                host.process = Process.start(stage.python, stage.hash_seed, self._scratch)
                self._roots.append(host.process)
            task = _InTurn((Folders(self.store, self._scratch, self._scratch / f"traces-{stage.hash_seed}"), stage))
        else:
            host.process = parent.fork()
        timeout = self._settings.timeout if isinstance(stage, EnterProject) else _SECONDS_TO_LOAD
        outcome = host.process.perform(task, timeout)
        if isinstance(outcome, Done) and self._cache is not None:
            # Hashing a toolchain takes as long as the next stage does.
            host.group = self._hashing.submit(self._cache.group, outcome.observations)
        host.outcome = outcome
