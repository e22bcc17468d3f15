"""`irguard doctor`: what this machine can do, and what is missing."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from irguard import settings
from irguard.devices import Card
from irguard.isolation import requirements
from irguard.isolation.messages import Failure
from irguard.isolation.pool import CacheUse
from irguard.jobs.machine import Examine, Examined
from irguard.model import CannotStart, Compiler, Level, Progress, Toolchain
from irguard.model.targets import ALL_TARGETS, AssumedCard
from irguard.model.version import VERSION
from irguard.project import compilers, readiness
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.project.workers import WorkRequest, worker_environment
from irguard.render.text import printable_lines
from irguard.store import cache_folder
from irguard.vm import library


@dataclass(frozen=True)
class Diagnosis:
    state: Literal["ok", "note", "missing"]
    subject: str
    text: str


def main(start: Path, flavors: Sequence[str], progress: Progress, *, as_json: bool) -> int:
    found = list(_diagnoses(start, Selection(flavor=tuple(flavors)), progress))
    if as_json:
        print(json.dumps({"version": 1, "checks": list(map(asdict, found))}, indent=1))
    else:
        for each in found:
            print(*printable_lines(f"{each.state:9}{each.subject}: {each.text}"), sep=f"\n{'':11}")
    return int(any(each.state == "missing" for each in found))


def _diagnoses(start: Path, selection: Selection, progress: Progress) -> Iterator[Diagnosis]:
    yield Diagnosis("ok", "irguard", VERSION)
    needed = dict(requirements.OF_THE_COMMAND)
    if os.environ.get("IRGUARD_CACHE_DIR"):
        del needed["platformdirs"]
    unmet = list(requirements.unmet(needed))
    yield from (Diagnosis("missing", "package", lack) for lack in unmet)
    if shutil.which("git") is None:
        yield Diagnosis("missing", "git", "diff and bench get the old code from it")
    try:
        (cache := cache_folder()).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except (OSError, ModuleNotFoundError) as error:
        yield Diagnosis("missing", "cache", f"{error}\nset IRGUARD_CACHE_DIR to a folder that can be written")
        return
    yield Diagnosis("ok", "cache", str(cache))
    yield _native_engine()
    resolved = settings.load_or_default(start)
    has_entries = bool(resolved.suites or resolved.tests.paths)
    if not has_entries:
        yield Diagnosis("note", "project", f"no pyproject.toml in {start} or above it has suites or pinned tests")
    flavors = [flavor for flavor in resolved.flavors if selection.allows("flavor", flavor)]
    if not flavors:
        raise CannotStart(f"{selection.flags} matches none of {', '.join(resolved.flavors)}")
    with Project(resolved, progress, cache=CacheUse.NONE) as project:
        answers = project.workers.map([WorkRequest(Examine(), flavor) for flavor in flavors], "trying each flavor")
        usable: dict[str, Examined] = {}
        for flavor, answer in zip(flavors, answers, strict=True):
            if isinstance(answer, Failure):
                yield Diagnosis("missing", f"flavor {flavor}", answer.finding.message)
            else:
                usable[flavor] = answer
                yield Diagnosis("ok", f"flavor {flavor}", answer.releases)
                if not unmet:  # reading the goldens needs the packages
                    yield _hip(project, flavor, answer)
        # Reading the goldens needs the packages.
        of_compilers = [] if unmet else list(_compilers(project, usable, has_entries=has_entries))
        yield from of_compilers
        if usable:
            if all(each.state != "missing" for each in of_compilers):
                yield Diagnosis("ok", "emulator", "check, diff, run and bless work without a GPU")
            yield from _gpu(project, usable)


def _compilers(project: Project, usable: Mapping[str, Examined], *, has_entries: bool) -> Iterator[Diagnosis]:
    """Those that a worker loads only when the project imports them."""
    for flavor, found in compilers.try_each(project, list(usable)):
        if isinstance(found, Compiler):
            if found.name not in usable[flavor].compilers:
                yield Diagnosis("ok", f"{found.name.lower()} of flavor {flavor}", str(Toolchain((found,))))
        elif found.use:
            text = f"it does not import, and {found.use}\n{found.cause}"
            yield Diagnosis("missing", f"{found.package} of flavor {flavor}", text)
        elif found.is_installed and not has_entries:
            text = f"it does not import, which matters only if your kernels use it\n{found.cause}"
            yield Diagnosis("note", f"{found.package} of flavor {flavor}", text)


def _native_engine() -> Diagnosis:
    if why_not := library.build().why_not:
        text = f"{why_not}\nlarge launches take ten or more times as long, with the same results; install gcc or clang"
        return Diagnosis("note", "native engine", text)
    return Diagnosis("ok", "native engine", "built for this CPU")


def _hip(project: Project, flavor: str, found: Examined) -> Diagnosis:
    subject = f"HIP C++ of flavor {flavor}"
    if not found.hip_lacks:
        return Diagnosis("ok", subject, found.hip_compiler)
    use = (
        compilers.use_in_goldens(project, flavor, "hip")
        if project.settings.suites or project.settings.tests.paths
        else None
    )
    lines = [f"it cannot be compiled, {f'and {use}' if use else 'which matters only if you have some'}"]
    lines += [f"it needs {lack}" for lack in found.hip_lacks]
    return Diagnosis("missing" if use else "note", subject, "\n".join(lines))


def _gpu(project: Project, usable: Mapping[str, Examined]) -> Iterator[Diagnosis]:
    card, properties = next(((it.card, it.properties) for it in usable.values() if it.card), (None, None))
    if card is None or properties is None:
        also = ", and bless needs one for new code" if project.settings.require.meets(Level.GPU) else ""
        yield Diagnosis("note", "GPU", f"torch sees none, so bench and tune cannot run{also}{_driver_hint()}")
        return
    without_card = [flavor for flavor, examined in usable.items() if examined.card is None]
    yield from (
        Diagnosis("missing", f"flavor {flavor}", f"its torch does not see {card.name}") for flavor in without_card
    )
    # NVIDIA's driver is all that the cuda device needs, and torch has just used it.
    native = [(flavor, name) for flavor, it in usable.items() for name in it.compilers if card.kind.native]
    lacks = readiness.lacks(project, card, native)
    yield from (Diagnosis("missing", "GPU", lack) for lack in lacks)
    yield from card_diagnoses(card, properties, project.settings.cards, is_ready=not lacks)
    for name, value in worker_environment(os.environ).items():
        if os.environ.get(name, value) != value and card.kind.native:
            yield Diagnosis("note", name, f"it is {os.environ[name]}, and workers get {value}")


def card_diagnoses(
    card: Card, real: AssumedCard, cards: Mapping[str, AssumedCard], *, is_ready: bool
) -> Iterator[Diagnosis]:
    if is_ready:
        runs = [f"runs and times {card.arch} code"] if card.arch in ALL_TARGETS else []
        if not card.kind.native:
            runs.append("runs AMD's IR retargeted")
        text = ", and ".join(runs) or "irguard does not know it"
        yield Diagnosis("ok" if runs else "missing", "GPU", f"{card}: {text}")
    if target := ALL_TARGETS.get(card.arch or ""):
        assumed = cards.get(target.arch, AssumedCard(target.card, target.compute_units, target.memory_gib))
        if assumed.compute_units != real.compute_units:
            text = (
                f"it has {real.compute_units} compute units, and lowering assumes the {assumed.compute_units} of "
                f"{assumed.name}\nif a kernel depends on that, put this under [tool.irguard.cards]:\n"
                f"{card.arch} = {{ name = {json.dumps(real.name)}, compute-units = {real.compute_units}, "
                f"memory-gib = {real.memory_gib} }}"
            )
            yield Diagnosis("note", "card", text)


def _driver_hint() -> str:
    for node, vendor, build in (("/dev/kfd", "AMD", "ROCm"), ("/dev/nvidiactl", "NVIDIA", "CUDA")):
        if os.path.exists(node):
            is_open = os.access(node, os.R_OK | os.W_OK)
            return f"\n{vendor}'s driver is here: " + (
                f"is this torch built for {build}?" if is_open else f"you may not open {node}"
            )
    return ""
