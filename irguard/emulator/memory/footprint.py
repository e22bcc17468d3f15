"""The bytes of global memory that one launch touched, from which races between streams are found."""

from dataclasses import dataclass

from irguard.emulator.memory.journal import ByteMask, Journal, page_span
from irguard.emulator.memory.storage import Mapping
from irguard.model.byte_runs import ByteRuns


@dataclass(frozen=True)
class Touch:
    writes: bool
    bytes: ByteRuns | None
    """From the start of the mapping. None for reads that were not marked."""


Footprint = list[tuple[Mapping, Touch]]


def footprint_in(journal: Journal) -> Footprint:
    reads = [(mapping, journal.bytes_read.get(mapping)) for mapping in journal.mappings_read]
    return [
        *((mapping, Touch(True, _runs(mask))) for mapping, mask in journal.bytes_written.items()),
        *((mapping, Touch(False, None if mask is None else _runs(mask))) for mapping, mask in reads),
    ]


def _runs(mask: ByteMask) -> ByteRuns:
    spans = map(page_span, sorted(mask.pages))
    return ByteRuns.of_masks((span.start, mask.bytes[span].view(bool)) for span in spans)
