"""The stages by which a worker warms up. Each is done once, and forked for whatever needs it.

Jobs run in forks, so nothing that an entry does can reach a stage.
"""

import contextlib
import gc
import importlib
import inspect
import os
import pkgutil
import sys
from dataclasses import dataclass
from pathlib import Path

from irguard.program import sha256
from irguard.targets import target_for
from irguard.toolchain import watcher
from irguard.toolchain.cache import PACKAGE
from irguard.toolchain.dependencies import Source
from irguard.toolchain.store import Store

# Importing and tracing make many objects and few cycles, so Python's default collects far too often.
_ALLOCATIONS_PER_COLLECTION = 100_000
_for_life = contextlib.ExitStack()


@dataclass(frozen=True)
class Folders:
    """Where workers keep things. No result depends on what is in them."""

    store: Store
    scratch: Path
    """Lasts for one run."""
    traces: Path
    """Lasts for one run and one hash seed, so that a second lowering shares nothing with the first."""

    def run(self) -> None:
        global folders
        folders = self


folders: Folders


@dataclass(frozen=True)
class LoadTorch:
    python: str
    hash_seed: int

    def run(self) -> None:
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        # The last is one that torch imports on first use, which each fork would otherwise pay for.
        for module in ("torch", "irguard.worker.lowering", "torch._subclasses.schema_check_mode"):
            importlib.import_module(module)
        watcher.note_interpreter()


@dataclass(frozen=True)
class LoadFlyDsl:
    path: str | None

    def run(self) -> None:
        from irguard.toolchain import capture, internals

        if self.path is not None:
            sys.path.insert(0, self.path)
        internals.import_for_any_architecture()
        capture.install()
        for library in internals.native_libraries():
            watcher.note(Source.FILE, str(library))


@dataclass(frozen=True)
class Preload:
    """Modules and whole packages that are too slow to import in every fork, and that not every job needs."""

    modules: tuple[str, ...]

    def run(self) -> None:
        for name in self.modules:
            folders = getattr(importlib.import_module(name), "__path__", [])
            for module in pkgutil.walk_packages(folders, f"{name}."):
                importlib.import_module(module.name)


@dataclass(frozen=True)
class EnterProject:
    """From here on the process belongs to one architecture, since kernel modules read it as they are imported."""

    root: str
    setup: str | None
    arch: str
    module: str | None
    lines: bool
    gpu: str | None

    def run(self) -> None:
        import torch

        from irguard.devices import virtual, virtual_cuda
        from irguard.toolchain import capture, internals, locations, shortcuts

        watcher.start([str(folders.store.folder), str(folders.scratch)], [internals.package_folder(), str(PACKAGE)])
        os.chdir(self.root)
        sys.path.insert(0, self.root)
        torch.default_generator.manual_seed(0)
        target = target_for(self.arch)
        traces = Store(folders.traces / sha256(f"{sys.executable} {internals.package_folder()}"))
        session = capture.Session(self.arch, lines=self.lines, native=self.gpu == "rocm", traces=traces)
        _for_life.enter_context(capture.capturing(session))
        if self.lines:
            locations.sharpen_locations()
        else:
            shortcuts.take_shortcuts()
        if self.gpu is None:
            _for_life.enter_context(virtual.virtual_gpu(target))
        elif self.gpu == "cuda":
            _for_life.enter_context(virtual_cuda.answering_properties(target))
        if self.setup is not None:
            self._call_setup(self.setup)
        if self.module is not None:
            importlib.import_module(self.module)

    def _call_setup(self, setup: str) -> None:
        module, _, name = setup.partition(":")
        imported = importlib.import_module(module)
        if name:
            hook = getattr(imported, name)
            hook(*[self.arch][: len(inspect.signature(hook).parameters)])
