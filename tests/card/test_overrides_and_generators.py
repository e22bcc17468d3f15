"""What tests/conformance cannot show: blocks, suites' tapes, irguard's own use of torch, and pinned tests' numbers."""

import contextlib

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import irguard
from irguard.card import virtual
from irguard.card.extended.activity import Activity
from irguard.card.extended.gpu import extended_card
from irguard.card.overrides import hooks
from irguard.card.recording import Recorder, unobserved
from irguard.card.virtual_cuda import Stream
from irguard.devices.emulator import Emulator
from irguard.frontends.session import Session, capturing
from irguard.model import target_for

TARGET = target_for("gfx950")
pytestmark = pytest.mark.filterwarnings("ignore:Warning only once for all operators")


@contextlib.contextmanager
def card(activity=None):
    with capturing(Session(TARGET.arch), Stream), extended_card(Emulator(TARGET), TARGET, activity=activity):
        yield


@pytest.fixture
def library():
    library = torch.library.Library("aten", "IMPL", "CUDA")
    yield library
    library._destroy()


@pytest.mark.parametrize("name", ["mul", "multiply"])
def test_an_override_from_before_a_block_runs_in_it(library, name):
    library.impl(f"{name}.Tensor", lambda x, other: x + other if x.is_cuda else None)
    x, function = torch.ones(1), getattr(torch, name)
    with irguard.emulate("gfx950"):
        assert function(x, x).item() == 2 and function(x, 3).item() == 4
    assert function(x, x).item() == 1


@pytest.mark.parametrize("name", ["sinh", "arcsinh"])
def test_irguard_itself_meets_no_override(library, name):
    with card():
        library.impl(name, torch.ones_like)
        x = torch.zeros(1, device="cuda")
        with unobserved():
            own = getattr(torch, name)(x)
        assert (own.item(), getattr(torch, name)(x).item()) == (0, 1)


def test_a_composite_is_taken_apart_on_the_tape_only_if_it_meets_an_override(library):
    def steps():
        tape, _ = Recorder(Emulator(TARGET)).call(lambda: torch.ones(4, device="cuda"))
        return [step.op.__name__ for step in tape.steps]

    with capturing(Session(TARGET.arch), Stream), virtual.virtual_gpu(TARGET), hooks.answering():
        library.impl("sinh", torch.ones_like)
        assert steps() == ["ones.default"]
        library.impl("fill_.Scalar", lambda x, value: x.zero_().add_(value))
        assert steps() == ["zero_.default", "add_.Tensor"]


def draws(device):
    """A host generator gives these numbers on the CPU."""
    torch.manual_seed(1)
    generator = torch.Generator(device).manual_seed(2)
    found = [torch.randn(3, device=device), torch.randn(3), torch.rand(3, device=device, generator=generator)]
    state = generator.get_state()
    found += [torch.rand(3, device=device, generator=it) for it in (generator.clone_state(), generator, generator)]
    found.append(torch.rand(3, device=device, generator=generator.set_state(state)))
    default = torch.cuda.default_generators[0] if device == "cuda" else torch.default_generator
    states = []
    for _ in range(2):
        states.append(default.get_state())
        found.append(torch.randn(3))
    for state in states:
        found.append(torch.randn(3, device=device, generator=default.set_state(state)))
    with torch.random.fork_rng():
        default.manual_seed(3)
        found.append(torch.randn(3))
    x = torch.ones(16, device=device, requires_grad=True)
    checkpoint(torch.nn.functional.dropout, x, use_reentrant=True).sum().backward()
    return [each.tolist() for each in (*found, x.grad, torch.randn(3, device=device))]


def test_a_pinned_test_draws_from_the_hosts_one_sequence():
    on_the_host = draws("cpu")
    with card(Activity()):
        assert draws("cuda") == on_the_host
    with card():
        assert draws("cuda") != on_the_host


def test_a_pinned_tests_kernel_can_move_the_offset():
    with card(Activity()):
        torch.manual_seed(1)
        first, generator = torch.randn(3, device="cuda").tolist(), torch.cuda.default_generators[0]
        offset = generator.get_offset()
        generator.set_state(torch.tensor([1, offset + 400]).view(torch.uint8))
        assert generator.get_state().view(torch.int64).tolist() == [1, offset + 400]
        assert torch.randn(3, device="cuda").tolist() != first
