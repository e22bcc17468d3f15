"""Collectives of one rank."""

import pytest
import torch
import torch.distributed as dist

from kernels import SIZE, plus_one, zeros


@pytest.fixture(scope="module", params=["nccl", "gloo"])
def backend(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        patch.setenv("NCCL_SOCKET_IFNAME", "lo")
        options = {"device_id": torch.device("cuda", 0)} if request.param == "nccl" else {}
        dist.init_process_group(request.param, store=dist.HashStore(), rank=0, world_size=1, **options)
        yield request.param
        dist.destroy_process_group()


COLLECTIVES = [
    "dist.all_gather_into_tensor(out, x)",
    "dist.all_gather([out], x)",
    "dist.reduce_scatter_tensor(out, x)",
    "dist.all_to_all_single(out, x)",
    "dist.scatter(out, [x])",
    "dist.gather(x, [out])",
    "dist.all_gather_into_tensor(out, x, async_op=True).wait()",
    "dist.all_reduce(out.copy_(x), dist.ReduceOp.AVG)",
    "dist.broadcast(out.copy_(x), 0)",
    "dist.all_gather([out], x, dist.new_group([0]))",
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("code", COLLECTIVES)
def test_a_kernel_reads_what_a_collective_wrote(backend, code):
    out = torch.empty(SIZE, device="cuda")
    eval(code, {"dist": dist, "out": out, "x": plus_one(zeros())})
    assert plus_one(out).eq(2).all()


def test_the_group_describes_itself(backend):
    dist.barrier()
    assert dist.is_nccl_available() and dist.get_backend() == backend
    objects = [None]
    dist.all_gather_object(objects, {"rank": 0})
    assert objects == [{"rank": 0}]


def test_functional_collectives(backend):
    from torch.distributed import _functional_collectives as functional

    gathered = functional.wait_tensor(functional.all_reduce(plus_one(zeros()), "sum", dist.group.WORLD))
    assert plus_one(gathered).eq(2).all()


def test_distributed_data_parallel(backend):
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(SIZE, 1).cuda(), device_ids=[0])
    model(plus_one(zeros())).sum().backward()
    assert plus_one(model.module.weight.grad).eq(2).all()
