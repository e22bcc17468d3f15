"""Warms a worker up."""

import contextlib
import importlib
import os
import pkgutil
import sys
from typing import TYPE_CHECKING, cast

import torch

from irguard import frontends, subjects
from irguard.card import virtual, virtual_cuda
from irguard.card.overrides import hooks as overrides
from irguard.frontends.protocol import Capture
from irguard.frontends.session import Session, capturing
from irguard.isolation import blame, cores, folders, requirements, watcher
from irguard.isolation.dependencies import Source
from irguard.jobs.stages import EnterProject, ImportEarly, LoadCompilers, LoadSource, LoadTorch, Preload
from irguard.model import sha256, target_for, targets
from irguard.store import DiskStore

if TYPE_CHECKING:
    from irguard.subjects.tests.subject import PinnedTests

IMPORTED_WITH_TORCH = ("irguard.jobs.worker.lowering", "irguard.subjects.suites.subject")
"""Each fork would otherwise pay for these."""
_for_life = contextlib.ExitStack()


def load_torch(job: LoadTorch) -> None:
    if lacks := list(requirements.unmet(requirements.OF_WORKERS)):
        raise RuntimeError("\n".join([f"{sys.executable} lacks what irguard needs", *lacks]))
    for module in IMPORTED_WITH_TORCH:
        importlib.import_module(module)
    torch.backends.cpu.get_cpu_capability()  # asking the processor is slow in a virtual machine, and forks inherit it
    watcher.note_interpreter(["torch", "numpy", *frontends.PACKAGES])


def load_compilers(job: LoadCompilers) -> None:
    os.environ.update(job.variables)
    sys.path[:0] = job.paths
    sys.modules.update(dict.fromkeys(job.hidden))  # type: ignore[arg-type]
    blame.hidden = job.hidden
    for package in job.pinned:
        if not frontends.is_in_use(package):
            importlib.import_module(package)  # once, and not in every fork
    for frontend in frontends.in_use():
        _load(frontend)


def _load(frontend: Capture) -> None:
    if (folder := os.path.join(frontend.folder(), "")) in blame.libraries:
        return
    with watcher.paused():
        libraries = frontend.load()
    for library in libraries:
        watcher.note(Source.FILE, str(library))
    blame.libraries += (folder,)


def preload(job: Preload) -> None:
    for name in job.modules:
        package_path = getattr(importlib.import_module(name), "__path__", [])
        for module in pkgutil.walk_packages(package_path, f"{name}."):
            importlib.import_module(module.name)


def enter_project(job: EnterProject) -> None:
    watcher.start([str(folders.current.store.folder), str(folders.current.scratch)], blame.libraries)
    _for_life.enter_context(targets.assuming(job.arch, job.card))

    def take_over(frontend: Capture) -> None:
        _load(frontend)
        frontend.take_over_process(job.lines)

    folder = folders.current.traces / sha256(f"{sys.executable} {blame.libraries}")
    native = job.gpu is not None and job.gpu.native
    session = Session(job.arch, job.lines, native, on_attach=take_over, folder=folder, unwatched=watcher.paused)
    session.sources, session.stands_in_for_hip = DiskStore(folder), job.stands_in_for_hip
    session.by_content = lambda: folders.by_content
    session.cores = cores.offered
    if not session.lines and not session.native:
        session.traces = DiskStore(folder)
    _for_life.enter_context(capturing(session, virtual_cuda.Stream))
    _for_life.enter_context(overrides.answering(is_virtual=job.gpu is None))
    if job.gpu is None:
        _for_life.enter_context(virtual.virtual_gpu(target_for(job.arch)))
    elif not session.native:
        _for_life.enter_context(virtual_cuda.answering_properties(target_for(job.arch)))
    subjects.current = pkgutil.resolve_name(job.kind.implementation)(job.source, job.gpu)


def import_early(job: ImportEarly) -> None:
    cast("PinnedTests", subjects.current).import_early(job.steps)


def load_source(job: LoadSource) -> None:
    cast("PinnedTests", subjects.current).load(job.file)
