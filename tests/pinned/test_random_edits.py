"""Random edits to a pinned test and its wrappers: each that changes what ships is drift, and no other is."""

import random
import shutil

import pytest

from tests.pinned.conftest import commit, pinning
from tests.pinned.family import COMPUTING, COSMETIC, COSMETIC_IN_THE_TEST, OPS, SHIPPING, TEST, edited

REAL = COMPUTING | SHIPPING


def write(project, number, real=(), cosmetic=()):
    """The real edits come first, so that no cosmetic one can hide them."""
    ops = edited(OPS, [*map(REAL.get, real), *(COSMETIC[name] for name in cosmetic if name in COSMETIC)])
    test = edited(TEST, [COSMETIC_IN_THE_TEST[name] for name in cosmetic if name in COSMETIC_IN_THE_TEST])
    project.write(f"ops{number}.py", ops)
    project.write(f"tests/test_{number}.py", test.format(ops=f"ops{number}"))


def blessed_copies(root, flavor, count):
    """No hash depends on a path, so one golden serves all the copies."""
    project = pinning(root, flavor)
    write(project, 0)
    report = project.irguard("bless", "--write", "--json", "--device", "emulator")
    assert report.entry("tests.test_0")["validated"], report
    for number in range(1, count):
        write(project, number)
        shutil.copytree(root / "goldens/tests.test_0", root / f"goldens/tests.test_{number}")
    return project


def test_every_edit_applies():
    assert all(old in OPS for old, _ in (REAL | COSMETIC).values())
    assert all(old in TEST for old, _ in COSMETIC_IN_THE_TEST.values())


@pytest.mark.parametrize(
    ("seed", "flavor", "real", "harmless"),
    [(0, "triton39", 3, 1), pytest.param(1, "triton36", len(REAL), 4, marks=pytest.mark.slow)],
)
def test_only_real_edits_are_drift(tmp_path, seed, flavor, real, harmless):
    rng, cosmetic = random.Random(seed), [*COSMETIC, *COSMETIC_IN_THE_TEST]
    edits = [([name], rng.sample(cosmetic, 3)) for name in rng.sample(list(REAL), real)]
    edits += [([], rng.sample(cosmetic, len(cosmetic) // (number + 1))) for number in range(harmless)]
    project = blessed_copies(tmp_path, flavor, len(edits))
    for number, each in enumerate(edits):
        write(project, number, *each)
    report = project.irguard("check", "--json")
    found = [(*each, report.entry(f"tests.test_{number}")["status"]) for number, each in enumerate(edits)]
    assert found == [(*each, "drift" if each[0] else "ok") for each in edits], report.err


@pytest.mark.slow
def test_diff_proves_nothing_of_a_real_edit_and_shows_what_it_is(tmp_path):
    shown = {
        "a launch twice": ("results differ", "+  subtract_kernel"),
        "another operation after a launch": ("results differ", "+  torch sigmoid"),
        "swapped gradients": ("results differ", "+  it returns [0] ="),
        "arithmetic in Python": ("results differ", "+  it returns"),
        "what the autotuner restores": (
            "autotune configs changed that nothing here runs",
            "-`subtract_kernel` has rest",
        ),
        "the code for large tensors": (
            "the code for large tensors changed, and was run only on small ones",
            "sext i32",
        ),
    }
    project = blessed_copies(tmp_path, "triton39", len(shown))
    commit(project)
    for number, name in enumerate(shown):
        write(project, number, [name])
    report = project.irguard("diff", "--json", "--no-run", "--expect", "identical")
    assert report.code == 1 and f"and {len(shown) - 1} others" in report.err, report
    report = project.irguard("diff", "--full", "--expect", "same-results")
    assert report.code == 1 and f"and {len(shown) - 1} others" in report.err, report
    assert [text for texts in shown.values() for text in texts if text not in report.out] == [], report.out
