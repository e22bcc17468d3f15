"""What `irguard tune` found, as text or as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from irguard.files import shown
from irguard.model.sweeps import Bound, Sweep, TunedBand, TunedShape, spelled
from irguard.render import findings
from irguard.render.text import printable
from irguard.render.timings import aligned, microseconds


def as_text(sweeps: Sequence[Sweep], root: Path) -> str:
    return "\n".join(printable(line) for sweep in sweeps for line in (*_lines(sweep, root), ""))


def _lines(sweep: Sweep, root: Path) -> Iterator[str]:
    legal = sum(len(each.shape.legal) for each in sweep.shapes)
    illegal = sum(len(each.shape.illegal) for each in sweep.shapes)
    rejected = sum(len(each.rejected) for each in sweep.shapes)
    yield f"{sweep.title} on {sweep.card}: {legal + illegal} candidates, {illegal} illegal, {rejected} rejected"
    rows = [_row(sweep, tuned, bound) for tuned in sweep.shapes for bound in tuned.shape.present]
    yield from (f"  {line}" for line in aligned(rows))
    for tuned in sweep.shapes:
        for config, finding in tuned.rejected.items():
            yield f"  rejected {config}{f', case {finding.case}' if finding.case else ''}: {finding.kind.value}"
            yield from (f"    {line}" for line in findings.message_lines(finding, root)[:2])
        if not tuned.shape.legal:
            yield "  no tile is legal; of {}, the validator says: {}".format(*next(iter(tuned.shape.illegal.items())))
    yield from (f"  {note}" for note in sweep.notes)


def _row(sweep: Sweep, tuned: TunedShape, bound: Bound) -> tuple[str, ...]:
    label = spelled({**tuned.shape.cells, **({sweep.plan.band: bound} if sweep.plan.band else {})})
    band = next((band for band in tuned.bands if band.bound == bound), None)
    if band is None:
        return label, "no tile passed", "", ""
    return label, spelled(band.tile), microseconds(band.seconds), _change(band)


def _change(band: TunedBand) -> str:
    if band.tile == band.was:
        return "kept"
    was = ",".join(map(str, band.was.values()))
    return f"{band.gain} against {was}" if band.gain else f"replaces {was}, which did not pass"


def as_json(sweeps: Sequence[Sweep], root: Path) -> str:
    def shape(tuned: TunedShape) -> dict[str, Any]:
        return {
            "shape": tuned.shape.cells,
            "bands": list(map(asdict, tuned.bands)),
            "legal": list(tuned.shape.legal),
            "illegal": tuned.shape.illegal,
            "rejected": {config: findings.as_data(finding, root) for config, finding in tuned.rejected.items()},
        }

    def data(sweep: Sweep) -> dict[str, Any]:
        table, shapes = shown(sweep.plan.table, root), list(map(shape, sweep.shapes))
        return {"id": sweep.title, "card": sweep.card, "table": table, "notes": sweep.notes, "shapes": shapes}

    return json.dumps({"version": 1, "sweeps": list(map(data, sweeps))}, indent=1, default=str)
