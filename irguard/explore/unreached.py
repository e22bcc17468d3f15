"""Tensors that are larger than their reach, in a trial that did not get as far as their highest addresses."""

import collections
import contextlib
import itertools
from collections.abc import Iterator, Sequence

from irguard import frontends
from irguard.analysis.reach import reach_of
from irguard.authoring.case import Case
from irguard.card.tape import Tape, words
from irguard.cases.reach import TEMPORARY, extents
from irguard.explore import large
from irguard.explore.trials import Trial
from irguard.model import Finding, Kind, Launch
from irguard.model.reach import SMALLEST_REACH, Extent, Reach


def possible_wraps(stopped: Trial) -> Iterator[Finding]:
    """Also in the launches after the one that was stopped, and in the tensors that the wrapper allocates."""
    trial, tape = stopped, Tape([*stopped.calls])
    with contextlib.suppress(Exception, large.TooMuchData):
        traced = Trial(large.without_large_data(stopped.case, even_integers=True), ())
        traced.trace()
        trial, tape = traced, traced.tape
    if trial.loaded is None:
        return
    launches = list(dict.fromkeys(launch for call in tape.calls for launch in call.launches))
    for tensor in (each for each in extents(trial.loaded.buffers, tape) if each.bytes > SMALLEST_REACH):
        for launch, piece in _longest_pieces(tensor, launches):
            reach = reach_of(frontends.with_large_tensors(launch), [tensor]).get(tensor.name)
            if reach and reach.bytes and not reach.per_slice and piece > reach.bytes:
                yield _finding(stopped.case, tensor, reach)
                break


def _longest_pieces(tensor: Extent, launches: Sequence[Launch]) -> Iterator[tuple[Launch, int]]:
    """For each program that is given the tensor: the launch that has most of it to cover, and how many bytes.

    A wrapper may launch one kernel on piece after piece, or a kernel of its own on each, so that no offset gets large.
    """
    end = tensor.address + tensor.bytes
    starts: dict[str, list[tuple[int, Launch]]] = collections.defaultdict(list)
    for launch in launches:
        if inside := [word for arg in launch.args for word in words(arg) if tensor.address <= word < end]:
            starts[launch.kernel].append((min(inside), launch))
    groups: dict[str | None, list[tuple[int, Launch]]] = collections.defaultdict(list)
    for kernel, pieces in starts.items():
        groups[kernel if len({start for start, _ in pieces}) > 1 else None] += pieces
    for pieces in groups.values():
        ends = dict(itertools.pairwise(sorted({end, *(start for start, _ in pieces)})))
        by_length = sorted(((launch, ends[start] - start) for start, launch in pieces), key=lambda pair: pair[1])
        yield from {launch.program: (launch, length) for launch, length in by_length}.values()


def _finding(case: Case, tensor: Extent, reach: Reach) -> Finding:
    name = TEMPORARY if tensor.name == TEMPORARY else f"`{tensor.name}`"
    message = (
        f"an offset into {name} may wrap, and the trial could not run that far\n"
        f"it has {tensor.bytes:,} bytes, and its reach is {reach.limit}, set by a {reach.cause}\n"
        "compute the offset in 64 bits, have the wrapper refuse this size, or declare smaller sizes"
    )
    file, line = (reach.stack[0].file, reach.stack[0].line) if reach.stack else (None, None)
    return case.placed(Finding(Kind.UNVALIDATED, message, file, line, stack=reach.stack))
