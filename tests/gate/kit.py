"""Projects of many tiny suites round one kernel, `out = c * x`, which share one run of the command line."""

import textwrap

COMMON = """\
import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

import irguard
from irguard import Case, Input, Output, Scratch, State

F = torch.float32
suite = irguard.suite(archs=["gfx942"])


def build(c=2.0, block=64):
    @flyc.kernel
    def scale(x: fx.Tensor, out: fx.Tensor, n: fx.Int32):
        i = fx.block_idx.x * block + fx.thread_idx.x
        if i < n:
            out[i] = x[i] * c

    @flyc.jit
    def launcher(x: fx.Tensor, out: fx.Tensor, n: fx.Int32):
        scale(x, out, n).launch(grid=((n + block - 1) // block, 1, 1), block=(block, 1, 1))

    return launcher


def op(c=2.0):
    launcher = build(c)
    return lambda x, out: launcher(x, out, x.numel())


def times(c):
    def allocating(x):
        out = torch.empty_like(x)
        op(c)(x, out)
        return out

    return allocating


def args(n=100):
    return {"x": Input((n,), F), "out": Output((n,), F)}


def twice(x, out):
    out[:] = 2 * x
"""


def write_suites(project, body, name="suites/all.py"):
    project.write("common.py", COMMON)
    project.write("suites/__init__.py", "")
    project.write(name, "from common import *\n" + textwrap.dedent(body))
    return name
