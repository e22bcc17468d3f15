"""NCCL for a group of one rank, which gloo stands in for. A larger group would need more cards."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

import torch.distributed as dist

from irguard.card.patching import answered, patched
from irguard.findings import NeedsHip


@contextlib.contextmanager
def answering() -> Iterator[None]:
    if not dist.is_available():
        yield
        return
    c10d = dist.distributed_c10d
    make = c10d._new_process_group_helper

    def make_on_the_host(*args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(make).bind(*args, **kwargs).arguments
        backend = call["backend"]
        call["device_id"] = None
        if "nccl" not in backend:
            return make(**call)
        if call["group_size"] > 1:
            raise NeedsHip("RCCL")
        call.update(backend=dist.Backend("gloo"), backend_options=None)
        group, store = make(**call)
        if group in c10d._world.pg_map:
            c10d._world.pg_map[group] = backend, store
        return group, store

    with (
        patched(c10d, _new_process_group_helper=make_on_the_host),
        answered(c10d, is_nccl_available=lambda: True),
        answered(dist, is_nccl_available=lambda: True),
    ):
        yield
