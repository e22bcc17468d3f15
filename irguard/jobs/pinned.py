"""The jobs on pinned tests. Each has the result of its namesake for suites."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar, cast

from irguard.isolation.messages import Job
from irguard.jobs.discover import Discover
from irguard.jobs.lower import Locate, Lower
from irguard.jobs.observe import Observe
from irguard.jobs.run import Run
from irguard.jobs.stages import EnterProject
from irguard.model import Skip
from irguard.settings.existing_tests import ExistingTests

SomeJob = TypeVar("SomeJob", bound=Job[Any])
_HANDLERS = "irguard.subjects.tests.pinned"


@dataclass(frozen=True)
class EnterTests(Job[None]):
    """Installs the emulated card, and imports one file of tests if it is given."""

    handler = f"{_HANDLERS}:enter"

    project: EnterProject
    tests: ExistingTests
    file: str | None


@dataclass(frozen=True)
class DiscoverTests(Discover):
    """Its `modules` are the paths in the settings."""

    handler = f"{_HANDLERS}:discover"


@dataclass(frozen=True)
class LowerTest(Lower):
    """A test with nothing to pin gives a `Skip`, here and in `RunTest`."""

    handler = f"{_HANDLERS}:lower"

    def keeps(self, result: Any) -> bool:
        return isinstance(result, Skip) or super().keeps(result)


@dataclass(frozen=True)
class LocateInTest(Locate):
    handler = f"{_HANDLERS}:locate"


@dataclass(frozen=True)
class RunTest(Run):
    handler = f"{_HANDLERS}:run"

    def keeps(self, result: Any) -> bool:
        return isinstance(result, Skip) or super().keeps(result)


@dataclass(frozen=True)
class ObserveTest(Observe):
    handler = f"{_HANDLERS}:observe"


def for_a_test(job: SomeJob) -> SomeJob:
    namesakes: dict[type, Any] = {Lower: LowerTest, Locate: LocateInTest, Run: RunTest, Observe: ObserveTest}
    return cast(SomeJob, namesakes[type(job)](*(getattr(job, field.name) for field in fields(cast(Any, job)))))
