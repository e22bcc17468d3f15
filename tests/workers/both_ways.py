"""Compiles each variant in `random_kernel.py` in several ways, each in a fork, and prints the hashes as JSON."""

import hashlib
import importlib
import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from flydsl.compiler import jit_function

from irguard.frontends import session
from irguard.frontends.flydsl import frontend, locations, speedups
from irguard.isolation.folders import Folders
from irguard.jobs.stages import EnterProject, LoadCompilers
from irguard.jobs.worker import stages  # noqa: F401
from irguard.store import DiskStore
from irguard.subjects import SubjectSource

ARCH = "gfx950"


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def launch(variant):
    kernels = importlib.import_module("random_kernel")
    dtype = getattr(torch, kernels.DTYPES[variant])
    kernels.build(variant)(torch.zeros(64, dtype=dtype), torch.zeros(64, dtype=dtype), 64)


def plain(variant):
    os.environ.update(COMPILE_ONLY="1", ARCH=ARCH, FLYDSL_GPU_ARCH=ARCH, FLYDSL_RUNTIME_ENABLE_CACHE="0")
    run_pipeline, found = jit_function._run_pipeline, []

    def short_of_the_linker(module, fragments, **options):
        run_pipeline(module, fragments[:-1], **options)
        found.append(digest(jit_function._extract_llvm_ir(module)))

    jit_function._run_pipeline = short_of_the_linker
    sys.path.insert(0, os.getcwd())
    launch(variant)
    return found[0]


def in_a_worker(variant, lines):
    scratch = Path("scratch").absolute()
    Folders(DiskStore(scratch), scratch, scratch).run()
    LoadCompilers((), (), ()).run()
    EnterProject(SubjectSource(Path.cwd()), ARCH, lines, None).run()
    launch(variant)
    program = session.current().programs[0]
    return digest(program.device_ir), digest(program.annotated_ir)


def hashed(variant):
    return in_a_worker(variant, lines=False)[0]


def with_lines(variant):
    return in_a_worker(variant, lines=True)


def with_lines_the_long_way(variant):
    frontend.cache_ast_rewrites = speedups.cache_lookups = speedups.create_context_before_forking = lambda *args: None
    locations._is_passed_over = lambda module: False
    locations._location_of = locations._location_of.__wrapped__
    return with_lines(variant)


if __name__ == "__main__":
    hashes = {}
    for way in (plain, hashed, with_lines, with_lines_the_long_way):
        for variant in range(int(sys.argv[1])):
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
                hashes.setdefault(way.__name__, []).append(fork.submit(way, variant).result())
    print(json.dumps(hashes))
