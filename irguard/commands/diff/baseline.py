"""The old side: its goldens, and the programs behind them, from the cache or rebuilt from git."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from irguard import settings
from irguard.commands.diff.observing import observe
from irguard.drift.verdicts import Side
from irguard.goldens.folder import path_of
from irguard.goldens.format import Damaged, GoldenFile, parse
from irguard.goldens.history import GitError, Repository
from irguard.goldens.lowered import Lowered
from irguard.isolation.pool import CacheUse
from irguard.model import CannotStart, Entry, FileKey, Finding, Kind
from irguard.model.grouping import group_by_key
from irguard.project import matrix
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.settings import Settings
from irguard.settings.pyproject import find_root

# After a partial bless the other entries' goldens may be of older code, so earlier commits of the file are tried too.
_COMMITS_TO_TRY = 4
Checkout = tuple[Settings, list[tuple[Entry, Lowered]]]
"""An old commit's settings, and the entries whose hashes there match their goldens."""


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


def fill(side: Side, lowered: Lowered | Finding) -> bool:
    """Takes the programs and the launch log of a lowering, each only if its hash is this side's. True if both are."""
    if not isinstance(lowered, Lowered):
        return False
    found = replace(side, fingerprint=lowered.fingerprint, further=lowered.further)
    if found.code_hashes != side.code_hashes:
        return False
    if not side.programs:
        side.programs, side.large_programs = lowered.programs, lowered.large_programs
    has_same_launches = (
        side.launches in (None, lowered.launches, *lowered.old_digests) and side.further == found.further
    )
    if has_same_launches:
        side.log, side.reach = lowered.log, side.reach or lowered.reach
    return has_same_launches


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
        for commit, wanted in _commits_to_try(project, history, history.commit(revision), sides).items():
            if wanted := [side for side in wanted if side.is_incomplete]:
                yield from _rebuild_at(project, history, commit, wanted, causes)
        if history.is_shallow():
            cause = "this clone is shallow (git fetch --unshallow)"
        else:
            cause = "no commit that was tried gives the golden hash" + (f" ({causes[-1]})" if causes else "")
    except GitError as error:
        cause = str(error)
    for side in sides:
        if side.is_incomplete:
            what = "the old launches are" if side.programs else "the old IR is"
            side.why_not_rebuilt = cause
            side.why_incomplete = side.why_incomplete or f"{what} not in the cache and cannot be rebuilt: {cause}"
            if side.needs_results and side.seen is None:
                side.seen = Finding(Kind.ERROR, f"the old code cannot be rebuilt from git: {cause}")


def _commits_to_try(project: Project, history: Repository, tip: str, sides: Sequence[Side]) -> dict[str, list[Side]]:
    """The commits to try, in order: the tip, which is right unless it drifted too, then those that blessed."""
    by_file = group_by_key((side.id.file, side) for side in sides)
    commits_by_file = {
        key: history.commits_touching(tip, path_of(project.settings.goldens, key), _COMMITS_TO_TRY) for key in by_file
    }
    # If the working tree is the tip, the tip has drifted too, so it is tried last.
    tries = {} if history.is_checked_out(tip) else {tip: list(sides)}
    for age in range(_COMMITS_TO_TRY):
        for key, commits in commits_by_file.items():
            if age < len(commits) and commits[age] != tip:
                tries.setdefault(commits[age], []).extend(by_file[key])
    return tries | {tip: list(sides)}


def _rebuild_at(
    project: Project, history: Repository, commit: str, sides: Sequence[Side], causes: list[str]
) -> Iterator[Checkout]:
    """Adds to `causes` why entries could not even be lowered there."""
    wanted = {side.id: side for side in sides}
    selection = Selection(*(tuple(set(map(glob.escape, parts))) for parts in zip(*wanted, strict=True)))
    with history.checked_out(commit) as root:
        try:
            with Project(
                _settings_at(project, root), project.progress, jobs=project.workers.jobs, cache=CacheUse.NONE
            ) as old:
                entries = [
                    replace(entry, has_further_hashes=wanted[entry.id].further is not None)
                    for entry in matrix.build(old, selection).entries
                    if entry.id in wanted
                ]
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
                causes.append(f"at {commit[:10]}: {result.headline}")
            elif not wanted[entry.id].is_incomplete:
                found.append((entry, result))
        yield old.settings, found


def _settings_at(project: Project, root: Path) -> Settings:
    if find_root(root) != root:
        raise CannotStart("the project has no [tool.irguard]")
    old, now = settings.load(root), project.settings
    # An environment is not in git, so one named by a relative path is where it is today.
    flavors = {name: now.flavors.get(name, flavor) if flavor.python else flavor for name, flavor in old.flavors.items()}
    return replace(old, flavors=flavors, timeout=now.timeout, cache_limit_bytes=now.cache_limit_bytes)
