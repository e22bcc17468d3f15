"""What the card asks of a device."""

import torch

from irguard.card.streams.races import StreamRaces
from irguard.model import Call, LaunchError


class Sink:
    """What a recorder needs of a device. By default it does nothing."""

    torch_device: str
    """Where its memory really is."""
    computes_results = True
    """Whether every workgroup runs, so that buffers are worth filling and comparing."""
    streams: StreamRaces | None = None
    """If it looks for races between them."""

    def launch(self, call: Call) -> None:
        """Queue a call's kernels on their streams."""

    def flush(self, stream: int | None = None) -> None:
        """Torch is about to use what this stream, or with None any stream, has queued."""

    def wait_for(self, stream: int | None) -> None:
        """The host or another stream waits for this one, or with None for all."""
        self.flush()

    def mark(self, address: int, size: int, *, initialized: bool) -> None:
        """The host wrote data to these bytes, or poison."""

    def variable(self, name: str, data: bytes) -> torch.Tensor:
        """Memory for a kernel's global variable."""
        raise NotImplementedError

    def report_fault(self, error: LaunchError) -> None:
        """Something could not go on."""

    def has_logged(self, error: Exception) -> bool:
        return False

    def note_lack(self, what: str) -> None:
        """The code needs this of HIP, and irguard has no stand-in for it."""

    def note_compiled_graph(self) -> None:
        """Torch's eager operations will run a graph for which Inductor would have made kernels."""

    def charge(self, work: str, seconds: float, size: int) -> None:
        """Torch is about to do this work on the CPU, for so many estimated seconds and bytes. It may raise."""
