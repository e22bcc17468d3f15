"""Random edits to a small project: the cache never changes a verdict, and no wrong kernel gets through bless."""

import random
from dataclasses import dataclass, replace

import pytest

from tests.gate.kit import write_suites

SUITE = """
import pathlib

from vendor.now import tuning

SEEN = []
OFFSET = float(pathlib.Path("data/{name}.txt").resolve().read_text())


def reference(x, out):
    {reference}


@irguard.suite(archs=["gfx942"], configs={{name: {{"block": int(name[1:])}} for name in {order!r}}})
def {name}(block):
    launcher = build({kernel} * tuning.GAIN + OFFSET + 100 * len(SEEN), block)
    SEEN.append(block)

    def launch(x, out):
        launcher(x, out, {count})
        out.add_(x, alpha={alpha})

    data = lambda shape, generator: torch.{distribution}(shape, generator=generator)
    return Case("c", {{"x": Input((100,), F, init=data), "out": Output((100,), F)}}, launch, reference)
"""


@dataclass(frozen=True)
class Family:
    """One suite. It computes (kernel * gain + offset + alpha) * x, and expects `expected` * x or * |x|."""

    kernel: float = 2.0
    offset: str = "zero"
    count: int = 100
    alpha: float = 1.0
    expected: float = 3.0
    magnitude: str = "x"
    style: str = "out[:] ="
    distribution: str = "rand"
    order: tuple = ("b64", "b128")

    def code(self, gain):
        return self.kernel * gain + OFFSETS[self.offset]

    def is_right(self, gain):
        is_sign_blind = self.magnitude == "x" or self.distribution == "rand"
        return self.count == 100 and is_sign_blind and self.code(gain) + self.alpha == self.expected

    def pinned(self, gain):
        return self.code(gain), self.count, self.alpha


OFFSETS, GAINS = {"zero": 0.0, "also-zero": 0.0, "one": 1.0}, {"v1": 1.0, "v2": 1.0, "v3": 1.5}
CHOICES = {
    "kernel": [1.0, 2.0, 3.0],
    "offset": list(OFFSETS),
    "count": [100, 99],
    "alpha": [1.0, 2.0],
    "expected": [3.0, 4.0],
    "magnitude": ["x", "x.abs()"],
    "style": ["out[:] =", "return"],
    "distribution": ["rand", "randn"],
    "order": [("b64", "b128"), ("b128", "b64")],
}


def link(path, target):
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def write(project, families, release):
    link(project.root / "vendor/now", release)
    for name, family in families.items():
        link(project.root / f"data/{name}.txt", family.offset)
        reference = f"{family.style} {family.expected} * {family.magnitude}"
        write_suites(project, SUITE.format(name=name, reference=reference, **vars(family)), f"suites/{name}.py")


@pytest.mark.parametrize(("seed", "size", "rounds"), [(0, 3, 1), pytest.param(1, 5, 6, marks=pytest.mark.slow)])
def test_the_verdicts_are_those_of_the_model(project, seed, size, rounds):
    rng = random.Random(seed)
    for name, offset in OFFSETS.items():
        project.write(f"data/{name}", str(offset))
    for name, gain in GAINS.items():
        project.write(f"vendor/{name}/tuning.py", f"GAIN = {gain}\n")
    original = {f"family{n}": Family() for n in range(size)}
    write(project, original, "v1")
    assert project.irguard("bless", "--write", "--device", "emulator").code == 0
    assert project.irguard("check").code == 0
    goldens = project.goldens()
    for _ in range(rounds):
        release = rng.choice(["v1", "v1", "v2", "v3"])
        edits = [{part: rng.choice(CHOICES[part]) for part in rng.sample(list(CHOICES), 3)} for _ in original]
        families = {name: replace(Family(), **edit) for name, edit in zip(original, edits, strict=True)}
        write(project, families, release)
        cached, alone = project.irguard("check", "--json"), project.irguard("check", "--json", "--no-cache", "-j", "1")
        blessed = project.irguard("bless", "--json", "--device", "emulator")
        for entry in alone.entries:
            family = families[entry.split("/")[0]]
            status = "ok" if family.pinned(GAINS[release]) == Family().pinned(1.0) else "drift"
            assert (alone.statuses[entry], cached.statuses[entry]) == (status, status), (family, release)
            assert cached.messages(entry) == alone.messages(entry)
            assert blessed.entry(entry)["validated"] == family.is_right(GAINS[release]), (family, release)
        assert blessed.code == int(not all(family.is_right(GAINS[release]) for family in families.values()))
    assert project.goldens() == goldens
