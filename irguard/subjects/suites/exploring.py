"""Runs an entry's own cases, and then searches outwards from those that pass."""

import contextlib
from dataclasses import replace
from functools import partial
from pathlib import Path

from irguard import forks
from irguard.authoring import suites
from irguard.card.autograd import keep_forkable
from irguard.cases.reach import reaches
from irguard.devices.autotune_notes import with_tuning
from irguard.explore.large import TooMuchData
from irguard.explore.search import Search
from irguard.explore.sized_entry import SizedEntry
from irguard.explore.suite_search import SuiteSearch
from irguard.explore.trials import Trial
from irguard.explore.tried import Depth, Tried
from irguard.frontends.session import current
from irguard.isolation import server, watcher
from irguard.isolation.messages import Milestone
from irguard.model import Finding, Fingerprint, Kind, target_for
from irguard.model.coverage import Coverage
from irguard.model.reach import Reach, narrowest
from irguard.render import causes
from irguard.render import findings as rendered
from irguard.settings.search import SearchSettings
from irguard.subjects.results import Explored
from irguard.subjects.suites.cases import begin, require_programs_since

_SHARE_OF_DEFAULTS = 3
"""A trial may cost this many times as much as the costliest default case."""


def explore(root: Path, name: str, config: str, settings: SearchSettings) -> Explored:
    session = current()
    keep_forkable()
    *_, suite = (it for it in suites.declared if it.name == name and (config, session.arch) in it.builds)
    session.programs.clear()
    entry = SizedEntry(suite, config, target_for(session.arch), settings)
    findings: list[Finding] = []
    reach: list[tuple[str, Reach]] = []
    passed, skipped, validated, reached = [], [], False, Coverage()
    for case in entry.defaults:
        for round in session.tuning.rounds():
            begin(case)
            tried = _first_step(trial := Trial(case, settings.waivers))
            findings += map(with_tuning, tried.findings)
            reached = Coverage.of([reached, tried.coverage])
            validated |= tried.depth is Depth.COMPARED
            if tried.depth is Depth.SKIPPED:
                skipped.append(f"case {case.name}, not tried: {tried.cause}")
                break
            if tried.cause and not tried.findings:
                findings.append(case.placed(Finding(Kind.ERROR, tried.cause)))
            reach += reaches(trial.loaded.buffers, trial.tape) if trial.loaded else ()
            if round == 0:  # the search goes on with the first autotune config
                passed.append(trial)
    if findings:
        _show(root, *findings)
        why = "nothing but its own cases, since those fail"
        return Explored(tuple(findings), False, (why,), narrowest(reach), coverage=reached)
    require_programs_since(0)
    own = {Fingerprint.of([program]) for program in session.programs}
    costs = (_SHARE_OF_DEFAULTS * trial.device.log.seconds for trial in passed if not trial.case.sampled)
    entry.allowance = max([entry.allowance, *costs])
    search = Search(settings, partial(_show, root))
    with watcher.paused():
        SuiteSearch(search, entry, passed, lambda title: server.report_milestone(Milestone(title))).run()
    reached = Coverage.of([reached, search.coverage])
    explored = Explored(tuple(search.findings), validated, reach=narrowest(reach), coverage=reached)
    others = {key: named for key, named in search.log.programs.items() if key not in own}
    if not entry.sizes:
        skipped.append("sizes: the suite declares none")
    return replace(explored, tried=(*skipped, *search.log.lines("--seconds")), other_programs=others)


def _show(root: Path, *findings: Finding) -> None:
    """At once, since the report waits for every entry."""
    for cause in causes.among(findings):
        server.report_milestone(Milestone("", news="\n".join([cause.first.kind.value, *rendered.lines(cause, root)])))


def _first_step(trial: Trial) -> Tried:
    if not trial.case.sampled:
        return trial.run(most_steps=1)
    # Every trial starts from this process, and a sampled run can leave a wrapper's own workspace in any state.
    with contextlib.suppress(Exception, TooMuchData):  # the run meets the same, and reports it
        trial.trace()
    with watcher.paused():
        return forks.run(trial.run)
