"""The bytes of global memory that one launch touched, from which races between streams are found."""

from dataclasses import dataclass

from irguard.emulator.memory.journal import Journal
from irguard.emulator.memory.storage import Mapping
from irguard.model.byte_runs import ByteRuns


@dataclass(frozen=True)
class Touch:
    writes: bool
    bytes: ByteRuns | None
    """From the start of the mapping. None for reads that were not marked."""


Footprint = list[tuple[Mapping, Touch]]


def footprint_in(journal: Journal) -> Footprint:
    read = journal.runs(writes=False)
    return [
        *((mapping, Touch(True, runs)) for mapping, runs in journal.runs(writes=True).items()),
        *((mapping, Touch(False, read.get(mapping))) for mapping in journal.mappings_read),
    ]
