"""Finds an entry's cases, and tells the parent which one is running."""

import inspect

import torch

from irguard.authoring import spaces, suites
from irguard.authoring.case import Case
from irguard.frontends.session import current
from irguard.isolation import server
from irguard.isolation.messages import Milestone


def cases_of(name: str, config: str) -> list[Case]:
    """Also forgets what was compiled on import: an entry pins that only if it calls it."""
    session = current()
    matching: list[suites.Suite | spaces.Space] = [
        *(suite for suite in suites.declared if suite.name == name and (config, session.arch) in suite.builds),
        *(space for space in spaces.declared if space.name == name),
    ]
    if not matching:
        raise LookupError(f"suite {name} has no config {config} when its module is imported on its own")
    code = inspect.unwrap(matching[-1].function).__code__
    server.report_milestone(Milestone("", code.co_filename, code.co_firstlineno))
    session.programs.clear()
    session.tuning.forget()
    torch.default_generator.manual_seed(0)
    return matching[-1].cases(config, session.arch)


def begin(case: Case, *, replaying: bool = False) -> None:
    server.report_milestone(Milestone(case.name, *case.origin, replaying))


def require_programs_since(count: int) -> None:
    if len(current().programs) == count:
        raise RuntimeError("the case compiled nothing: its `launch` must call a FlyDSL launcher or a Triton kernel")
