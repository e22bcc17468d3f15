"""A batch's loads, stores, atomics, copies, waits and fences.

Memory is sequentially consistent here; what the hardware would not have promised is for the race sanitizer to find.
As in AMD's ISA guides ("Out-of-Range Behavior"), LDS past the allocation reads as zero and drops writes.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import WIDEST_INSTRUCTION, Addressing, Request, Stray
from irguard.emulator.memory.aliasing import waits_for
from irguard.emulator.memory.copies import Copies
from irguard.emulator.memory.direct_loads import DirectLoad
from irguard.emulator.memory.patterns import Patterns
from irguard.emulator.memory.storage import GlobalMemory, Lds, Mapping
from irguard.emulator.observer import Observer, listening
from irguard.kernel import arrays
from irguard.kernel import operations as ops
from irguard.kernel.addresses import OWN_ARGUMENTS, PRIVATE_APERTURE
from irguard.kernel.arrays import Array, waves_of
from irguard.kernel.context import Context
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Counter, verb
from irguard.model import Kind


class MemoryUnit:
    def __init__(
        self, kernel: Kernel, context: Context, memory: GlobalMemory, lds: Lds, patterns: Patterns | None
    ) -> None:
        """Without `patterns`, it takes no other short cut either."""
        self._context = context
        self._memory = memory
        self._has_copies = kernel.has_copies
        self.copies = Copies()
        self._addressing = Addressing(context, memory, lds, patterns)
        self._in_loops = kernel.in_loops if patterns else frozenset()
        self._direct: dict[ops.Operation, DirectLoad] = {}
        self.observe([])
        self.store_counter = kernel.memory_model.store_counter

    def observe(self, observers: Sequence[Observer]) -> None:
        self._observers = observers
        self._on_issue, self._on_request = listening(observers, "issue"), listening(observers, "request")
        self._on_converge = listening(observers, "converge")

    def perform(self, operation: ops.Operation, args: Sequence[Array]) -> Array | None:
        return _HANDLERS[type(operation)](self, operation, args)

    def show_next(self, operation: ops.Operation) -> None:
        """The observers must see this operation, since an input has a shadow."""
        self._direct.pop(operation, None)

    def retire(self, waves: Array) -> None:
        self._land(self.copies.drain(waves))

    def land_phase(self, barrier: int, phase: Array, groups: Array) -> Array | None:
        """Land the copies that end with a complete phase of the barrier, and give the waves that issued them."""
        landing = list(self.copies.finish(barrier, phase, groups))
        self._land(landing)
        return reduce(np.logical_or, [waves_of(access.mask) for access in landing]) if landing else None

    def _request(self, operation: ops.MemoryOperation, args: Sequence[Array], counter: Counter | None) -> Request:
        request = self._addressing.resolve(operation, args)
        if self._has_copies and not isinstance(operation, ops.Copy):
            for access in request.accesses:
                if isinstance(access.storage, Lds):
                    awaits = partial(waits_for, operation, layout=access.storage.layout)
                    self._land(self.copies.compiler_wait(waves_of(access.mask), awaits))
        self._issue(operation, counter)
        for hook in self._on_request:
            hook(request)
        for stray in request.strays:
            if not stray.in_lds:
                self._fault(operation, stray)
        return request

    def _issue(self, operation: ops.MemoryOperation, counter: Counter | None) -> None:
        for hook in self._on_issue:
            hook(operation)
        if self._has_copies and counter and not operation.is_in_lds:
            self.copies.count(counter, waves_of(self._context.active), -(-operation.size // WIDEST_INSTRUCTION))

    def _fault(self, operation: ops.MemoryOperation, stray: Stray) -> None:
        lane = self._context.first(stray.mask)
        address = int(arrays.at(stray.address, lane)) % 2**64
        if address >> 48 in (OWN_ARGUMENTS >> 48, PRIVATE_APERTURE >> 48):
            self._context.unsupported(
                "this use of a flat pointer to a private array or to one of the kernel's arguments"
            )
        where = f"{self._context.describe(*lane)}: {stray.size} bytes at {address:#x}"
        self._context.fail(Kind.OUT_OF_BOUNDS, f"{verb(operation)} memory that belongs to no tensor\n{where}")

    def _load(self, operation: ops.Load, args: Sequence[Array]) -> Array:
        if direct := self._direct.get(operation):
            address = self._addressing.unclipped(operation, args)
            if address is not None and (value := direct.read(address)) is not None:
                self._issue(operation, operation.counter)
                return value
            del self._direct[operation]
        request = self._request(operation, args, operation.counter)
        if not direct and not operation.is_in_lds and operation in self._in_loops and len(request.accesses) == 1:
            self._try_direct(operation, request.accesses[0])
        parts = [(a, a.gather() if a.substitute is None else a.substitute) for a in request.accesses]
        return assemble(parts, self._context.active, operation)

    def _try_direct(self, operation: ops.Load, access: Access) -> None:
        tensor, size = access.storage, operation.size
        is_simple = access.mask is self._context.active and operation.sync == ops.PLAIN and not size & (size - 1)
        is_large_enough = isinstance(tensor, Mapping) and tensor.region.end - tensor.region.start >= 2 * size
        if is_simple and is_large_enough and all(observer.ignores(access) for observer in self._observers):
            assert isinstance(tensor, Mapping)
            self._direct[operation] = DirectLoad(operation, tensor)

    def _store(self, operation: ops.Store, args: Sequence[Array]) -> None:
        for access in self._request(operation, args, self.store_counter).accesses:
            access.scatter(args[-1])
            if isinstance(access.storage, Mapping) or operation.sync != ops.PLAIN:
                self._memory.version += 1

    def _atomic(self, operation: ops.Atomic, args: Sequence[Array]) -> Array:
        parts = []
        for access in self._request(operation, args, self.store_counter).accesses:
            old, changed = access.update(operation.function, self._context.shape)
            self._memory.version += changed
            parts.append((access, old.view(np.uint8)))
        return assemble(parts, self._context.active, operation)

    def _copy(self, operation: ops.Copy, args: Sequence[Array]) -> None:
        for access in self._request(operation, args, None).accesses:
            self.copies.issue(operation, access)

    def _wait(self, operation: ops.Wait, _: Sequence[Array]) -> None:
        waves = waves_of(self._context.active)
        self._land(self.copies.wait(operation.counter, operation.allowed, waves))
        for observer in self._observers:
            observer.wait(operation.counter, operation.allowed, waves)

    def _mark(self, operation: ops.Mark, _: Sequence[Array]) -> None:
        waves = waves_of(self._context.active)
        self.copies.count(operation.counter, waves)
        for observer in self._observers:
            observer.mark(operation.counter, waves)

    def _converge(self, operation: ops.Converge, _: Sequence[Array]) -> None:
        for hook in self._on_converge:
            hook(waves_of(self._context.active), orders_stores=operation.orders_stores)

    def _proxy_fence(self, operation: ops.ProxyFence, _: Sequence[Array]) -> None:
        for observer in self._observers:
            observer.proxy_fence(waves_of(self._context.active))

    def _fence(self, operation: ops.Fence, _: Sequence[Array]) -> None:
        waves = waves_of(self._context.active)
        for observer in self._observers:
            observer.fence(operation.sync, waves)

    def _land(self, accesses: Iterable[Access]) -> None:
        for access in accesses:
            access.scatter(access.data[0])
            for observer in self._observers:
                observer.landed(access)


_HANDLERS: dict[type, Callable[[MemoryUnit, Any, Sequence[Array]], Array | None]] = {
    ops.Load: MemoryUnit._load,
    ops.Store: MemoryUnit._store,
    ops.Atomic: MemoryUnit._atomic,
    ops.Copy: MemoryUnit._copy,
    ops.Wait: MemoryUnit._wait,
    ops.Mark: MemoryUnit._mark,
    ops.Fence: MemoryUnit._fence,
    ops.Converge: MemoryUnit._converge,
    ops.ProxyFence: MemoryUnit._proxy_fence,
}


def assemble(parts: Sequence[tuple[Access, Array]], active: Array, operation: ops.MemoryOperation) -> Array:
    """A value from the bytes that each access read, with zeros for what none did."""
    size, dtype = operation.size, operation.dtype
    if len(parts) == 1 and parts[0][0].size == size:
        access, data = parts[0]
        if access.mask is active:
            return data.view(dtype)
        words = data.view(f"u{min(size & -size, 8)}")
        masked: Array = (words * access.mask).view(dtype)
        return masked
    shape = np.broadcast_shapes((1, 1, 1), *[x.shape[:3] for access, data in parts for x in (data, access.mask)])
    value = np.zeros((*shape, size), np.uint8)
    for access, data in parts:
        np.copyto(value[..., access.skip : access.skip + access.size], data, where=access.mask)
    return value.view(dtype)
