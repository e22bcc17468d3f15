"""Split-K: the workgroups that share a tile of C agree on which of them writes it first.

Each tile has three 64-bit words. The first workgroup to finish its share of K takes the claim, stores its sums, and
releases `ready`; the others wait for that and add theirs. So no workgroup waits for one that has not started.

The token comes from the dispatch id, not from the host, so a replayed graph has a new one and what an aborted launch
left behind means nothing. Dispatch ids repeat across hardware queues, though, and a graph keeps its semaphores on any
queue that replays it. So the last workgroup through also sets the words back to 0, which is never a token.
"""

import flydsl.compiler as flyc
import flydsl.expr as fx

from ..common import device
from ..common.device import Value
from . import epilogue
from .spec import MAX_SPLIT_TILES

CLAIM, READY, PASSED = range(3)
WORDS_PER_TILE = 3
SEMAPHORE_WORDS = MAX_SPLIT_TILES * WORDS_PER_TILE


def _publish(words: Value, token: Value) -> None:
    device.store_relaxed(words + PASSED, fx.Int64(0))
    device.release_fence()
    device.store_relaxed(words + READY, token)


@flyc.jit
def _wait(words: Value, token: Value, waiters: int) -> None:
    seen = device.load_relaxed(words + READY)
    while seen != token:
        device.pause()
        seen = device.load_relaxed(words + READY)
    device.acquire_fence()
    if device.atomic_add(words + PASSED, fx.Int64(1)) == waiters - 1:
        device.store_relaxed(words + CLAIM, fx.Int64(0))
        device.store_relaxed(words + READY, fx.Int64(0))


@flyc.jit
def combine(results: epilogue.Results, semaphores: Value, splits: int, allocator: Value) -> None:
    words = semaphores + fx.block_idx.x * WORDS_PER_TILE
    token = device.dispatch_id() + 1
    came_first = allocator.allocate(fx.Array[fx.Int32, 1, 4]).peek().ptr
    leader = fx.thread_idx.x == 0
    if leader:
        first = device.atomic_exchange(words + CLAIM, token) != token
        fx.ptr_store(first.to(fx.Int32), came_first)
        if not first:
            _wait(words, token, splits - 1)
    fx.barrier()
    if came_first[0] != 0:
        epilogue.store(results)
        fx.barrier()
        if leader:
            _publish(words, token)
    else:
        epilogue.add(results)
