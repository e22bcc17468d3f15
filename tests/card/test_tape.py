"""What a suite's tape holds of a tensor that torch makes from Python's data with no operator."""

import pytest
import torch

from irguard.card.tape import TorchOp
from irguard.devices.null_device import record
from tests.existing.gpu_ops import axpy

X = torch.ones(2)


def operations(wrapper):
    return [step for step in record("gfx950", wrapper).steps if isinstance(step, TorchOp)]


def test_a_replay_gives_a_kernels_argument_its_data_again():
    (upload,) = operations(lambda: axpy(X, X, X.new_tensor([1.0, 2.0])).shape)
    target = upload.written[0].tensor().zero_()
    upload.play()
    assert target.tolist() == [1.0, 2.0]


@pytest.mark.parametrize(
    ("wrapper", "expected"),
    [
        (lambda: X.new_tensor([1.0, 2.0]).shape, []),
        (lambda: axpy(X, X, X.new_tensor([1.0, 2.0])), []),
        (lambda: axpy(X, X, X.new_tensor([1.0, 2.0])).neg(), ["neg.default"]),
    ],
    ids=["no launch takes it", "it outlives the call", "torch uses it"],
)
def test_no_other_gets_an_upload_which_would_move_a_hash(wrapper, expected):
    assert [step.op.__name__ for step in operations(wrapper)] == expected
