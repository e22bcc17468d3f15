"""All that differs between the ways of running code on a device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from irguard.model import Call, Finding
from irguard.settings.waivers import Waiver


class TooLarge(BaseException):
    """No `except Exception` may swallow it, since the results that the code would go on to read are unfinished."""


@dataclass(frozen=True)
class DeviceOptions:
    """The defaults are those of a suite's case. A GPU uses only `waivers` and `on_findings`."""

    waivers: tuple[Waiver, ...] = ()
    sanitize: bool = True
    sampled: bool = False
    """Run only the workgroups at the edges of each grid, and check only addresses."""
    skips_loops: bool = False
    """Leave out the middle rounds of long loops."""
    start_order: int | None = None
    """Start workgroups in reverse, for 0, or shuffled with this seed. Only a run without it shows that a grid fits."""
    is_eager: bool = False
    """A launch on the default stream finishes before its call returns, unless another stream has work queued."""
    budget: float | None = None
    """The estimated seconds that all the work in one log may cost. With None, nothing is counted."""
    budget_is_per_launch: bool = False
    sample_budget: float | None = None
    """A sampled launch is cut short when it has cost this much, and the code goes on to the next."""
    counts_memory: bool = True
    """Stop when the card's tensors outgrow this machine. Not for tensors of which only a few pages are touched."""
    estimates: bool = False
    """Work out each launch's cost first, sample one that is over the budget, and reuse identical launches' results.

    Otherwise a launch starts at once, and is stopped when the budget is spent.
    """
    has_native_rates: bool = False
    """Charge less for a launch that the native engine takes. A search, which expects findings, does not."""
    notes_coverage: bool = False
    notes_reach: bool = False
    as_if_large: bool = False
    """Run the code that each launch would get if its tensors were large."""
    too_large: Callable[[str], BaseException] = TooLarge
    """Makes the exception for work that is over the budget, from the reason."""
    before_call: Callable[[Call], object] = lambda call: None
    after_call: Callable[[Call], object] = lambda call: None
    on_progress: Callable[[str], object] = lambda line: None
    """Given a line every few seconds of a long launch."""
    on_open_ended: Callable[[Finding], object] = lambda loop: None
    """Given the loop in which the budget stopped a launch, if no counter bounds it."""
    on_findings: Callable[[Sequence[Finding]], object] = lambda findings: None
    """Given the findings that have just entered the log. It may raise."""
