"""No entry's hashes depend on another entry, and a cache that would mix two up in production is reported."""

import pytest

from tests.gate.kit import write_suites
from tests.support import FLAVORS, Project

# How each holder is made, written and read.
HOLDERS = {
    "slots": ("type('Tuning', (), {'__slots__': ['c']})()", "HELD.c = 3.0", "getattr(HELD, 'c', 2.0)"),
    "namespace": ("argparse.Namespace(c=2.0)", "HELD.c = 3.0", "HELD.c"),
    "chain": ("collections.ChainMap({'c': 2.0})", "HELD['c'] = 3.0", "HELD['c']"),
    "context": ("contextvars.ContextVar('c', default=2.0)", "HELD.set(3.0)", "HELD.get()"),
    "native": ("torch.tensor(2.0)", "HELD.fill_(3.0)", "HELD.item()"),
}
LEAKING = """
import argparse, collections, contextvars

HELD = {0}


@irguard.suite(archs=["gfx942"], configs={{"a": {{"first": True}}, "b": {{"first": False}}}})
def {name}(first):
    if True:
        {1}
    return Case("c", args(), op({2}))
"""
KEYED = """
BUILT = {}
SLOPES = {"a": {"c": 2.0}, "b": {"c": 3.0}, "same-as-a": {"c": 2.0}}


def cached(key, c):
    return Case("c", args(), lambda x, out: BUILT.setdefault(key, op(c))(x, out), lambda x: c * x)


@irguard.suite(archs=["gfx942"], configs=SLOPES)
def forgets(c):
    return cached("one key", c)


@irguard.suite(archs=["gfx942"], configs=SLOPES)
def remembers(c):
    return cached(c, c)
"""
COMPILERS_KEY = """
import types


@irguard.suite(archs=["gfx942"], configs={"a": {"c": 2.0}, "b": {"c": 3.0}})
def hidden(c):
    tile = types.SimpleNamespace(c=c)

    @flyc.kernel
    def scale(x: fx.Tensor, out: fx.Tensor):
        out[fx.thread_idx.x] = x[fx.thread_idx.x] * tile.c

    @flyc.jit
    def launcher(x: fx.Tensor, out: fx.Tensor):
        scale(x, out).launch(grid=(1, 1, 1), block=(64, 1, 1))

    return Case("c", args(64), launcher)


@irguard.suite(archs=["gfx942"], configs={"a": {"c": 2.0}, "b": {"c": 3.0}})
def plain(c):
    return Case("c", args(), op(c))
"""


def test_state_that_one_entry_leaves_behind_cannot_hide_drift_in_the_next(project):
    project.configure(require="none")
    paths = [
        write_suites(project, LEAKING.format(*how, name=name), f"suites/{name}.py") for name, how in HOLDERS.items()
    ]
    assert project.irguard("bless", "--write").code == 0
    for path in paths:
        project.edit(path, "if True", "if first")
    report = project.irguard("check", "--json", "-j", "1")
    for name in HOLDERS:
        assert "drift" in report.kinds(f"{name}/b") and "drift" not in report.kinds(f"{name}/a")


@pytest.mark.parametrize("command", [("check",), ("run", "--device", "emulator"), ("bless", "--device", "emulator")])
def test_a_wrappers_cache_that_forgets_a_parameter(tmp_path, command):
    project = Project(tmp_path)
    write_suites(project, KEYED)
    report = project.irguard(*command, "--json")
    flagged = {name.removesuffix("/gfx942/installed") for name in report.entries if "cache-key" in report.kinds(name)}
    assert flagged == {"forgets/a", "forgets/b"}
    assert "forgets/a and forgets/b give different code" in report.messages("forgets/b")


def test_two_configs_under_one_key_of_the_compilers_own_cache(project):
    project.configure(flavors=FLAVORS)
    write_suites(project, COMPILERS_KEY)
    report = project.irguard("check", "--json")
    # From 0.5.0 the key is a hash of the trace, and before that of the source and the scalars that it closes over.
    assert {name for name in report.entries if "cache-key" in report.kinds(name)} == {
        f"hidden/{config}/gfx942/{flavor}" for config in "ab" for flavor in ("llvm23", "llvm24-fly04")
    }
