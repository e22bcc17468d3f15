"""The old side: its goldens, and the programs behind them, from the cache or rebuilt from git."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from irguard import settings
from irguard.commands.diff.observing import observe
from irguard.drift.verdicts import Pair, Side
from irguard.goldens.folder import Recorded, path_of
from irguard.goldens.format import Damaged, GoldenFile, parse
from irguard.goldens.history import GitError, Repository
from irguard.jobs.lower import Lowered, programs_key
from irguard.model import CannotStart, Entry, EntryId, FileKey, Finding, Fingerprint, Kind, Program, Toolchain
from irguard.project import matrix
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.settings import Settings
from irguard.settings.pyproject import find_root

# A partial bless changes a file without making all of it true, so earlier commits of the file are tried too.
_COMMITS_TO_TRY = 4
Checkout = tuple[Settings, list[tuple[Entry, Lowered]]]
"""An old commit's settings, and the entries that are there just what their goldens record."""


def goldens_at(project: Project, revision: str, selection: Selection) -> dict[FileKey, GoldenFile | Damaged]:
    history, folder = Repository(project.settings.root), project.settings.goldens
    try:
        commit = history.commit(revision)
        paths = {path: (path.parent.name, path.stem) for path in history.files(commit, folder)}
        return {
            key: parse(history.contents(commit, path), key)
            for path, key in paths.items()
            if path == path_of(folder, key) and selection.allows_file(key)
        }
    except GitError as error:
        hint = "it names a commit of this repository; a shallow clone may have to fetch it first"
        raise CannotStart(f"--base {revision} cannot be read ({error})\n{hint}") from error


def paired_with(recorded: Recorded, pair: Pair, new: Lowered | None) -> Pair:
    """Gives the pair its golden as the old side."""
    if (golden := recorded.golden) and recorded.toolchain:
        launches = golden.launches or None
        # The file may name compilers that only its other entries use.
        is_same = new is not None and not recorded.has_other_toolchain(new.toolchain)
        toolchain = new.toolchain if new and is_same else recorded.toolchain
        pair.old = Side(
            recorded.id, toolchain, golden.fingerprint, golden.kernels, launches=launches, reach=golden.reach
        )
        pair.launch_changes = tuple(new.launch_changes(golden)) if new else ()
        pair.is_narrowed = new is not None and bool(new.narrowed_reach(golden))
        if pair.new and pair.launch_changes:
            pair.old.needs_log = pair.new.needs_log = True
    return pair


def lowered_side(entry: EntryId, new: Lowered) -> Side:
    return Side(entry, new.toolchain, new.fingerprint, new.kernels, launches=new.launches)


def fill(side: Side, lowered: Lowered | Finding) -> bool:
    """Takes the programs and the launch log of a lowering, as far as they are this side's. Says whether both are."""
    if not isinstance(lowered, Lowered) or lowered.fingerprint != side.fingerprint:
        return False
    side.programs = side.programs or lowered.programs
    if is_whole := side.launches in (None, lowered.launches, *lowered.old_digests):
        side.log, side.reach = lowered.log, side.reach or lowered.reach
    return is_whole


def cached_programs(project: Project, toolchain: Toolchain, fingerprint: Fingerprint) -> tuple[Program, ...]:
    programs: tuple[Program, ...] = project.workers.store.get(programs_key(toolchain, fingerprint)) or ()
    return programs if Fingerprint.of(programs) == fingerprint else ()


def rebuild(project: Project, sides: Sequence[Side], revision: str = "HEAD") -> None:
    """Gives each side the programs that have its fingerprint, or else says what it lacks."""
    for _ in checkouts(project, sides, revision):
        pass


def checkouts(project: Project, sides: Sequence[Side], revision: str) -> Iterator[Checkout]:
    """Rebuilds the sides. Each checkout lasts until the next is asked for."""
    if not sides:
        return
    history = Repository(project.settings.root)
    try:
        causes: list[str] = []
        for commit, wanted in _candidates(project, history, history.commit(revision), sides).items():
            if wanted := [side for side in wanted if side.is_wanting]:
                yield from _rebuild_at(project, history, commit, wanted, causes)
        if history.is_shallow():
            cause = "this clone is shallow (git fetch --unshallow)"
        else:
            cause = "no commit that was tried gives the golden hash" + (f" ({causes[-1]})" if causes else "")
    except GitError as error:
        cause = str(error)
    for side in sides:
        if side.is_wanting:
            what = "launches are" if side.programs else "IR is"
            side.lack = side.lack or f"the old {what} not in the cache and cannot be rebuilt: {cause}"
            if side.needs_results and side.seen is None:
                side.seen = Finding(Kind.ERROR, f"it cannot be had from git: {cause}")


def _candidates(project: Project, history: Repository, tip: str, sides: Sequence[Side]) -> dict[str, list[Side]]:
    """The commits to try, in order: the tip, which is right unless it drifted too, then those that blessed."""
    by_file: dict[FileKey, list[Side]] = {}
    for side in sides:
        by_file.setdefault(side.id.file, []).append(side)
    blessings = {
        key: history.commits_touching(tip, path_of(project.settings.goldens, key), _COMMITS_TO_TRY) for key in by_file
    }
    # A clean checkout of the tip is what has just drifted, so it is the last resort.
    candidates = {} if history.is_checked_out(tip) else {tip: list(sides)}
    for age in range(_COMMITS_TO_TRY):
        for key, commits in blessings.items():
            if age < len(commits) and commits[age] != tip:
                candidates.setdefault(commits[age], []).extend(by_file[key])
    return candidates | {tip: list(sides)}


def _rebuild_at(
    project: Project, history: Repository, commit: str, sides: Sequence[Side], causes: list[str]
) -> Iterator[Checkout]:
    """Adds to `causes` why entries could not even be lowered there."""
    wanted = {side.id: side for side in sides}
    selection = Selection(*(tuple(set(map(glob.escape, parts))) for parts in zip(*wanted, strict=True)))
    with history.checked_out(commit) as root:
        try:
            with Project(_settings_at(project, root), project.progress, jobs=project.workers.jobs, cached=False) as old:
                entries = [entry for entry in matrix.build(old, selection).entries if entry.id in wanted]
                title, launches = f"rebuilding {commit[:10]}", [(side.id, side.launches) for side in sides]
                lowered = lower(old, entries, return_programs=True, title=title, compared_with=launches)
                filled = [wanted[entry] for entry, result in lowered.items() if fill(wanted[entry], result)]
                observe(old, {entry.id: entry for entry in entries}, [side for side in filled if side.needs_results])
        except CannotStart as error:
            causes.append(f"at {commit[:10]}: {' '.join(str(error).replace(f'{root}/', '').split())}")
            return
        found = []
        for entry in entries:
            if isinstance(result := lowered[entry.id], Finding):
                causes.append(f"at {commit[:10]}: {result.message.partition(chr(10))[0]}")
            elif not wanted[entry.id].is_wanting:
                found.append((entry, result))
        yield old.settings, found


def _settings_at(project: Project, root: Path) -> Settings:
    if find_root(root) != root:
        raise CannotStart("the project has no [tool.irguard]")
    old, now = settings.load(root), project.settings
    # An environment is not in git, so one named by a relative path is where it is today.
    flavors = {name: now.flavors.get(name, flavor) if flavor.python else flavor for name, flavor in old.flavors.items()}
    return replace(old, flavors=flavors, timeout=now.timeout, cache_limit_bytes=now.cache_limit_bytes)
