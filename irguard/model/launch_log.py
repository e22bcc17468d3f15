"""What an entry's wrappers did in each case, with no address in it. Arguments are already worded for a reviewer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from irguard.model.launch_hashes import LaunchHashes, OldDigest
from irguard.model.program import Dim3, Fingerprint


class LaunchSize(NamedTuple):
    kernel: str
    grid: Dim3
    block: Dim3
    cluster: Dim3 | None
    dynamic_lds: int


class LoggedCall(NamedTuple):
    name: str
    program: Fingerprint
    args: tuple[str, ...]
    launches: tuple[LaunchSize, ...]


LogItem = LoggedCall | str
"""A call of a program, or the description of a tensor, a torch operation or a wait between streams."""


@dataclass(frozen=True)
class LaunchLog:
    programs: tuple[Fingerprint, ...]
    """In pinned order."""
    cases: Mapping[str, Sequence[LogItem]]
    configs: tuple[str, ...] = ()
    """A line for each autotune config."""

    @staticmethod
    def key(programs_key: str, launches: LaunchHashes | OldDigest) -> str:
        """Where the store keeps an entry's log. The number changes when these classes do."""
        return f"launch log 2 {programs_key} {launches}"

    def launches(self, program: Fingerprint | None = None) -> list[LaunchSize]:
        calls = (item for items in self.cases.values() for item in items if isinstance(item, LoggedCall))
        return [launch for call in calls if program in (None, call.program) for launch in call.launches]

    def lines(self) -> Iterator[str]:
        yield from self.configs
        for case, items in self.cases.items():
            yield f"case {case}" if case else "the test"
            for item in items:
                if isinstance(item, str):
                    yield f"  {item}"
                    continue
                number = f" #{self.programs.index(item.program) + 1}" if self.programs[1:] else ""
                yield f"  {item.name}{number}({', '.join(item.args)})"
                for kernel, grid, block, cluster, lds in item.launches:
                    clustered = f", cluster {cluster}" if cluster else ""
                    yield f"    {kernel}: grid {grid}, block {block}{clustered}, dynamic LDS {lds}"
