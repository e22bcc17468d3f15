"""The checks of the machine that come before long work."""

from collections.abc import Iterable, Mapping

from irguard.devices import Card
from irguard.goldens.lowered import Lowered
from irguard.isolation.messages import Failure
from irguard.jobs.machine import FindCard, FindLacks
from irguard.model import CannotStart, EntryId, Finding
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.project.workers import WorkRequest


def gpu_for(project: Project, selection: Selection, command: str) -> Card:
    """As the last selected flavor that can be used sees it."""
    flavors = [flavor for flavor in project.settings.flavors if selection.allows("flavor", flavor)]
    cause = f"{selection.flags} matches none of the flavors {', '.join(project.settings.flavors)}"
    for flavor in reversed(flavors):
        (card,) = project.workers.map([WorkRequest(FindCard(), flavor)], "looking for a GPU")
        if isinstance(card, Card):
            return card
        if card is None:
            raise CannotStart(f"{command} needs a GPU, and torch sees none\nnext: irguard doctor")
        cause = f"the GPU cannot be used: {card.finding.message}\nnext: irguard doctor"
    raise CannotStart(cause)


def lacks(project: Project, card: Card, compilers: Iterable[tuple[str, str]]) -> list[str]:
    """What these compilers, each given as a flavor and a name, lack to run their own code on the card."""
    requests = [WorkRequest(FindLacks(name.lower(), str(card.arch)), flavor) for flavor, name in sorted(set(compilers))]
    found = project.workers.map(requests, "checking the GPU's runtime")
    by_compiler = ([each.finding.message] if isinstance(each, Failure) else each for each in found)
    return list(dict.fromkeys(lack for each in by_compiler for lack in each))


def require_runtimes(project: Project, card: Card, lowered: Mapping[EntryId, Lowered | Finding]) -> None:
    """Only lowering shows which compilers the entries use. Retargeted code needs nothing but the driver."""
    native = {key: it for key, it in lowered.items() if isinstance(it, Lowered) and key.arch == card.arch}
    used = [(key.flavor, compiler.name) for key, it in native.items() for compiler in it.toolchain.compilers]
    if missing := lacks(project, card, used):
        raise CannotStart("\n".join([f"{card} cannot be used:", *missing, "next: irguard doctor"]))
