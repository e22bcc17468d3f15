"""Compiles an entry by calling each case's wrapper on a device that runs nothing."""

import pkgutil
from collections.abc import Iterator, Sequence

from irguard.authoring.case import Case
from irguard.card.recording import unobserved
from irguard.card.tape import Tape
from irguard.cases.loaded import LoadedCase
from irguard.cases.reach import reaches
from irguard.cases.run import steps
from irguard.devices.autotune_notes import with_tuning
from irguard.devices.null_device import NullDevice
from irguard.frontends.session import current
from irguard.goldens.launch_hashes import CaseLaunches
from irguard.isolation import blame
from irguard.model import LaunchError, target_for
from irguard.model.reach import Reach, narrowest
from irguard.subjects.protocol import Traced
from irguard.subjects.suites.cases import begin, cases_of, require_programs_since


def lower(suite: str, config: str, expand: bool, old_hashers: Sequence[str], further: bool) -> Traced:
    session, cases = current(), cases_of(suite, config)
    described, tapes = {case.name: CaseLaunches() for case in cases}, dict[str, CaseLaunches]()
    hashers = [pkgutil.resolve_name(name)() for name in old_hashers]
    reach: list[tuple[str, Reach]] = []
    main_programs, seen = list(session.programs), len(session.programs)
    for case in cases:
        for loaded, tape in trace(case, expand, further):
            programs, seen = session.programs[seen:], len(session.programs)
            reach += reaches(loaded.buffers, tape)
            if session.tuning.is_further:
                launches = tapes.setdefault(f"{case.name}, with other autotune configs", CaseLaunches())
            else:
                launches, last_loaded = described[case.name], loaded
                main_programs += programs
                for hasher in hashers:
                    hasher.add_step(loaded, tape)
            with unobserved():
                launches.add_step(loaded.buffers, tape)
        for hasher in hashers:
            with unobserved():
                hasher.end_case(last_loaded)
    has_reference = any(case.reference is not None for case in cases)
    digests = tuple(each.digest() for each in hashers)
    return Traced(described, main_programs, tapes, narrowest(reach), has_reference, old_digests=digests)


def trace(case: Case, expand: bool, further: bool = True) -> Iterator[tuple[LoadedCase, Tape]]:
    """The loaded case and its tape after each step, and with each autotune config."""
    begin(case)
    already_pinned = len(current().programs)
    for _ in current().tuning.rounds(further):
        loaded = LoadedCase(case, NullDevice(target_for(current().arch)))
        for step in steps(case):
            loaded.prepare(step)
            try:
                tape = loaded.call(step, expand=expand)
            except Exception as error:
                if not current().tuning.describe():
                    raise
                raise LaunchError(with_tuning(blame.from_exception(error))) from error
            yield loaded, tape
    require_programs_since(already_pinned)
