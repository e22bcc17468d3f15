"""CUDA graphs. A capture notes the work of its streams and runs nothing. A replay issues that work again."""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from irguard.card import placement, virtual_cuda
from irguard.card.operators import COPIES, laid_out_like, mutated_by, without_computing
from irguard.card.patching import answered, patched
from irguard.card.poison import poison
from irguard.card.streams import waits
from irguard.card.streams.order import Clock, StreamOrder, Work
from irguard.card.tape import TensorRef, TorchOp, tensors_in
from irguard.card.unanswered import unanswered
from irguard.model import Call

_pools = itertools.count(1)


@dataclass(frozen=True, eq=False)
class CapturedRecord:
    capture: "GraphCapture" = field(repr=False)
    stream: int
    clock: Clock


@dataclass(frozen=True)
class CapturedWait:
    stream: int
    record: CapturedRecord


class GraphCapture:
    def __init__(self, origin: int) -> None:
        self.origin = origin
        self.steps: list[Call | TorchOp | CapturedRecord | CapturedWait] = []
        self.storages: list[torch.UntypedStorage] = []
        """What was allocated meanwhile, kept so that the addresses stay valid."""
        self.branches: dict[int, int] = {}
        """Each stream that has joined the capture by waiting for it, with the one that does its work in a replay."""
        self._order = StreamOrder()
        self._latest: dict[int, Work] = {}
        self._refused: str | None = None

    @property
    def is_open(self) -> bool:
        return self is capturing

    def add(self, step: Call | TorchOp) -> None:
        self.steps.append(step)
        for stream in [launch.stream for launch in step.launches] if isinstance(step, Call) else [step.stream]:
            self._latest[stream] = self._order.issue(stream)

    def record(self, stream: int) -> CapturedRecord:
        self.steps.append(record := CapturedRecord(self, stream, self._order.record(stream)))
        return record

    def wait(self, stream: int, record: CapturedRecord) -> None:
        if stream == 0:
            self.refuse("makes the default stream wait for the capture")
        if stream != self.origin:
            self.branches.setdefault(stream, virtual_cuda.new_handle())
        self._order.wait(stream, record.clock)
        self.steps.append(CapturedWait(stream, record))

    def refuse(self, what: str) -> NoReturn:
        """As on a card, the capture is lost even if the error is caught."""
        self._refused = self._refused or what
        raise RuntimeError(f"operation not permitted when stream is capturing: the code {what}")

    def end(self) -> None:
        if self._refused:
            raise RuntimeError(f"operation failed due to a previous error during capture: the code {self._refused}")
        end = self._order.issue(self.origin)
        if not all(self._order.are_ordered(work, end) for work in self._latest.values()):
            raise RuntimeError("capturing stream has unjoined work: it must wait for each stream that waited for it")
        if not self._latest:
            warnings.warn("The CUDA Graph is empty. Was it captured on the wrong stream?", stacklevel=3)


capturing: GraphCapture | None = None


def is_captured(stream: int) -> bool:
    """Work on any other stream runs at once, and is missing from the graph."""
    return capturing is not None and (stream == capturing.origin or stream in capturing.branches)


def refuse_while_capturing(what: str, stream: int) -> None:
    if capturing is not None and is_captured(stream):
        capturing.refuse(what)


def capture(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], stream: int) -> Any:
    """Note an operation. Its results hold poison until the first replay."""
    assert capturing is not None
    is_copy, given = op.overloadpacket in COPIES, tensors_in((args, kwargs))
    is_pageable = any(placement.is_on_host(tensor) and not placement.is_pinned(tensor) for tensor in given)
    if (
        is_copy
        and is_pageable
        and waits.crossing(op, args, placement.is_on_host, placement.makes_device_tensors()) is not None
    ):
        capturing.refuse("copies between the card and host memory that is not pinned")
    operands = set(map(id, given))
    result = without_computing(op, args, kwargs, lambda meta: laid_out_like(meta, "cpu"))
    created = {}
    for place, leaf in enumerate(tree_leaves(result)):
        if isinstance(leaf, torch.Tensor) and id(leaf) not in operands:
            created[place] = TensorRef.of(leaf)
            if not leaf.is_complex():
                poison(leaf, 0)
            if placement.makes_device_tensors():
                placement.place(leaf)

    def kept(tensor: torch.Tensor) -> TensorRef:
        is_read_now = placement.is_on_host(tensor) and not (is_copy and placement.is_pinned(tensor))
        return TensorRef.of(tensor.clone() if is_read_now else tensor)

    mutated = tuple(map(TensorRef.of, mutated_by(op, args, kwargs)))
    args, kwargs = tree_map_only(torch.Tensor, kept, (args, kwargs))
    capturing.add(TorchOp(op, args, kwargs, created, mutated, stream))
    return result


class CUDAGraph:
    play: Callable[[GraphCapture], None]

    def __init__(self, keep_graph: bool = False) -> None:
        self._capture: GraphCapture | None = None

    def capture_begin(self, pool: Any = None, capture_error_mode: str = "global") -> None:
        global capturing
        if (stream := virtual_cuda.current_stream().cuda_stream) == 0:
            raise RuntimeError("CUDA graphs must be captured on a non-default stream.")
        if self._capture is not None:
            raise RuntimeError("This CUDAGraph instance already owns a captured graph. To capture anew, reset it.")
        refuse_while_capturing("begins another capture", stream)
        if capturing is not None:
            raise unanswered("two graph captures at once")
        capturing = GraphCapture(stream)

    def capture_end(self) -> None:
        global capturing
        ended, capturing = capturing, None
        if ended is None or ended.origin != virtual_cuda.current_stream().cuda_stream:
            raise RuntimeError("Capture must end on the same stream it began on.")
        ended.end()
        self._capture = ended

    def replay(self) -> None:
        if self._capture is None:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        refuse_while_capturing("replays a graph", virtual_cuda.current_stream().cuda_stream)
        self.play(self._capture)

    def reset(self) -> None:
        self._capture = None

    def pool(self) -> tuple[int, int]:
        return 0, 0

    def instantiate(self) -> None:
        pass

    def register_generator_state(self, generator: torch.Generator) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise unanswered(f"torch.cuda.CUDAGraph.{name}")


@contextlib.contextmanager
def _graph(cuda_graph: CUDAGraph, pool: Any = None, stream: Any = None, **options: Any) -> Iterator[None]:
    global capturing
    torch.cuda.synchronize()
    with stream or virtual_cuda.Stream():
        cuda_graph.capture_begin()
        try:
            yield
        except BaseException:
            capturing = None  # the first error says more than the one that `capture_end` would add
            raise
        cuda_graph.capture_end()


@contextlib.contextmanager
def answering(play: Callable[[GraphCapture], None]) -> Iterator[None]:
    answers: dict[str, Any] = {
        "graph_pool_handle": lambda: (0, next(_pools)),
        "is_current_stream_capturing": lambda: is_captured(virtual_cuda.current_stream().cuda_stream),
    }
    with (
        patched(CUDAGraph, play=staticmethod(play)),
        patched(torch.cuda, CUDAGraph=CUDAGraph, graph=_graph),
        patched(torch.cuda.graphs, CUDAGraph=CUDAGraph, graph=_graph),
        answered(torch.cuda, **answers),
        answered(torch.cuda.graphs, **answers),
    ):
        yield
