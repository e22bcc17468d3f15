"""The order in which a call's probes run."""

from collections.abc import Callable, Iterable

from irguard.explore.calls.probes import Probe
from irguard.explore.search import Search, Stage, recurring
from irguard.explore.tried import Depth, Tried
from irguard.model.grouping import group_by_key


def add_probes(
    search: Search,
    probes: Iterable[Probe],
    run: Callable[[Probe], Tried],
    name_of: Callable[[Probe], tuple[str, str]],
    delay: float = 0,
    says_what_to_paste: bool = True,
) -> None:
    """`name_of` gives the name of a probe's trial, and the line that says how to run it again."""

    def attempt(probe: Probe) -> Tried:
        search.charge(tried := run(probe))
        search.log.add_variation(probe.family, probe.title, tried)
        return tried

    def report(probe: Probe, tried: Tried) -> None:
        findings = recurring(tried, run(probe)) if search.new_among(tried.findings) else tried.findings
        trial, rerun = name_of(probe)
        search.report(
            findings, trial, f"found with {probe.title}", f"{probe.advice}\n{rerun}" if says_what_to_paste else rerun
        )

    def stage(family: list[Probe]) -> Stage:
        for probe in family:
            whole, is_explained = attempt(probe), False
            for part in probe.parts if whole.depth is Depth.REFUSED or whole.findings else ():
                # What has been found is reported, if need be without its single cause.
                if not (is_explained or whole.depth is Depth.REFUSED or search.can_shrink):
                    break
                if is_explained or not whole.findings:
                    yield None
                report(part, tried := attempt(part))
                is_explained |= bool(tried.findings)
            if not is_explained:
                report(probe, whole)
            yield None

    for family, members in group_by_key((probe.family, probe) for probe in probes).items():
        search.add(family, stage(members), delay)
