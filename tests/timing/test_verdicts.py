"""The statistics, the gate and the renderings, on rounds that `irguard bench --json` recorded on an H200."""

import json
import math
import random
from dataclasses import replace
from pathlib import Path

import pytest

from irguard.commands.bench import rules
from irguard.drift.model import DriftReport, EntryDrift, Verdict
from irguard.drift.verdicts import Pair, Side
from irguard.jobs.timing import TimedChange
from irguard.model import Compiler, EntryId, Fingerprint, Identities, Kind, Status, Toolchain
from irguard.model.timings import Pace, Ratio, Rounds, TimedCase, Timing, Timings
from irguard.render.drift import document, markdown, page, terminal
from tests.rules.values import lowered

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())


def recorded(name):
    return Rounds(**{side: tuple(time / 1e6 for time in times) for side, times in RECORDED[name].items()})


def scaled(times, factor):
    return tuple(time * factor for time in times)


def test_three_percent_more_work_is_slower_and_the_reverse_is_faster():
    rounds = recorded("more-work")
    assert (rounds.pace, rounds.ratio.mean) == (Pace.SLOWER, pytest.approx(1.03, abs=0.005))
    assert Rounds(rounds.new, rounds.old, rounds.new).pace is Pace.FASTER


@pytest.mark.parametrize("name", ["same-short", "same-long"])
def test_only_a_difference_beyond_the_floor_counts(name):
    rounds = recorded(name)
    assert rounds.pace is Pace.UNCHANGED
    assert replace(rounds, new=scaled(rounds.new, 1.003)).pace is Pace.UNCHANGED
    slower = replace(rounds, new=scaled(rounds.new, 1.02))
    assert slower.pace is Pace.SLOWER
    assert replace(slower, control=scaled(rounds.control, 0.97)).pace is Pace.UNCHANGED


def test_the_interval_is_students():
    ratio = Ratio.of([math.e, 1 / math.e] * 10, [1] * 20)
    assert math.log(ratio.high) == pytest.approx(2.093 / math.sqrt(19), abs=2e-4)  # from a table of t
    assert (ratio.mean, ratio.low * ratio.high) == (pytest.approx(1), pytest.approx(1))


def test_a_noisy_machine_raises_few_false_alarms():
    noise = random.Random(0)
    trials = [Rounds(*([noise.lognormvariate(0, 0.05) for _ in range(20)] for _ in range(3))) for _ in range(400)]
    assert 0.92 < sum(each.ratio.low < 1 < each.ratio.high for each in trials) / 400 < 0.98
    assert sum(each.pace is not Pace.UNCHANGED for each in trials) <= 2


def test_the_gate_passes_only_what_was_shown_to_be_within_its_limit():
    def kinds(rounds, percent):
        return [finding.kind for finding in rules.too_slow(TimedCase("c", rounds, 0, 0), percent)]

    slower = recorded("more-work")
    assert [kinds(slower, percent) for percent in (None, 5, 2)] == [[], [], [Kind.SLOWER]]
    assert kinds(replace(slower, control=scaled(slower.control, 1.1)), 2) == [Kind.UNVALIDATED]


@pytest.mark.parametrize(
    ("limit", "kinds"), [(6, []), (4, [Kind.UNVALIDATED]), (2, [Kind.UNVALIDATED]), (0.5, [Kind.SLOWER])]
)
def test_an_interval_that_spans_the_limit_shows_nothing(limit, kinds):
    rounds = Rounds((1.0,) * 20, (1.03 * 1.041, 1.03 / 1.041) * 10, (1.0,) * 20)
    assert (str(rounds.ratio), rounds.pace) == ("+3.0% [+1.0%, +5.0%]", Pace.SLOWER)
    assert [finding.kind for finding in rules.too_slow(TimedCase("c", rounds, 0, 0), limit)] == kinds


def test_only_changed_code_of_one_release_is_timed():
    entry = EntryId("s", "c", "gfx942", "f")

    def status(verdict, release="1", everything=False):
        old, new = (
            Side(entry, Toolchain((Compiler("FlyDSL", it, "24"),)), Fingerprint("", "", ""), None)
            for it in ("1", release)
        )
        result = rules.result_without_timing(
            Pair(entry, old, new), verdict and EntryDrift(entry, verdict), everything=everything
        )
        return result and result.status

    assert [status(verdict) for verdict in (None, Verdict.IDENTICAL)] == [Status.OK] * 2
    assert [status(Verdict.CHANGED), status(Verdict.LAUNCHES), status(None, everything=True)] == [None] * 3
    assert status(Verdict.CHANGED, release="2") is Status.UNVALIDATED


def test_times_of_code_that_did_not_change_show_nothing():
    def side(*codes):
        return replace(lowered(), identities=Identities(programs=frozenset(codes)))

    timed = TimedChange((), (), True, frozenset("a"), frozenset("a"))
    assert rules.missed_the_change(timed, side("a", "b"), side("a", "c"))
    assert not rules.missed_the_change(timed, side("b"), side("a", "c"))
    assert not rules.missed_the_change(timed, side("a", "b"), side("a", "b"))


def report():
    cases = {"sm_90": ("<b>|", "more-work"), "gfx942": ("short", "same-short")}
    timed = [
        Timing(f"s/c/{arch}/f", TimedCase(name, recorded(it), 1e-4, 1e-4), arch != "sm_90")
        for arch, (name, it) in cases.items()
    ]
    entries = [EntryDrift(EntryId("s", "c", arch, "f"), Verdict.CHANGED) for arch in (*cases, "gfx950")]
    timings = Timings("H200", tuple(timed), (("s/c/gfx950/f", "wrong-output"),))
    return DriftReport("old", "new", tuple(entries), (), (), timings)


def test_every_rendering_of_the_drift_report_has_the_timings():
    texts = terminal.render(report()).plain, markdown.render(report()), page.render(report())
    for text in texts:
        for words in (str(recorded("more-work").ratio), "unchanged (retargeted)", "On H200: 1 slower", "was not timed"):
            assert words in text
    assert "`<b>\\|`" in texts[1] and "&lt;b&gt;" in texts[2] and texts[2].count('class="interval"') == 2
    means = json.loads(document.render(report()))["timings"]["geometric_mean"]
    assert means == {"native": pytest.approx(1.03, abs=0.005), "retargeted": pytest.approx(1, abs=0.002)}
