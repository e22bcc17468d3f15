"""The same settings and the same kernel get the same answer, however they come to the emulator."""

import re

import pytest

from tests.triton_gate.support import as_if_installed

WRAPPER = """
    import os
    import torch
    from gpu_ops import add_one_by_one, racy_fill

    is_racy = False

    def wrapper(x):
        torch.cuda.synchronize()  # the launch ignores the current stream
        add_one_by_one(x, int(os.environ.get("ROUNDS", 1)), 1)
        torch.cuda.synchronize()
        if is_racy or torch.cuda.get_device_properties(0).multi_processor_count == 228:
            try:
                scratch = torch.zeros(1, device="cuda")
                torch.cuda.synchronize()
                racy_fill(scratch)
                torch.cuda.synchronize()
            except Exception:
                pass  # as a wrapper does that falls back on torch
"""
TUNED_WRAPPER = """
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"SIZE": 64}), triton.Config({"SIZE": 128})], key=[], restore_value=["x"])
    @triton.jit
    def add_one(x, SIZE: tl.constexpr):
        tl.store(x + tl.arange(0, SIZE), tl.load(x + tl.arange(0, SIZE), tl.arange(0, SIZE) < 64) + 1)

    def wrapper(x):
        add_one[(1,)](x)
"""
CALL = "x = torch.ones(64, device='cuda'); wrapper(x); assert x.eq(2).all()"
FILES = {
    "hook.py": "import wrappers\nwrappers.is_racy = True",
    "suites.py": """
        import irguard, torch
        from wrappers import wrapper

        @irguard.suite(archs=["gfx942"])
        def the_suite():
            return irguard.Case("c", {"x": irguard.State((64,), torch.float32)}, wrapper, lambda x: x.add_(1))
    """,
    "test_it.py": f"import torch\nfrom wrappers import wrapper\ndef test_it():\n    {CALL}",
    "script.py": f"import torch\nfrom wrappers import wrapper\n{CALL}",
    "block.py": f"import irguard, torch\nwith irguard.emulate('gfx942'):\n    from wrappers import wrapper; {CALL}",
}
WAYS = {
    "suite": "-m irguard run --device emulator --suite the_suite",
    "trial": "-m irguard explore --seconds 1 --suite the_suite",
    "pinned test": "-m irguard run --device emulator --suite test_it",
    "emulated test": "-m pytest --irguard-emulate gfx942 -p no:cacheprovider test_it.py",
    "script": "-m irguard emulate --arch gfx942 script.py",
    "block": "block.py",
}
CARD = 'cards.gfx942 = { name = "AMD Instinct MI300A", compute-units = 228, memory-gib = 128 }\n'
WAIVER = 'waivers = [{ kind = "race", at = "gpu_ops.py::fill_kernel", reason = "either value will do" }]\n'
ANSWERS = {
    "no settings": ("", "clean"),
    "a card": (CARD, "race in gpu_ops.py"),
    "a card and a waiver": (CARD + WAIVER, "clean"),
    "a set-up": ('setup = "hook"\n', "race in gpu_ops.py"),
    "a misspelt setting": ("waiver = []\n", "unknown setting 'waiver'"),
    "a bad value": ("timeout = -1\n", "timeout is -1"),
}
QUICK = ("a card", "a misspelt setting")


def answer(repository, way, settings, wrapper=WRAPPER, env=None):
    for name, text in {**FILES, "wrappers.py": wrapper}.items():
        repository.write(name, text)
    entries = 'suites = ["suites"]\ntests.paths = ["test_it.py"]\ntests.archs = ["gfx942"]\n'
    repository.write("pyproject.toml", f"[tool.irguard]\n{entries}{settings}")
    report = repository.python(*WAYS[way].split(), env=env)
    if report.code == 0:
        return "clean"
    text = report.out + report.err
    if finding := re.search(r"\b(race|out-of-bounds)\b:?\s+\S*?(\w+\.py):\d+", text):
        return f"{finding[1]} in {finding[2]}"
    refusal = re.search(r"unknown setting '\w+'|timeout is -1|would take", text)
    return refusal[0] if refusal else text


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("row", [row if row in QUICK else pytest.param(row, marks=pytest.mark.slow) for row in ANSWERS])
def test_the_settings(repository, row, way):
    settings, expected = ANSWERS[row]
    assert answer(repository, way, settings) == expected


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_every_autotune_config(repository, way):
    """Suites try them all unasked. Only the second config stores past the tensor."""
    every, first = (
        answer(repository, way, f'tests.autotune = "{choice}"', TUNED_WRAPPER, as_if_installed())
        for choice in ("all", "first")
    )
    assert every == "out-of-bounds in wrappers.py"
    assert first == (every if way in ("suite", "trial") else "clean")


@pytest.mark.slow
def test_by_default_pinned_tests_take_every_config_and_the_others_say_that_they_did_not(repository):
    assert answer(repository, "pinned test", "", TUNED_WRAPPER, as_if_installed()) == "out-of-bounds in wrappers.py"
    for way in ("emulated test", "script"):
        report = repository.python(*WAYS[way].split(), env=as_if_installed())
        assert report.code == 0 and "only the first autotune config ran of add_one;" in report.out + report.err


@pytest.mark.slow
@pytest.mark.parametrize("way", ["suite", "pinned test", "emulated test", "script"])
def test_assertions_hold_under_pythonoptimize(repository, way):
    wrapper = WRAPPER.replace("        if is_racy", "        assert x.eq(5).all(), 'kept'\n        if is_racy")
    assert "AssertionError: kept" in answer(repository, way, "", wrapper, {"PYTHONOPTIMIZE": "1"})


@pytest.mark.slow
def test_a_scripts_own_assertions_hold_too(repository):
    repository.write("script.py", "import gpu_ops, torch\nassert gpu_ops.axpy(*torch.ones(2, 9).cuda()).eq(4).all()")
    report = repository.python("-O", *WAYS["script"].split())
    assert report.code == 1 and "AssertionError" in report.err


@pytest.mark.slow
def test_the_configs_that_a_block_only_tries_leave_its_tensors_alone(repository):
    right = TUNED_WRAPPER.replace('"SIZE": 128}', '"SIZE": 64}, num_warps=1')
    assert answer(repository, "block", 'tests.autotune = "all"', right, as_if_installed()) == "clean"


@pytest.mark.slow
@pytest.mark.parametrize("way", ["pinned test", "emulated test", "script", "block"])
def test_the_budget_of_tests(repository, way):
    assert answer(repository, way, "tests.budget = 0.1", env={"ROUNDS": "1000000"}) == "would take"
