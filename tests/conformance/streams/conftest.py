import pytest
import torch

from kernels import delay, plus_one, zeros


@pytest.fixture(scope="module", autouse=True)
def loaded():
    """Loading a kernel, or making the first stream, may wait for the whole card."""
    torch.cuda.Stream()
    x = zeros()
    plus_one(x, zeros())
    torch.add(x, 1, out=zeros())
    delay()
    assert x.fill_(1).eq(1).all()
