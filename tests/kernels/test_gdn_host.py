"""gdn_decode's validator, dispatch and host checks."""

import itertools

import pytest
import torch

from kernels.gdn_decode import Spec, Tile, gdn_decode, select_tile
from tests.kernels.launches import launches, refusal, shifted

BF16 = torch.bfloat16


def indices(*pages):
    return torch.tensor(pages, dtype=torch.int32)


def arguments(batch=2, pool=4):
    shapes = {"q": (1, 2, 128), "k": (1, 2, 128), "v": (1, 4, 128), "a": (1, 4), "b": (1, 4), "out": (1, 4, 128)}
    return {name: torch.zeros(batch, *shape, dtype=BF16) for name, shape in shapes.items()} | {
        "dt_bias": torch.zeros(4, dtype=BF16),
        "a_log": torch.zeros(4),
        "read_indices": indices(*range(batch)),
        "write_indices": indices(*range(batch)),
        "state": torch.empty(pool, 4, 128, 128, dtype=BF16),
    }


def legal_tiles():
    for sizes in itertools.product([1, 2, 4, 8, 16, 32, 64, 128], repeat=3):
        try:
            yield Spec("gfx950", Tile(*sizes)).tile
        except ValueError:
            continue


def test_54_power_of_two_tiles_are_legal_at_the_default_size():
    assert len(list(legal_tiles())) == 54


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"wave_size": 32}, "gfx950 has waves of 64"),
        ({"arch": "gfx1201", "wave_size": 32}, "written for gfx942, gfx950"),
        ({"tile": Tile(4, 12, 1)}, r"warp_threads_k \(12\) must divide the wave size"),
        ({"tile": Tile(4, 32, 1)}, r"one access \(256\) must divide DK"),
        ({"tile": Tile(4, 16, 3)}, r"blocks_per_v_dim \(3\) must divide DV"),
        ({"tile": Tile(4, 16, 16)}, r"one pass \(16\) must divide the rows of a block \(8\)"),
        ({"tile": Tile(32, 16, 1)}, "2048 threads"),
        ({"tile": Tile(4, 0, 1)}, "must be positive"),
        ({"dtype": torch.float32}, "bfloat16 or float16"),
        ({"state_dtype": torch.float16}, "like the inputs, or float32"),
    ],
)
def test_an_illegal_spec_names_the_rule(fields, message):
    with pytest.raises(ValueError, match=message):
        Spec(**{"arch": "gfx950", "tile": Tile(4, 16, 8)} | fields)


@pytest.mark.parametrize(
    ("batches", "tile"), [((1, 4), (4, 16, 8)), ((5, 32), (2, 8, 2)), ((33, 128), (1, 8, 1)), ((129, 9999), (8, 16, 1))]
)
def test_each_band_has_its_tile(batches, tile):
    assert [select_tile(batch) for batch in batches] == [tile, tile]


def test_a_table_with_no_open_band_refuses_a_larger_batch(tmp_path):
    table = tmp_path / "tiles.yaml"
    table.write_text("- {max_batch: 4, warps: 4, warp_threads_k: 16, blocks_per_v_dim: 8}")
    with pytest.raises(ValueError, match="no band for a batch of 5"):
        select_tile(5, table)


def test_the_wrapper_launches_the_dispatched_tile_or_the_one_given():
    [dispatched] = launches(lambda: gdn_decode(**arguments(batch=5, pool=5)))
    [given] = launches(lambda: gdn_decode(**arguments(batch=5, pool=5), tile=(4, 16, 8)))
    assert (dispatched.grid, dispatched.block) == ((5, 4, 2), (128, 1, 1))
    assert (given.grid, given.block) == ((5, 4, 8), (256, 1, 1))


def test_an_empty_batch_launches_nothing():
    assert launches(lambda: gdn_decode(**arguments(batch=0))) == []


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("q", lambda t: t[:, 0], "it must be [B, 1, HK, DK]"),
        ("q", lambda t: t.repeat(1, 2, 1, 1), "q has shape (2, 2, 2, 128)"),
        ("q", lambda t: t.new_zeros(2, 1, 3, 128), "HV must be a multiple of HK"),
        ("k", lambda t: t.half(), "k has dtype torch.float16"),
        ("v", lambda t: t[:1], "v has shape (1, 1, 4, 128)"),
        ("a_log", lambda t: t.bfloat16(), "it must be torch.float32"),
        ("read_indices", lambda t: t.long(), "it must be torch.int32"),
        ("state", lambda t: t.transpose(2, 3), "it must be contiguous"),
        ("state", lambda t: t.new_zeros(4, 4, 128, 64), "state has shape (4, 4, 128, 64)"),
        ("state", shifted, "state starts 2 bytes past a boundary"),
        ("q", lambda t: shifted(t, 4), "it must be 16-byte aligned"),
    ],
)
def test_a_wrong_tensor_is_refused(name, change, message):
    tensors = arguments()
    tensors[name] = change(tensors[name])
    assert message in refusal(lambda: gdn_decode(**tensors))


def test_a_tensor_on_the_cpu_is_refused():
    with pytest.raises(ValueError, match="take tensors on a GPU"):
        gdn_decode(**arguments())


@pytest.mark.parametrize(
    ("reads", "writes", "message"),
    [
        ((0, -2), (0, 1), "read_indices[1] is -2"),
        ((0, -1), (0, 4), "write_indices[1] is 4"),
        ((0, 1), (2, 2), "sequences 0 and 1 both write page 2"),
        ((0, 1), (1, 2), "sequence 0 writes page 1, which sequence 1 reads"),
        ((0, 0), (0, 1), "sequence 0 writes page 0, which sequence 1 reads"),
    ],
)
def test_unsafe_pages_are_refused(reads, writes, message):
    tensors = arguments() | {"read_indices": indices(*reads), "write_indices": indices(*writes)}
    assert message in refusal(lambda: gdn_decode(**tensors))


@pytest.mark.parametrize(("reads", "writes"), [((0, 0), (1, 2)), ((0, -1), (1, 1)), ((0, 1), (1, -1))])
def test_a_shared_prefix_and_the_indices_of_idle_lanes_are_accepted(reads, writes):
    tensors = arguments() | {"read_indices": indices(*reads), "write_indices": indices(*writes)}
    assert len(launches(lambda: gdn_decode(**tensors))) == 1
