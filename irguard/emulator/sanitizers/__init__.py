"""The sanitizers."""

from collections.abc import Sequence

from irguard.emulator.batch import Batch
from irguard.emulator.storage import GlobalMemory
from irguard.findings import Finding
from irguard.program import Launch


class Sanitizers:
    def __init__(self, memory: GlobalMemory, *, enabled: bool) -> None: ...

    def mark(self, address: int, size: int, *, initialized: bool) -> None: ...

    def begin(self, launches: Sequence[Launch], *, sampled: bool) -> None: ...

    def watch(self, batch: Batch) -> None: ...

    def end(self) -> list[Finding]:
        return []
