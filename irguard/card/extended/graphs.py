"""CUDA graphs. Capturing writes a tape and runs nothing; replaying plays that tape."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from irguard.card import virtual, virtual_cuda
from irguard.card.operators import laid_out_like, mutated_by, without_computing
from irguard.card.patching import answered, patched
from irguard.card.poison import poison
from irguard.card.tape import Tape, TensorRef, TorchOp, tensors_in
from irguard.card.unanswered import unanswered

capturing: Tape | None = None
_pools = itertools.count(1)


def is_captured(stream: int) -> bool:
    """As on a card, work on the default stream runs at once, and is missing from the graph."""
    return capturing is not None and stream != 0


def refuse_while_capturing(what: str) -> None:
    if is_captured(virtual_cuda.current_stream().cuda_stream):
        raise RuntimeError(f"operation not permitted when stream is capturing: {what} waits for the card")


def capture(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], stream: int) -> Any:
    """Put an operation on the tape. Its results hold poison until the first replay."""
    assert capturing is not None
    if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*op.tags} and not _only_indexes(op, args):
        refuse_while_capturing(str(op))
    operands = set(map(id, tensors_in((args, kwargs))))
    result = without_computing(op, args, kwargs, lambda meta: laid_out_like(meta, "cpu"))
    created = {}
    for place, leaf in enumerate(tree_leaves(result)):
        if isinstance(leaf, torch.Tensor) and id(leaf) not in operands:
            created[place] = TensorRef.of(leaf)
            if not leaf.is_complex():
                poison(leaf, 0)
            if virtual.makes_device_tensors():
                virtual.place(leaf)
    mutated = tuple(map(TensorRef.of, mutated_by(op, args, kwargs)))
    args, kwargs = tree_map_only(torch.Tensor, TensorRef.of, (args, kwargs))
    capturing.steps.append(TorchOp(op, args, kwargs, created, mutated, stream))
    return result


def _only_indexes(op: Any, args: tuple[Any, ...]) -> bool:
    return op is torch.ops.aten.index.Tensor and all(index.dtype != torch.bool for index in tensors_in(args[1]))


class CUDAGraph:
    play: Callable[[Tape], None]

    def __init__(self, keep_graph: bool = False) -> None:
        self._tape: Tape | None = None

    def capture_begin(self, pool: Any = None, capture_error_mode: str = "global") -> None:
        global capturing
        if virtual_cuda.current_stream().cuda_stream == 0:
            raise RuntimeError("CUDA graphs must be captured on a non-default stream.")
        capturing = Tape()

    def capture_end(self) -> None:
        global capturing
        self._tape, capturing = capturing, None

    def replay(self) -> None:
        if self._tape is None:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        self.play(self._tape)

    def reset(self) -> None:
        self._tape = None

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
    torch.cuda.synchronize()
    with stream or virtual_cuda.Stream():
        cuda_graph.capture_begin()
        try:
            yield
        finally:
            cuda_graph.capture_end()


@contextlib.contextmanager
def answering(play: Callable[[Tape], None]) -> Iterator[None]:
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
