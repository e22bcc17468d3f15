"""Small kernels for temporary projects."""

import textwrap

HEADER = """\
import os

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

import irguard
from irguard import Case, Input, Output, Scratch, State
"""

SCALE = (
    HEADER
    + """

def build(gain):
    @flyc.kernel
    def scale(x: fx.Tensor, out: fx.Tensor, n: fx.Int32):
        index = fx.block_idx.x * 64 + fx.thread_idx.x
        if index < n:
            out[index] = x[index] * gain + 1.5

    @flyc.jit
    def launch_scale(x: fx.Tensor, out: fx.Tensor, n: fx.Int32):
        scale(x, out, n).launch(grid=(2, 1, 1), block=(64, 1, 1))

    return launch_scale


@irguard.suite(archs=["gfx942"], configs={"a": {"gain": 2.0}})
def NAME(gain):
    launcher = build(gain)

    def launch(x, out):
        launcher(x, out, 100)

    def reference(x, out):
        out[:] = x * gain + 1.5

    args = {"x": Input((100,), torch.float32), "out": Output((100,), torch.float32)}
    yield Case("small", args=args, launch=launch, reference=reference)
"""
)
CONFIGS = 'configs={"a": {"gain": 2.0}}'
TWO_CONFIGS = (CONFIGS, 'configs={"a": {"gain": 2.0}, "b": {"gain": 3.0}}')
CALL = "launcher(x, out, 100)"
STORE = "out[index] = x[index] * gain + 1.5"


def add_scale(project, name, *edits):
    """Writes the suite `name` to suites/<name>.py, with each (old, new) edit made."""
    source = SCALE.replace("NAME", name)
    for old, new in edits:
        assert old in source, old
        source = source.replace(old, new)
    project.write("suites/__init__.py", "")
    project.write(f"suites/{name}.py", source)
    return f"suites/{name}.py"


def add_module(project, name, body):
    project.write("suites/__init__.py", "")
    project.write(f"suites/{name}.py", HEADER + textwrap.dedent(body))
    return f"suites/{name}.py"


def before_call(code):
    return CALL, f"{code}\n        {CALL}"
