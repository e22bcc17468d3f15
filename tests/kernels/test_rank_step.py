"""rank_step's host checks, its bounded wait, and its tracing in threads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import irguard
from kernels.common.host import pointer
from kernels.rank_step import Mailbox, Spec, build, rank_step
from kernels.rank_step.spec import Phase
from tests.kernels.launches import launches, refusal, shifted


def arguments(rows=64, k=64):
    generator = torch.Generator().manual_seed(0)
    return {
        "x": torch.randn(4, k, generator=generator).bfloat16(),
        "weights": torch.randn(4, rows, k, generator=generator).bfloat16(),
        "out": torch.zeros(4, rows, dtype=torch.bfloat16),
        "mailbox": Mailbox.empty(rows, "cpu"),
    }


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights", lambda t: t[:3], "weights has shape (3, 64, 64)"),
        ("weights", lambda t: t[:, :40], "it takes a multiple of 32"),
        ("weights", lambda t: t.new_empty(4, 8224, 64), "up to 8192"),
        ("weights", lambda t: t[..., :32], "K is 32"),
        ("weights", lambda t: t.half(), "they must be bfloat16"),
        ("x", shifted, "x starts 2 bytes past a boundary"),
        ("out", lambda t: t.float(), "out has dtype torch.float32"),
        ("mailbox", lambda _: Mailbox.empty(32, "cpu"), "partials has shape (2, 4, 32)"),
        ("max_polls", lambda _: -1, "max_polls is -1"),
    ],
)
def test_a_wrong_argument_is_refused(name, change, message):
    tensors = arguments()
    tensors[name] = change(tensors.get(name))
    assert message in refusal(lambda: rank_step(**tensors))


def test_an_illegal_spec_names_the_rule():
    with pytest.raises(ValueError, match="written for gfx950, gfx1250"):
        Spec("gfx942", 0)
    with pytest.raises(ValueError, match="from 0 to 3"):
        Spec("gfx950", 4)


def test_a_step_is_one_launch_for_each_rank_on_a_stream_of_its_own():
    launches(lambda: rank_step(**arguments()))
    step = launches(lambda: rank_step(**arguments()))
    assert [launch.kernel for launch in step] == [f"rank_step_bf16_rank{rank}" for rank in range(4)]
    assert len({launch.stream for launch in step} - {0}) == 4


def test_the_ranks_agree_to_the_bit_while_the_step_count_wraps():
    tensors = arguments()
    tensors["mailbox"].flags.fill_(2**31 - 2)
    for _ in range(3):
        tensors["x"] = tensors["x"].roll(1, 1)
        with irguard.emulate("gfx950", sanitize=True):
            rank_step(**tensors)
        expected = torch.einsum("rnk,rk->n", tensors["weights"].float(), tensors["x"].float())
        torch.testing.assert_close(tensors["out"][0], expected.bfloat16())
        assert (tensors["out"] == tensors["out"][0]).all()
    assert tensors["mailbox"].timeouts.tolist() == [0, 0, 0, 0]


def test_a_rank_whose_peers_never_come_counts_each_wait_and_ends():
    x, weights, out, mailbox = arguments().values()
    own = x[1], weights[1], out[1], mailbox.partials, mailbox.flags, mailbox.timeouts[1], mailbox.stamps[1]
    with irguard.emulate("gfx950", sanitize=True):
        build(Spec("gfx950", rank=1))(*map(pointer, own), 64, 64, 10, torch.cuda.current_stream())
    assert mailbox.timeouts.tolist() == [0, 2 * 3, 0, 0]
    assert mailbox.stamps[1].tolist() == [Phase.SUMMED] * 2


def test_threaded_ir_equals_serial_ir_on_unpatched_flydsl(tmp_path):
    script = Path(__file__).with_name("trace_ranks.py")
    environment = os.environ | {"PYTHONPATH": str(script.parents[2])}
    command = [sys.executable, script, tmp_path / "dumps"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    serial, *threaded = result.stdout.splitlines()
    assert len(set(serial.split())) == 4
    assert threaded == [serial] * 2
