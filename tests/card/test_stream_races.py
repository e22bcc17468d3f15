"""Races between streams, beyond what tests/conformance can show on a real GPU."""

import gc
import itertools
import random

import flydsl.compiler as flyc
import flydsl.expr as fx
import numpy as np
import pytest
import torch

import irguard
from irguard.model.byte_runs import ByteRuns
from tests.existing.cards import eager_card
from tests.existing.conftest import GPU_OPS
from tests.existing.gpu_ops import axpy

pytestmark = pytest.mark.slow


@pytest.fixture
def card():
    with eager_card() as card:
        yield card


def test_runs_meet_as_sets_do():
    chance = np.random.default_rng(0)
    for density in np.linspace(0, 1, 200):
        masks = chance.random((2, 40)) < density
        one, other = (ByteRuns.of_masks([(0, mask[:16]), (16, mask[16:])]) for mask in masks)
        shared = one & other
        listed = [byte for start, end in zip(shared.starts, shared.ends, strict=True) for byte in range(start, end)]
        assert listed == np.flatnonzero(masks.all(0)).tolist()


def random_program(chance, tensor):
    """Runs one, and says whether it has a race, by listing all that comes before each step."""
    streams, events = [torch.cuda.current_stream(), torch.cuda.Stream(), torch.cuda.Stream()], {}
    before, known_to_host, steps, values = {stream: set() for stream in streams}, set(), [], itertools.count(1)
    has_race = False
    for _ in range(12):
        stream, action = chance.choice(streams), chance.choice(["touch"] * 3 + ["record", "wait", "wait", "host"])
        if action == "record":
            events[stream.record_event()] = set(before[stream])
        elif action == "wait" and events:
            stream.wait_event(event := chance.choice(list(events)))
            before[stream] |= events[event]
        elif action == "host":
            stream.synchronize()
            known_to_host |= before[stream]
        elif action == "touch":
            part = slice(chance.randrange(6), chance.randrange(3, 9), chance.randint(1, 3))
            writes = chance.random() < 0.5
            with stream:
                tensor[part].fill_(next(values)) if writes else tensor[part].sum()
            before[stream] |= known_to_host
            for number, (other, other_writes) in enumerate(steps):
                is_conflict = (writes or other_writes) and {*range(8)[part]} & {*range(8)[other]}
                has_race |= bool(is_conflict) and number not in before[stream]
            before[stream].add(len(steps))
            steps.append((part, writes))
    return has_race


def test_races_are_those_of_a_naive_graph(card):
    chance, verdicts = random.Random(0), []
    for _ in range(400):
        tensor = torch.zeros(8, device="cuda")
        card.open_log()
        verdicts.append(random_program(chance, tensor))
        assert bool(card.log.findings) == verdicts[-1]
    assert 100 < sum(verdicts) < 300


def test_a_repeated_launch_has_the_accesses_of_the_first(card):
    x, y = torch.ones(100, device="cuda"), torch.ones(100, device="cuda")
    axpy(x, y)
    torch.cuda.synchronize()
    out = axpy(x, y)
    assert (card.log.repeats, card.log.findings) == (1, [])
    with torch.cuda.Stream():
        out.sum()
    assert [finding.headline for finding in card.log.findings] == [
        "torch's sum on a side stream reads a tensor (100, float32)"
    ]


def test_a_kernels_reads_count_by_the_byte(card):
    x, side = torch.ones(100, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    axpy(x, x, n=50)
    with side:
        x[50:].zero_()
        assert not card.log.findings
        x[49].zero_()
    assert len(card.log.findings) == 1


def test_they_still_do_after_the_side_stream_has_been_dropped(card):
    x, out = torch.ones(100, device="cuda"), torch.ones(50, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.Stream():
        x[50:].zero_()
    gc.collect()
    axpy(x, x, out, n=50)
    assert not card.log.findings
    axpy(x, x, n=51)
    assert len(card.log.findings) == 1


@flyc.kernel
def count_kernel(out: fx.Tensor):
    out[fx.thread_idx.x] = fx.thread_idx.x


@flyc.jit
def count_to_64(out: fx.Tensor, stream: fx.Stream):
    count_kernel(out).launch(grid=(1, 1, 1), block=(64, 1, 1), stream=stream)


def test_a_lookup_reads_by_the_indices_that_a_queued_launch_writes(card):
    x, index = torch.zeros(128, device="cuda"), torch.full((64,), 100, dtype=torch.int32, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.Stream() as side:
        count_to_64(index, side)
        x.index_select(0, index)
    x[64:].fill_(1)
    assert not card.log.findings
    x[5].fill_(1)
    assert len(card.log.findings) == 1


WRAPPERS = """
    import torch

    from gpu_ops import axpy

    def overlapped(x, waits):
        side, main = torch.cuda.Stream(), torch.cuda.current_stream()
        doubled = x * 2
        if waits:
            side.wait_stream(main)
        with torch.cuda.stream(side):
            out = axpy(doubled, x)
        main.wait_stream(side)
        return out

    def freeing(x, records):
        side, main = torch.cuda.Stream(), torch.cuda.current_stream()
        doubled = x * 2
        side.wait_stream(main)
        with torch.cuda.stream(side):
            out = axpy(doubled, x)
        if records:
            doubled.record_stream(side)
        del doubled
        nothing = torch.zeros_like(x)
        main.wait_stream(side)
        return out + nothing

    class Axpy(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return axpy(x.detach(), x.detach())

        @staticmethod
        def backward(context, gradient):
            return axpy(gradient.contiguous(), torch.zeros(100, device=gradient.device).add_(gradient))

    def gradient(x):
        leaf = x.detach().requires_grad_()
        (Axpy.apply(leaf * 2)[:50] * x[:50]).sum().backward()
        return leaf.grad
"""
SUITES = """
    import functools

    import torch
    import wrappers

    import irguard
    from irguard import Case, Input

    CALLS = {
        "waits": functools.partial(wrappers.overlapped, waits=True),
        "hurries": functools.partial(wrappers.overlapped, waits=False),
        "records": functools.partial(wrappers.freeing, records=True),
        "forgets": functools.partial(wrappers.freeing, records=False),
        "autograd": wrappers.gradient,
    }

    @irguard.suite(configs={name: {"name": name} for name in CALLS}, archs=["gfx950"])
    def streams(name):
        def reference(x):
            return 6 * x * (torch.arange(100) < 50) if name == "autograd" else 5 * x

        yield Case("only", {"x": Input((100,), torch.float32)}, launch=CALLS[name], reference=reference)
"""


def test_suites_have_the_same_streams_and_autograd(project):
    for name, text in {"gpu_ops.py": GPU_OPS, "wrappers.py": WRAPPERS, "suites.py": SUITES}.items():
        project.write(name, text)
    report = project.irguard("run", "--device", "emulator", "--json")
    found = {name: report.kinds(f"streams/{name}") for name in ("waits", "hurries", "records", "forgets", "autograd")}
    assert found == {"waits": set(), "hurries": {"race"}, "records": set(), "forgets": {"race"}, "autograd": set()}, (
        report
    )
    assert "record_stream" in report.messages("streams/forgets")


def test_a_race_names_both_lines_and_can_be_waived(project):
    project.write("gpu_ops.py", GPU_OPS)
    project.write("wrappers.py", WRAPPERS)
    project.write(
        "test_it.py", "import torch, wrappers\ndef test_it(): wrappers.overlapped(torch.ones(100).cuda(), False)"
    )
    command = ["-m", "pytest", "--irguard-emulate", "gfx950", "test_it.py"]
    report = project.python(*command)
    assert report.code == 1 and "torch's mul on the default stream may still be writing it" in report.out
    assert "doubled = x * 2" in report.out and "out = axpy(doubled, x)" in report.out
    project.python(*command, "--irguard-waive")
    assert 'at = "wrappers.py::overlapped"' in (project.root / "pyproject.toml").read_text()
    assert project.python(*command).code == 0


def test_a_block_sees_tensors_from_before_it():
    x = torch.ones(100)
    with pytest.raises(irguard.LaunchError, match="torch's add_"), irguard.emulate("gfx950"):
        x.add_(1)
        with torch.cuda.Stream():
            axpy(x, x)


def test_in_a_block_a_capture_refuses_only_real_waits():
    x, mask = torch.ones(4), torch.tensor([True, False] * 2)
    with irguard.emulate("gfx950"):
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            x[mask] = 0
            half = x.half()
        graph.replay()
    assert half.tolist() == [0, 1, 0, 1]
