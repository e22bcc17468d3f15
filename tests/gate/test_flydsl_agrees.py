"""The hashed IR is byte for byte what FlyDSL makes when irguard is nowhere near."""

import pytest

from irguard.commands import settings
from irguard.frontends.flavors import provide
from irguard.goldens import folder
from irguard.model import EntryId, Progress
from tests.support import FLAVORS, REPOSITORY

PLAIN_COMPILE = """
import hashlib

import flydsl.expr as fx
import torch
from flydsl.compiler import jit_function

from kernels.common.host import null_pointer
from kernels.gdn_decode.kernel import build
from kernels.gdn_decode.spec import Spec, Tile

run_pipeline = jit_function._run_pipeline


def short_of_the_linker(module, fragments, **options):
    run_pipeline(module, fragments[:-1], **options)
    print(hashlib.sha256(jit_function._extract_llvm_ir(module).encode()).hexdigest(), flush=True)
    raise SystemExit


jit_function._run_pipeline = short_of_the_linker
half = torch.bfloat16
pointers = map(null_pointer, [*[half] * 6, torch.float32, torch.int32, torch.int32, half, half])
build(Spec("gfx950", Tile(2, 8, 2)))(*pointers, 1, 16, 32, fx.Stream(None))
"""


@pytest.mark.parametrize("flavor", FLAVORS)
def test_the_committed_hash_is_of_flydsls_own_ir(project, flavor):
    paths = provide(settings.load(REPOSITORY).flavors[flavor], settings.cache_folder(), Progress()).paths
    environment = {
        "COMPILE_ONLY": "1",
        "ARCH": "gfx950",
        "FLYDSL_GPU_ARCH": "gfx950",
        "FLYDSL_RUNTIME_ENABLE_CACHE": "0",
    }
    environment["PYTHONPATH"] = ":".join((*paths, str(REPOSITORY)))
    plain = project.python(project.write("plain.py", PLAIN_COMPILE), env=environment)
    recorded = folder.read(REPOSITORY / "goldens", ("gdn_decode", flavor))
    golden = recorded.entries[EntryId("gdn_decode", "w2k8v2-bf16", "gfx950", flavor)]
    assert plain.out.strip() == golden.fingerprint.device_ir, plain.err
