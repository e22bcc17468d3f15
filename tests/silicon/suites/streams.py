"""Launchers that do not say which stream to use."""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

import irguard
from irguard import Case, Output
from kernels.common.host import pointer


@flyc.kernel
def fill(out: fx.Pointer):
    out[fx.thread_idx.x] = fx.Int32(1)


@flyc.jit
def takes_no_stream(out: fx.Pointer):
    fill(out).launch(grid=(1, 1, 1), block=(64, 1, 1))


@flyc.jit
def ignores_its_stream(out: fx.Pointer, stream: fx.Stream):
    fill(out).launch(grid=(1, 1, 1), block=(64, 1, 1))


WRAPPERS = {
    "implicit": lambda out: takes_no_stream(pointer(out)),
    "fixed": lambda out: ignores_its_stream(pointer(out), fx.Stream(None)),
}


@irguard.suite(archs=["gfx942"], configs={name: {"name": name} for name in WRAPPERS})
def streams(name):
    return Case(name, {"out": Output(64, torch.int32)}, WRAPPERS[name])
