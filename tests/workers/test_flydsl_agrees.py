"""The hashed IR is byte for byte what FlyDSL makes when irguard is nowhere near."""

import json
import random
from pathlib import Path

from irguard import settings
from irguard.frontends.flavors import provide
from irguard.goldens import folder
from irguard.model import EntryId, Progress
from irguard.store import cache_folder
from tests.support import REPOSITORY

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


def import_path_for(flavor):
    paths = provide(settings.load(REPOSITORY).flavors[flavor], cache_folder(), Progress()).paths
    return ":".join((*paths, str(REPOSITORY)))


def test_the_committed_hash_is_of_flydsls_own_ir(project, flavor):
    environment = {
        "COMPILE_ONLY": "1",
        "ARCH": "gfx950",
        "FLYDSL_GPU_ARCH": "gfx950",
        "FLYDSL_RUNTIME_ENABLE_CACHE": "0",
    }
    environment["PYTHONPATH"] = import_path_for(flavor)
    plain = project.python(project.write("plain.py", PLAIN_COMPILE), env=environment)
    recorded = folder.read(REPOSITORY / "goldens", ("gdn_decode", flavor))
    golden = recorded.entries[EntryId("gdn_decode", "w2k8v2-bf16", "gfx950", flavor)]
    assert plain.out.strip() == golden.fingerprint.device_ir, plain.err


RANDOM_KERNEL = """\
import flydsl.compiler as flyc
import flydsl.expr as fx

DTYPES = ["float32", "bfloat16", "float32", "float16"]


def scaled(value, gain):
    return (value.to(fx.Float32) * gain).to(type(value))


def build(variant):
    gain, const_expr = variant + 1.5, fx.const_expr
{kernels}
    @flyc.jit
    def launcher(x: fx.Tensor, out: fx.Tensor, n: fx.Int32):
        kernel(x, out, n).launch(grid=(1, 1, 1), block=(64, 1, 1))

    return launcher
"""
# Two functions of one name, in one file, must not get each other's rewritten code.
KERNEL = """
    if variant % 2 == {parity}:
        @flyc.kernel
        def kernel(x: fx.Tensor, out: fx.Tensor, n: fx.Int32):
            i = fx.thread_idx.x
{body}
"""
BLOCKS = ["if i < n - {0}:", "for step{0} in range(0, n, {0}):", "if const_expr(gain > {0} / 3):", "if i > {0}:"]
STATEMENTS = ["out[i] = scaled(x[i], gain + {0})", "out[i] = [scaled(x[j], {0}.0) for j in (i, n)][1] + out[i]"]


def random_lines(chance, depth):
    yield chance.choice(STATEMENTS).format(chance.randint(1, 9))
    for block in chance.sample(BLOCKS, 2 if depth else 0):
        yield block.format(chance.randint(1, 9))
        yield from (f"    {line}" for line in random_lines(chance, depth - 1))


def test_no_short_cut_changes_the_code_or_the_source_lines_of_random_kernels(project, flavor):
    chance = random.Random(flavor)
    bodies = ["\n".join(" " * 12 + line for line in random_lines(chance, 2)) for _ in range(2)]
    kernels = "".join(KERNEL.format(parity=parity, body=body) for parity, body in enumerate(bodies))
    project.write("random_kernel.py", RANDOM_KERNEL.format(kernels=kernels))
    done = project.python(Path(__file__).with_name("both_ways.py"), 4, env={"PYTHONPATH": import_path_for(flavor)})
    assert done.code == 0, done.err
    hashes = json.loads(done.out.splitlines()[-1])
    assert len(set(hashes["plain"])) == 4
    assert hashes["plain"] == hashes["hashed"] == [code for code, _ in hashes["with_lines"]]
    assert hashes["with_lines"] == hashes["with_lines_the_long_way"]
