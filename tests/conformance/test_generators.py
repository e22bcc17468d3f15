import copy
import pickle

import pytest
import torch
import triton
import triton.language as tl
from torch.utils.checkpoint import checkpoint

from kernels import SIZE, plus_one, zeros

DRAWS = {
    "randn": lambda device, **given: torch.randn(8, device=device, **given),
    "randint": lambda device, **given: torch.randint(1 << 30, (8,), device=device, **given),
    "randperm": lambda device, **given: torch.randperm(32, device=device, **given),
    "uniform_": lambda device, **given: torch.empty(8, device=device).uniform_(**given),
    "bernoulli": lambda device, **given: torch.bernoulli(torch.full((64,), 0.5, device=device), **given),
    "multinomial": lambda device, **given: torch.multinomial(torch.ones(32, device=device), 32, **given),
    "poisson": lambda device, **given: torch.poisson(torch.full((32,), 9.0, device=device), **given),
    "init": lambda device, **given: torch.nn.init.normal_(torch.empty(8, device=device), **given),
}
each_draw = pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)


@pytest.fixture(autouse=True)
def launch():
    yield
    plus_one(zeros())


def numbers(generator=None, device="cuda"):
    return torch.rand(8, device=device, generator=generator).tolist()


def seeded(seed):
    return torch.Generator("cuda").manual_seed(seed)


@each_draw
@pytest.mark.parametrize(("device", "other"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_generator_of_the_other_side_is_refused(draw, device, other):
    with pytest.raises(RuntimeError, match=r"device type for generator|DeviceType"):
        draw(device, generator=torch.Generator(other))


@each_draw
def test_a_generator_with_the_same_seed_gives_the_default_ones_numbers(draw):
    torch.manual_seed(5)
    generator, on_host = seeded(5), torch.get_rng_state()
    first, second = draw("cuda").tolist(), draw("cuda").tolist()
    assert [draw("cuda", generator=generator).tolist() for _ in range(2)] == [first, second] and first != second
    assert torch.equal(torch.get_rng_state(), on_host)
    assert draw("cpu").tolist() != first


def test_the_host_does_not_move_the_card():
    torch.manual_seed(1)
    numbers(device="cpu")
    torch.default_generator.manual_seed(2)
    assert numbers() == numbers(seeded(1))


def test_seeding_the_card_leaves_the_host():
    torch.manual_seed(1)
    torch.cuda.manual_seed(2)
    assert (torch.initial_seed(), torch.cuda.initial_seed()) == (1, 2)
    assert numbers(device="cpu") == numbers(torch.Generator().manual_seed(1), "cpu")


def test_the_default_generator_can_be_passed():
    torch.cuda.manual_seed(3)
    default, twin = torch.cuda.default_generators[0], seeded(3)
    assert default.device.type == "cuda" and isinstance(default, torch.Generator)
    assert [numbers(default), numbers()] == [numbers(twin), numbers(twin)]


def test_the_state_is_a_seed_and_an_offset():
    generator = seeded(7)
    state = generator.get_state()
    assert (state.dtype, state.device.type, state.view(torch.int64).tolist()) == (torch.uint8, "cpu", [7, 0])
    numbers(generator)
    offset = generator.get_offset()
    assert offset > 0 and offset % 4 == 0 and generator.get_state().view(torch.int64).tolist() == [7, offset]
    second = numbers(generator)
    assert numbers(seeded(7).set_offset(offset)) == second
    assert numbers(seeded(0).set_state(torch.tensor([7, offset]).view(torch.uint8))) == second
    assert generator.manual_seed(-1).get_offset() == 0 and generator.initial_seed() == 2**64 - 1
    assert torch.Generator("cuda").initial_seed() == torch.Generator().initial_seed()


def test_a_bad_state_is_refused():
    with pytest.raises(RuntimeError, match="multiple of 4"):
        seeded(0).set_offset(3)
    with pytest.raises(RuntimeError, match="wrong size"):
        torch.cuda.set_rng_state(torch.get_rng_state())
    with pytest.raises(TypeError, match="ByteTensor"):
        seeded(0).set_state(seeded(0).get_state().cuda())


@pytest.mark.parametrize(
    "copied", [lambda it: it.clone_state(), copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]
)
def test_a_copy_goes_on_by_itself(copied):
    generator = seeded(1)
    numbers(generator)
    twin = copied(generator)
    assert twin.device.type == "cuda" and numbers(twin) == numbers(generator)


def test_a_graph_safe_state_is_shared():
    generator, twin = seeded(1), seeded(1)
    state = generator.graphsafe_get_state()
    assert [numbers(state), numbers(generator)] == [numbers(twin), numbers(twin)]
    generator.graphsafe_set_state(seeded(2))
    assert numbers(generator) == numbers(seeded(2))
    generator.graphsafe_set_state(state)
    assert numbers(generator) == numbers(twin)


@triton.jit
def _uniform(target, seed, offset, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)
    tl.store(target + at, tl.rand(seed, offset + at))


def test_a_kernel_draws_its_own_numbers():
    def draw():
        state, target = torch.cuda.get_rng_state(), zeros()
        seed, offset = state.view(torch.int64)
        _uniform[(1,)](target, int(seed), int(offset), SIZE)
        offset += SIZE
        torch.cuda.set_rng_state(state)
        return target.tolist()

    torch.manual_seed(9)
    first, second = draw(), draw()
    assert first != second and torch.cuda.default_generators[0].get_offset() == 2 * SIZE
    torch.manual_seed(9)
    assert draw() == first


def test_a_fork_puts_the_state_back():
    torch.manual_seed(1)
    with torch.random.fork_rng():
        torch.manual_seed(2)
        numbers()
    assert numbers() == numbers(seeded(1))


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_a_checkpoint_drops_the_same_elements_again(is_reentrant):
    x, on_host = torch.ones(SIZE, device="cuda", requires_grad=True), torch.get_rng_state()
    result = checkpoint(torch.nn.functional.dropout, x, use_reentrant=is_reentrant)
    numbers()
    result.sum().backward()
    assert torch.equal(x.grad, result) and 0 < result.count_nonzero() < SIZE
    assert torch.equal(torch.get_rng_state(), on_host)


def test_attention_with_no_dropout_draws_nothing():
    q, state = torch.ones(1, 1, 16, 16, device="cuda"), torch.cuda.get_rng_state()
    torch.nn.functional.scaled_dot_product_attention(q, q, q)
    assert torch.equal(torch.cuda.get_rng_state(), state)


def test_each_replay_draws_new_numbers():
    graph, on_host = torch.cuda.CUDAGraph(), torch.get_rng_state()
    with torch.cuda.graph(graph):
        result = torch.rand(8, device="cuda")

    def replayed():
        graph.replay()
        return result.tolist()

    torch.cuda.manual_seed(4)
    first = replayed()
    assert replayed() != first
    torch.cuda.manual_seed(4)
    assert replayed() == first and torch.equal(torch.get_rng_state(), on_host)
