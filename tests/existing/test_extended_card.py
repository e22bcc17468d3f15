"""What tests ask of the card, with host and device tensors told apart as under `pytest --irguard-emulate`."""

import copy
import io
import operator
import os
import subprocess
from pathlib import Path

import pytest
import torch

import irguard
from irguard.card import virtual
from irguard.card.extended.gpu import extended_card
from irguard.card.recording import Recorder
from irguard.card.virtual_cuda import Stream
from irguard.devices.emulator import Emulator
from irguard.frontends.session import Session, capturing
from irguard.model import Call, target_for
from tests.existing.gpu_ops import axpy

TARGET = target_for("gfx950")
LIBRARY = torch.library.Library("irguard_tests", "DEF")
for key in ("CUDA", "CompositeImplicitAutograd"):
    LIBRARY.define(f"{key}(Tensor x) -> Tensor")
    LIBRARY.impl(key, lambda x: axpy(x, torch.ones(x.shape, device=x.device)), key)
LIBRARY.define("scaled(Tensor x, ScalarType dtype=None, int? shift=1, int scale=1) -> Tensor")
LIBRARY.impl("scaled", lambda x, dtype=None, shift=1, scale=1: x.to(dtype) * scale + (shift or 0), "CUDA")


@torch.library.custom_op("irguard_tests::custom", mutates_args=())
def custom(x: torch.Tensor) -> torch.Tensor:
    return axpy(x, torch.ones(x.shape, device="cuda"))


@torch.library.custom_op("irguard_tests::only_torch", mutates_args=())
def only_torch(x: torch.Tensor) -> torch.Tensor:
    return x * 2 + 1


@pytest.fixture
def x():
    device = Emulator(TARGET)
    with capturing(Session(TARGET.arch), Stream), extended_card(device, TARGET):
        yield torch.arange(100.0, device="cuda")
        device.synchronize()
        assert device.log.findings == []


@pytest.mark.parametrize("name", ["CUDA", "CompositeImplicitAutograd", "custom"])
def test_tensors_made_inside_a_library_op_are_on_the_card(x, name):
    out = getattr(torch.ops.irguard_tests, name)(x)
    assert out.is_cuda
    assert torch.equal(out, 2 * x + 1)


def test_a_library_op_may_default_to_none_for_a_type_that_is_not_optional(x):
    assert torch.equal(torch.ops.irguard_tests.scaled(x, scale=2), 2 * x + 1)
    assert torch.equal(torch.ops.irguard_tests.scaled(x, shift=None, scale=2), 2 * x)


def test_a_suite_replays_the_steps_inside_a_library_op():
    device = Emulator(TARGET)
    with capturing(Session(TARGET.arch), Stream), virtual.virtual_gpu(TARGET):
        x = torch.arange(100.0, device="cuda")
        tape, out = Recorder(device).call(lambda: custom(only_torch(x)))
        device.synchronize()
        x.fill_(1)
        device.replay(tape)
        assert device.log.findings == []
        assert out.tolist() == [7] * 100
    names = ["launch" if isinstance(step, Call) else step.op.__name__ for step in tape.steps]
    assert names == ["only_torch.default", "ones.default", "launch", "custom.default"]


def test_autograd_launches_in_backward(x):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return axpy(x.detach(), torch.zeros_like(x))

        @staticmethod
        def backward(context, gradient):
            return axpy(gradient.contiguous(), torch.zeros(100, device=gradient.device))

    x.requires_grad_()
    (Double.apply(x)[:50] * 3).sum().backward()
    assert x.grad.is_cuda
    assert x.grad.tolist() == [6] * 50 + [0] * 50


def test_leaves_and_function_transforms(x):
    leaf = torch.tensor([1.0, 2.0], device="cuda", requires_grad=True)
    (leaf * leaf).sum().backward()
    assert leaf.grad.tolist() == [2, 4]
    assert torch.vmap(lambda row: row.sum())(x.view(10, 10)).is_cuda
    assert torch.func.grad(lambda it: (it * 3).sum())(x).tolist() == [3] * 100


def test_a_training_step_and_its_checkpoint(x):
    model, saved = torch.nn.Linear(100, 1).cuda(), io.BytesIO()
    before = model.bias.item()
    torch.utils.checkpoint.checkpoint(model, x, use_reentrant=False).sum().backward()
    torch.optim.Adam(model.parameters()).step()
    torch.save(model.state_dict(), saved)
    bias = torch.load(io.BytesIO(saved.getvalue()), map_location="cuda")["bias"]
    assert bias.is_cuda and bias.item() < before


def test_a_graph_runs_nothing_until_it_is_replayed(x):
    count, graph = torch.zeros(100, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        assert torch.cuda.is_current_stream_capturing()
        count += 1
        out = axpy(x + 1, count).half()
    assert count.sum() == 0 and out.isnan().all()
    for replays in (1, 2):
        x.fill_(replays)
        graph.replay()
        assert out.is_cuda and out.tolist() == [2 * (replays + 1) + replays] * 100


def test_generators_repeat(x):
    def draw(generator=None):
        return torch.randn(4, device="cuda", generator=generator).tolist()

    generator = torch.Generator(device="cuda")
    assert generator.device.type == "cuda" and torch.Generator().device.type == "cpu"
    assert isinstance(torch.default_generator, torch.Generator)
    assert draw(generator.manual_seed(1)) == draw(generator.manual_seed(1)) != draw(generator)
    torch.cuda.manual_seed(3)
    with torch.random.fork_rng():
        first = draw()
    assert draw() == first


def test_times_and_memory_figures_grow_with_the_work(x):
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        start.record()
        for _ in range(3):
            axpy(x, x)
        end.record()
    assert start.elapsed_time(end) == 3
    assert torch.cuda.max_memory_allocated() >= before + 400
    (average,) = profile.key_averages()
    assert ("axpy_kernel" in average.key, average.count, average.device_time_total) == (True, 3, 3000)
    assert "axpy_kernel" in profile.key_averages().table()


def test_every_way_to_name_the_card(x):
    with torch.device("cuda"):
        in_context = torch.ones(2)
    host = torch.ones(2)
    made = [in_context, host.to(0), host.to(device=0), host.to(torch.device(0)), copy.deepcopy(x), x.new_ones(2)]
    assert [tensor.is_cuda for tensor in (*made, torch.nn.Linear(2, 2).cuda().weight)] == [True] * 7
    assert not host.is_cuda and not x.cpu().is_cuda


def test_operations_as_on_a_gpu(x):
    a = x.view(10, 10).bfloat16()
    exact = a.float() @ a.float()
    assert torch.equal(a @ a, exact.bfloat16())
    assert torch.equal(torch.mm(a, a, out_dtype=torch.float32), exact)
    assert torch.histc(x.int(), 2).tolist() == [50, 50]


def test_autocast_casts_as_on_a_gpu(x):
    single = x.view(10, 10)
    half = single.bfloat16().requires_grad_()
    with torch.autocast("cuda", torch.bfloat16):
        narrowed = [single @ single, torch.mv(single, single[0]), torch.einsum("ij,ij->i", single, single), half + 1]
        widened = [torch.nn.functional.layer_norm(half, [10]), half.softmax(-1), half.sum(0), half**2, half.norm()]
        assert half.sum(dtype=torch.bfloat16).dtype == torch.bfloat16
    assert {(each.dtype, each.is_cuda) for each in narrowed} == {(torch.bfloat16, True)}
    assert {(each.dtype, each.is_cuda) for each in widened} == {(torch.float32, True)}
    widened[2].sum().backward()
    assert half.grad.is_cuda and bool((half.grad == 1).all())
    with torch.autocast("cpu", torch.bfloat16):
        assert half.cpu().exp().dtype == torch.bfloat16


def test_log_softmax_rounds_once_as_on_a_gpu(x):
    logits = torch.randn(8, 1000, device=x.device).bfloat16()
    assert torch.equal(logits.log_softmax(-1), logits.float().log_softmax(-1).bfloat16())


def test_rocm_describes_the_card(x):
    assert subprocess.check_output(["rocm_agent_enumerator"], text=True) == "gfx950\n"
    assert "Compute Unit:            256" in subprocess.check_output(["rocminfo"], text=True)
    assert "gfx950" in subprocess.check_output(["rocm-smi", "--showproductname"], text=True)
    assert Path(os.environ["ROCM_PATH"], ".info/version").read_text().strip() == torch.version.hip


@pytest.mark.parametrize(
    "name", ["memory_snapshot", "temperature", "tunable.is_enabled", "memory._snapshot", "cudart", "MemPool"]
)
def test_a_call_with_no_answer_is_named(x, name):
    with pytest.raises(irguard.Unsupported, match=f"torch.cuda.{name}"):
        operator.attrgetter(name)(torch.cuda)()


def test_the_block_leaves_torch_as_it_was():
    before = dict(os.environ), torch.Generator, torch.cuda.Event, torch.cuda.memory_stats, torch.compile
    with irguard.emulate("gfx942"):
        torch.Generator("cuda")
    assert (dict(os.environ), torch.Generator, torch.cuda.Event, torch.cuda.memory_stats, torch.compile) == before
