"""Which tile wins a band, and which rows a table then has."""

import itertools
from collections.abc import Mapping

from irguard.model.sweeps import Bound, Cells, TableShape, TunedBand, TunedShape
from irguard.model.timings import Pace, Rounds

_FINALISTS = 3


def finals(screened: Mapping[str, float], present: str) -> list[tuple[str, str]]:
    """The pairs of configs to time afresh. The fastest of many quick times is partly luck, so it decides nothing."""
    ranked = sorted(screened, key=screened.__getitem__)
    if not ranked:
        return []
    incumbent = present if present in screened else ranked[0]
    challengers = [config for config in ranked[:_FINALISTS] if config != incumbent]
    return [(incumbent, config) for config in challengers or [incumbent]]


def winner(shape: TableShape, bound: Bound, timed: Mapping[tuple[str, str], Rounds]) -> TunedBand:
    """A challenger wins only if it is faster by more than the floor."""
    present, row = shape.present[bound]
    faster = {pair: rounds for pair, rounds in timed.items() if rounds.pace is Pace.FASTER and pair[0] != pair[1]}
    (incumbent, challenger), rounds = min((faster or timed).items(), key=lambda item: item[1].ratio.mean)
    tile = shape.legal[challenger if faster else incumbent].cells
    gain = rounds.ratio if faster and incumbent == present else None
    was = {name: row[name] for name in tile}
    return TunedBand(bound, was, tile, rounds.new_seconds if faster else rounds.old_seconds, gain)


def rows_of(tuned: TunedShape, band: str | None, card: str) -> list[tuple[Cells, Cells]]:
    """Each new row, as an old row and the cells to change. A band is merged into the next if that loses no cell."""

    def rest(each: TunedBand) -> Cells:
        row = {**tuned.shape.present[each.bound][1], **each.tile}
        return {name: value for name, value in row.items() if name not in (band, "card", "microseconds")}

    def changes(each: TunedBand) -> Cells:
        bound = {band: each.bound} if band else {}
        return {**bound, **each.tile, "card": card, "microseconds": round(each.seconds * 1e6, 2)}

    kept = [list(run)[-1] for _, run in itertools.groupby(tuned.bands, key=rest)]
    return [(tuned.shape.present[each.bound][1], changes(each)) for each in kept]
