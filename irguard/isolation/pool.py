"""Runs jobs on all cores, each in a fork of a warm worker, and remembers the results that allow it."""

import contextlib
import functools
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

from irguard.isolation.cache import ResultCache
from irguard.isolation.folders import Folders, KeepByContent
from irguard.isolation.messages import Done, Failure, Job, T, Timeout
from irguard.isolation.moves import without_root
from irguard.model import Finding, Kind, Progress, sha256
from irguard.store import DiskStore

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

    from irguard.isolation.process import Process


class CacheUse(Enum):
    NONE = auto()
    WRITE = auto()
    READ_AND_WRITE = auto()


@dataclass(frozen=True)
class Stage:
    """One step in warming a worker up. It is done once, and the worker is then forked for whatever needs it."""

    job: Job[None]
    timeout: Timeout = field(repr=False, compare=False)
    is_in_project: bool = False
    """Otherwise it loads the toolchain."""


@dataclass(frozen=True)
class Recipe:
    """How to make the worker that a job needs."""

    python: str
    hash_seed: int
    stages: tuple[Stage, ...]
    prelude: tuple[Job[None], ...]
    """Run in the job's own fork, before it."""
    root: str
    """The project's folder."""
    shortcut: "Callable[[], Recipe] | None" = field(default=None, repr=False, compare=False)
    """Another way to the same worker, which shares more with other recipes. If it fails, the stages are run."""

    @functools.cached_property
    def name(self) -> str:
        return sha256(without_root(repr(self), self.root))

    @functools.cached_property
    def ways(self) -> "tuple[Recipe, ...]":
        """In the order in which to try them."""
        return (self.shortcut(), self) if self.shortcut else (self,)


@dataclass(slots=True)
class Order(Generic[T]):
    job: Job[T]
    recipe: Recipe
    timeout: Timeout
    title: str
    """What progress calls it."""
    problem: Callable[[Any], str | None]
    """From its result or its `Failure` to a line that is worth showing at once."""

    @property
    def key(self) -> str:
        return f"{self.recipe.name} {without_root(repr(self.job), self.recipe.root)}"


@dataclass
class _WarmWorker:
    """The worker that has been through some stages."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    process: "Process | None" = None
    outcome: Done | Failure | None = None
    group: "Future[str | None] | None" = None
    users: int = 0


@dataclass(frozen=True)
class _JobSequence(Job[Any]):
    jobs: tuple[Job[Any], ...]

    def run(self) -> Any:
        return [job.run() for job in self.jobs][-1]


class Pool:
    def __init__(
        self,
        store: DiskStore,
        environment: Mapping[str, str],
        root: str,
        progress: Progress,
        cores: int,
        cache: CacheUse,
    ) -> None:
        self._store = store
        self._environment = environment
        self._progress = progress
        self._cores = cores
        self._cache = None
        if cache is not CacheUse.NONE:
            self._cache = ResultCache(store, environment, root, reads=cache is CacheUse.READ_AND_WRITE)
        self._warm: dict[tuple[str, int, tuple[Stage, ...]], _WarmWorker] = {}
        self._roots: list[Process] = []
        self._scratch: Path | None = None
        self._hashing: ThreadPoolExecutor | None = None
        self._is_closed = False
        self._lock = threading.RLock()

    def map(self, orders: Sequence[Order[T]], title: str, at_once: int | None = None) -> list[T | Failure]:
        results: list[Any] = [None] * len(orders)
        # The jobs of one recipe are of one module, so they mostly go out of date together.
        bundles: dict[str, dict[int, str]] = {}
        for index, order in enumerate(orders):
            if self._cache is not None and order.job.cacheable:
                bundles.setdefault(order.recipe.name, {})[index] = order.key
        for keys in bundles.values():
            assert self._cache is not None
            for index, result in zip(keys, self._cache.get_all(list(keys.values())), strict=True):
                results[index] = result
        if pending := [index for index, result in enumerate(results) if result is None]:
            for index, result in self._perform_all(orders, pending, title, at_once).items():
                results[index] = result
        if self._cache is not None:
            self._cache.save_bundles()
        return results

    def _perform_all(
        self, orders: Sequence[Order[Any]], pending: list[int], title: str, at_once: int | None
    ) -> dict[int, Any]:
        import tempfile  # a cached run has no use for these
        from concurrent.futures import ThreadPoolExecutor, as_completed

        from irguard.isolation.cores import offer, share

        results = {}
        self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="irguard-"))
        offer(self._scratch, share(self._cores, len(pending)))
        self._hashing = self._hashing or ThreadPoolExecutor(1)
        # Sorted, adjacent jobs share a warm worker. Each core takes its own stretch, so none waits for another's.
        pending.sort(key=lambda index: repr(orders[index].recipe.ways[0]))
        cores = min(self._cores, at_once or self._cores)
        stretch = -(-len(pending) // cores)
        pending = [index for offset in range(stretch) for index in pending[offset::stretch]]
        threads = ThreadPoolExecutor(cores)
        try:
            with self._progress.task(title, len(pending)) as task:

                def perform(order: Order[Any]) -> Any:
                    task.start(order.title)
                    return self._perform(order, functools.partial(task.tell, order.title))

                futures = {threads.submit(perform, orders[index]): index for index in pending}
                for future in as_completed(futures):
                    order, result = orders[futures[future]], future.result()
                    results[futures[future]] = result
                    offer(self._scratch, share(self._cores, len(pending) - len(results)))
                    task.finish(order.title, order.problem(result))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return results

    def remember(self, key: str, make: Callable[[], T]) -> T:
        return self._cache.remember(key, make) if self._cache else make()

    def uncached_reasons(self) -> list[str]:
        return sorted(self._cache.uncached_reasons) if self._cache else []

    def close(self, cache_limit_bytes: int) -> None:
        with self._lock:
            self._is_closed = True
            for root in self._roots:
                root.close()
        if self._hashing is not None:
            self._hashing.shutdown()
        if self._cache is not None:
            self._cache.save()
        if self._scratch is not None:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._store.prune(cache_limit_bytes)

    def _perform(self, order: Order[Any], tell: Callable[[str], None]) -> Any:
        try:
            with contextlib.ExitStack() as stack:
                for recipe in order.recipe.ways:
                    chain = stack.enter_context(self._warmed(recipe))
                    if not isinstance(chain[-1].outcome, Failure):
                        break
                if isinstance(chain[-1].outcome, Failure):
                    return chain[-1].outcome
                assert chain[-1].process is not None
                jobs = (*self._keeping(recipe, chain), *recipe.prelude, order.job)
                with contextlib.closing(chain[-1].process.fork()) as process:
                    outcome = process.perform(_JobSequence(jobs), order.timeout, tell)
        except (EOFError, OSError) as error:
            return Failure(Finding(Kind.ERROR, f"a worker could not be started: {error!r}"))
        if isinstance(outcome, Failure):
            return outcome
        if self._cache is not None and order.job.cacheable and order.job.keeps(outcome.value):
            inherited = [None if warm.group is None else warm.group.result() for warm in chain]
            self._cache.put(order.key, [*inherited, self._cache.group(outcome.observations)], outcome.value)
        return outcome.value

    def _keeping(self, recipe: Recipe, chain: Sequence[_WarmWorker]) -> list[KeepByContent]:
        loads = (warm for stage, warm in zip(recipe.stages, chain, strict=True) if not stage.is_in_project)
        toolchain = [warm.group and warm.group.result() for warm in loads]
        if self._cache is None or None in toolchain:
            return []
        return [KeepByContent(self._cache.by_content([recipe.hash_seed, *toolchain]))]

    @contextlib.contextmanager
    def _warmed(self, recipe: Recipe) -> Iterator[list[_WarmWorker]]:
        """The worker of each of the stages, started if need be. The list ends at one that failed."""
        keys = [(recipe.python, recipe.hash_seed, recipe.stages[: depth + 1]) for depth in range(len(recipe.stages))]
        with self._lock:
            chain = [self._warm.pop(key, _WarmWorker()) for key in keys]
            # Keep the least recently used first, and each worker after its forks.
            self._warm.update(zip(keys[::-1], chain[::-1], strict=True))
            for warm in chain:
                warm.users += 1
        try:
            started: list[_WarmWorker] = []
            for stage, warm in zip(recipe.stages, chain, strict=True):
                with warm.lock:
                    if warm.outcome is None:
                        self._start(warm, stage, recipe, started[-1].process if started else None)
                started.append(warm)
                if isinstance(warm.outcome, Failure):
                    break
            yield started
        finally:
            self._release(chain)

    def _release(self, chain: Sequence[_WarmWorker]) -> None:
        """Each idle worker holds memory, so only a few are kept of those in the project that have no forks."""
        with self._lock:
            for warm in chain:
                warm.users -= 1
            parents = {(python, seed, stages[:-1]) for python, seed, stages in self._warm}
            leaves = (key for key in self._warm if key[2][-1].is_in_project and key not in parents)
            idle = [key for key in leaves if not self._warm[key].users]
            retired = [self._warm.pop(key).process for key in idle[: -2 * self._cores]]
        for process in filter(None, retired):
            process.close()

    def _start(self, warm: _WarmWorker, stage: Stage, recipe: Recipe, parent: "Process | None") -> None:
        from irguard.isolation.process import Process  # slow to import, and a cached run starts no worker

        assert self._scratch is not None
        job = stage.job
        if parent is None:
            with self._lock:
                if self._is_closed:
                    raise EOFError
                environment = {**self._environment, "PYTHONHASHSEED": str(recipe.hash_seed)}
                warm.process = Process.start(recipe.python, environment, self._scratch)
                self._roots.append(warm.process)
            job = _JobSequence((Folders(self._store, self._scratch, self._scratch / f"traces-{recipe.hash_seed}"), job))
        else:
            warm.process = parent.fork()
        outcome = warm.process.perform(job, stage.timeout)
        if isinstance(outcome, Done) and self._cache is not None and self._hashing is not None:
            # Hashing a compiler's files takes as long as the next stage does, so the two overlap.
            warm.group = self._hashing.submit(self._cache.group, outcome.observations)
        warm.outcome = outcome
