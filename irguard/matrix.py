"""Every suite x config x architecture x flavor that is selected, and the goldens that belong to none."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from irguard import goldens
from irguard.discovery import FlavorView, discover
from irguard.errors import CannotStart
from irguard.findings import Finding, Kind
from irguard.goldens import GoldenFile
from irguard.project import Project, shown
from irguard.selection import ANY, EntryId, Selection
from irguard.tasks import Declaration
from irguard.toolchain.identity import Toolchain


@dataclass(frozen=True)
class Entry:
    id: EntryId
    suite: Declaration
    broken: Finding | None = None
    """Why it cannot even be tried: its flavor, its module's import or its table row has failed."""
    expected_error: str | None = None


@dataclass(frozen=True)
class Matrix:
    entries: tuple[Entry, ...]
    orphans: tuple[EntryId, ...]
    """An unreadable file that belongs to no suite is one orphan, with `*` for its config and architecture."""
    unselected: frozenset[EntryId]
    """The other entries of the selected flavors."""
    toolchains: Mapping[str, Toolchain]
    notes: tuple[str, ...]


def build(project: Project, selection: Selection, *, allow_empty: bool = False) -> Matrix:
    flavors = [flavor for flavor in project.settings.flavors if selection.allows("flavor", flavor)]
    views = discover(project, flavors)
    if _imported_nowhere(views):
        # To name the entries that fail here, another flavor has to say what they are.
        views |= discover(project, [flavor for flavor in project.settings.flavors if flavor not in views])
    _refuse_a_broken_project(project, views)
    everything = {entry.id: entry for flavor in flavors for entry in _entries(flavor, views)}
    entries = [everything[entry] for entry in sorted(everything) if selection.matches(entry)]
    orphans = list(filter(selection.matches, _orphans(project, selection, everything)))
    if selection.shard is not None:
        index, count = selection.shard
        entries, orphans = entries[index - 1 :: count], orphans[index - 1 :: count]
    if not entries and not orphans and not allow_empty:
        raise CannotStart(_nothing_selected(project, selection, everything))
    return Matrix(
        entries=tuple(entries),
        orphans=tuple(orphans),
        unselected=frozenset(everything.keys() - {entry.id for entry in entries}),
        toolchains={flavor: view.toolchain for flavor, view in views.items() if view.toolchain is not None},
        notes=tuple(dict.fromkeys(_table_note(project, entry.suite) for entry in entries if entry.suite.table)),
    )


def _failure_of(module: str, view: FlavorView) -> Finding | None:
    """A package that does not import takes its modules with it."""
    if module in view.imported:
        return None
    return next((cause for name, cause in view.failures.items() if f"{module}.".startswith(f"{name}.")), None)


def _imported_nowhere(views: Mapping[str, FlavorView]) -> dict[str, Finding]:
    failures = {module: cause for view in views.values() for module, cause in view.failures.items()}
    return {name: cause for name, cause in failures.items() if all(name not in v.imported for v in views.values())}


def _refuse_a_broken_project(project: Project, views: Mapping[str, FlavorView]) -> None:
    def where(finding: Finding) -> str:
        place = f"{shown(finding.file, project.settings.root)}:{finding.line}: " if finding.file else ""
        return place + finding.message

    causes = [f"{module} imports on no flavor\n  {where(cause)}" for module, cause in _imported_nowhere(views).items()]
    if views and all(view.unavailable for view in views.values()):
        causes += [
            f"flavor {name} cannot be used\n  {where(v.unavailable)}" for name, v in views.items() if v.unavailable
        ]
    places: dict[str, set[str]] = {}
    for suite in (suite for view in views.values() for suite in view.declarations()):
        place = f"{suite.module} ({shown(suite.file, project.settings.root)}:{suite.line})"
        places.setdefault(suite.name, set()).add(place)
    causes += [
        f"two suites are named {name}, in {' and '.join(sorted(found))}; goldens are filed by that name"
        for name, found in places.items()
        if len(found) > 1
    ]
    if causes:
        raise CannotStart("\n".join(causes))


def _entries(flavor: str, views: Mapping[str, FlavorView]) -> Iterator[Entry]:
    view = views[flavor]
    for other in views.values():
        for suite, config, arch in other.builds():
            broken = view.unavailable or _failure_of(suite.module, view)
            if other is view or broken:
                entry = EntryId(suite.name, config, arch, flavor)
                yield Entry(entry, suite, broken, None if view.unavailable else _expected_error(suite, entry))
    for suite in view.declarations():
        for line, cause in suite.table.failures if suite.table else ():
            assert suite.table is not None
            finding = Finding(Kind.ERROR, f"this row gives no config\n{cause}", suite.table.path, line)
            yield Entry(EntryId(suite.name, f"line-{line}", ANY, flavor), suite, finding)


def _expected_error(suite: Declaration, entry: EntryId) -> str | None:
    for pattern, reason in suite.expected_errors.items():
        pairs = zip(entry[1:], pattern.split("/"), strict=False)
        if all(part == glob or fnmatchcase(part, glob) for part, glob in pairs):
            return reason
    return None


def _orphans(project: Project, selection: Selection, matrix: Mapping[EntryId, Entry]) -> Iterator[EntryId]:
    files = {(entry.suite, entry.flavor) for entry in matrix}
    # Where anything is broken, what else the suite would have declared is not known.
    in_doubt = {
        (entry.id.suite, entry.id.flavor) for entry in matrix.values() if entry.broken and not entry.expected_error
    }
    for key in goldens.keys_in(project.settings.goldens):
        whole_file = EntryId(key[0], ANY, ANY, key[1])
        if key in in_doubt or not selection.matches(whole_file):
            continue
        file = project.golden_file(key)
        if isinstance(file, GoldenFile):
            yield from (entry for entry in sorted(file.entries) if entry not in matrix)
        elif key not in files:
            yield whole_file


def _nothing_selected(project: Project, selection: Selection, matrix: Mapping[EntryId, Entry]) -> str:
    if not any(selection.allows("flavor", flavor) for flavor in project.settings.flavors):
        return f"nothing selected: {selection.flags} matches none of {', '.join(project.settings.flavors)}"
    if not matrix:
        return f"nothing selected: no suite is declared in {', '.join(project.settings.suites)}"
    return f"nothing selected: {selection.flags} matches none of the {len(matrix)} entries\nnext: irguard list"


def _table_note(project: Project, suite: Declaration) -> str:
    assert suite.table is not None
    fates = suite.table.fates
    counts = ", ".join(f"{fates.get(fate, 0)} {fate}" for fate in ("built", "duplicate", "filtered", "failed"))
    return f"{suite.name}: {sum(fates.values())} rows of {shown(suite.table.path, project.settings.root)}: {counts}"
