"""What real GPUs share: torch's memory and streams, and replay as a captured graph."""

import contextlib
import itertools
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import torch

from irguard import frontends
from irguard.card.tape import Join, Tape, TorchOp
from irguard.devices.base import Device
from irguard.emulator.legality import admitted
from irguard.model import Call, Finding, Kind, LaunchError, Unsupported

_FAULTS = {"illegal memory access": Kind.OUT_OF_BOUNDS, "misaligned address": Kind.MISALIGNED}


class Silicon(Device):
    torch_device = "cuda"

    @abstractmethod
    def enqueue(self, call: Call, streams: Mapping[int, int]) -> None:
        """Give the driver a call's kernels, each on the stream that stands for its own."""

    def admit(self, call: Call) -> None:
        """A launch that is illegal may fail late, or seem to work, so the driver is never shown one."""
        for launch in call.launches:
            admitted(launch, self.target)

    def allocate(self, size: int) -> torch.Tensor:
        with self.reporting_faults():
            return torch.empty(size, dtype=torch.uint8, device=self.torch_device)

    def synchronize(self) -> None:
        self.wait()

    def start(self, call: Call) -> None:
        """Launch at once, as code that was written for a real card expects."""
        call = frontends.with_launches(call)
        try:
            self.launch(call)
            for stream in {launch.stream for launch in call.launches}:
                self.flush(stream)
        except LaunchError as error:
            self.report_fault(error)
            raise
        self.log.launches += len(call.launches)

    def wait(self) -> None:
        with self.reporting_faults():
            # Not `torch.cuda.synchronize`, which the recorder takes for a wait of the wrapper's.
            torch.accelerator.synchronize()

    def replay(self, tape: Tape) -> None:
        self.wait()
        graph = self._capture(tape)
        with self.reporting_faults():
            graph.replay()
        self.synchronize()

    def time(self, tapes: Sequence[Tape]) -> list[float]:
        self.wait()
        graphs = [self._capture(tape) for tape in tapes]
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(len(graphs) + 1)]
        with self.reporting_faults():
            # A graph's first launch uploads it. These also keep the card busy while the host queues the others.
            for graph in graphs:
                graph.replay()
            marks[0].record()
            for graph, mark in zip(graphs, marks[1:], strict=True):
                graph.replay()
                mark.record()
        self.synchronize()
        return [start.elapsed_time(end) / 1000 for start, end in itertools.pairwise(marks)]

    @contextlib.contextmanager
    def reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            kind = next((kind for words, kind in _FAULTS.items() if words in cause), Kind.ERROR)
            raise LaunchError(Finding(kind, f"the {self.kind.name} device failed\n{cause}")) from error

    def _capture(self, tape: Tape) -> torch.cuda.CUDAGraph:
        # The null stream cannot be captured, so every stream has a stand-in.
        origin = _new_stream()
        branches = {handle: _new_stream() for handle in _streams_of(tape)}
        graph = torch.cuda.CUDAGraph()
        try:
            with _capturing(graph, origin):
                for is_join, steps in itertools.groupby(tape.steps, lambda step: isinstance(step, Join)):
                    if not is_join:
                        self._fork_and_join([step for step in steps if not isinstance(step, Join)], origin, branches)
        except RuntimeError as error:
            cause = str(error.__context__ or error).partition("\n")[0]
            raise Unsupported("a wrapper that a graph cannot capture", reason=cause) from error
        return graph

    def _fork_and_join(
        self, steps: list[Call | TorchOp], origin: torch.cuda.Stream, branches: Mapping[int, torch.cuda.Stream]
    ) -> None:
        handles = {handle: branch.cuda_stream for handle, branch in branches.items()}
        for branch in branches.values():
            branch.wait_stream(origin)
        try:
            for step in steps:
                if isinstance(step, Call):
                    self.enqueue(step, handles)
                else:
                    with torch.cuda.stream(branches[step.stream]):
                        step.play()
        finally:
            for branch in branches.values():
                origin.wait_stream(branch)


@contextlib.contextmanager
def _capturing(graph: torch.cuda.CUDAGraph, stream: torch.cuda.Stream) -> Iterator[None]:
    with torch.cuda.stream(stream), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The CUDA Graph is empty")  # a case may rightly launch nothing
        graph.capture_begin(capture_error_mode="relaxed")
        try:
            yield
        finally:
            graph.capture_end()


def _new_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def _streams_of(tape: Tape) -> set[int]:
    streams = {step.stream for step in tape.steps if isinstance(step, TorchOp)}
    for call in tape.calls:
        streams |= call.streams | {launch.stream for launch in call.launches}
    return streams
