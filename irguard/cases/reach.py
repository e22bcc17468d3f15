"""Reach, for the tensors of a case."""

from collections.abc import Iterator, Mapping

from irguard import frontends
from irguard.analysis.reach import overflows_by_data, reach_of
from irguard.card.tape import Tape
from irguard.cases.buffers import Buffer
from irguard.model import Finding, Launch
from irguard.model.reach import SMALLEST_REACH, Extent, Reach

TEMPORARY = "a temporary"


def reaches(buffers: Mapping[str, Buffer], tape: Tape) -> Iterator[tuple[str, Reach]]:
    """Of each launch, judged by the code that it would have with large tensors."""
    tensors = extents(buffers, tape)
    for launch in _launches(tape):
        yield from reach_of(frontends.with_large_tensors(launch), tensors).items()


def beyond_reach(buffers: Mapping[str, Buffer], tape: Tape) -> list[Finding]:
    """The tensors that data indexes, and that are too large for some index."""
    tensors = extents(buffers, tape)
    if all(tensor.bytes <= SMALLEST_REACH for tensor in tensors):
        return []
    return list(dict.fromkeys(found for launch in _launches(tape) for found in overflows_by_data(launch, tensors)))


def extents(buffers: Mapping[str, Buffer], tape: Tape) -> list[Extent]:
    named = [buffer.argument.extent(name) for name, buffer in buffers.items()]
    own = {buffer.argument.storage for buffer in buffers.values()}
    return named + [Extent(TEMPORARY, it.data_ptr(), it.nbytes()) for it in tape.storages if it not in own]


def _launches(tape: Tape) -> list[Launch]:
    return list(dict.fromkeys(launch for call in tape.calls for launch in call.launches))
