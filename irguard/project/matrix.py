"""Every suite x config x architecture x flavor that is selected, and the goldens that belong to none."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from irguard.files import shown
from irguard.goldens.format import Damaged, GoldenFile
from irguard.model import ANY, TARGETS, CannotStart, Declaration, Entry, EntryId, FileKey, Finding, Kind, Toolchain
from irguard.project import unchecked
from irguard.project.discovery import FlavorView, discover
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.settings import Settings


@dataclass(frozen=True)
class Matrix:
    entries: tuple[Entry, ...]
    orphans: tuple[EntryId, ...]
    """An unreadable file that belongs to no suite is one orphan, with `*` for its config and architecture."""
    unselected: frozenset[EntryId]
    """The other entries of the selected flavors."""
    in_doubt: frozenset[FileKey]
    """Golden files of broken suites, in which nothing is called an orphan."""
    toolchains: Mapping[str, Toolchain]
    notes: tuple[str, ...]
    has_every_flavor: bool

    @property
    def is_whole(self) -> bool:
        return self.has_every_flavor and not self.unselected

    def orphans_in(self, files: Mapping[FileKey, GoldenFile | Damaged], selection: Selection) -> tuple[EntryId, ...]:
        declared = self.unselected | {entry.id for entry in self.entries}
        declared_files = {entry.file for entry in declared}
        found = []
        for key, file in sorted(files.items()):
            if isinstance(file, GoldenFile) and key not in self.in_doubt:
                found += sorted(file.entries.keys() - declared)
            elif isinstance(file, Damaged) and not file.is_foreign and key not in declared_files:
                found.append(EntryId(key[0], ANY, ANY, key[1]))
        return tuple(selection.sharded(list(filter(selection.matches, found))))


def build(project: Project, selection: Selection, *, allow_empty: bool = False) -> Matrix:
    flavors = project.settings.flavors
    views = discover(project, [flavor for flavor in flavors if selection.allows("flavor", flavor)])
    others = [flavor for flavor in flavors if flavor not in views]
    if _imported_nowhere(views, flavors):
        # To name the entries that fail here, another flavor has to say what they are.
        views |= discover(project, others)
    matrix = assemble(project.settings, selection, views, project.golden_files(selection))
    if matrix.orphans and len(views) < len(flavors) and any(view.foreign for view in views.values()):
        # Their module may now import a compiler that no flavor has, which only the other flavors can show.
        views |= discover(project, others)
        matrix = assemble(project.settings, selection, views, project.golden_files(selection))
    if not matrix.entries and not matrix.orphans and not allow_empty:
        raise CannotStart(_nothing_selected(project.settings, selection, matrix.unselected))
    return matrix


def assemble(
    settings: Settings,
    selection: Selection,
    views: Mapping[str, FlavorView],
    files: Mapping[FileKey, GoldenFile | Damaged],
) -> Matrix:
    _refuse_a_broken_project(settings, views)
    selected = [flavor for flavor in views if selection.allows("flavor", flavor)]
    everything = {
        e.id: e for flavor in selected for e in _entries(flavor, views) if _is_for(e, settings, views[flavor])
    }
    for key, entry in everything.items():
        if entry.broken:  # a file of tests can be too large, or need HIP, as it is imported
            waivers = settings.waivers_for(entry.suite.kind.name, key.arch)
            everything[key] = replace(entry, broken=unchecked.judged(entry.broken, waivers))
    # Where anything is broken, what else the suite would have declared is not known.
    in_doubt = {entry.id.file for entry in everything.values() if entry.broken and not entry.expected_error}
    everything |= {entry.id: entry for entry in _unmatched_expected_errors(everything.values(), settings.flavors)}
    entries = selection.sharded([everything[entry] for entry in sorted(everything) if selection.matches(entry)])
    notes = [_table_note(settings.root, entry.suite) for entry in entries if entry.suite.table]
    notes += _refusal_notes(settings.root, views, {entry.arch for entry in everything})
    matrix = Matrix(
        entries=tuple(entries),
        orphans=(),
        unselected=frozenset(everything.keys() - {entry.id for entry in entries}),
        in_doubt=frozenset(in_doubt),
        toolchains={flavor: view.toolchain for flavor, view in views.items() if view.toolchain is not None},
        notes=tuple(dict.fromkeys(notes)),
        has_every_flavor=all(selection.allows("flavor", flavor) for flavor in settings.flavors),
    )
    return replace(matrix, orphans=matrix.orphans_in(files, selection))


def _failure_of(module: str, failures: Mapping[str, Finding]) -> Finding | None:
    """Why the module, or a package above it, does not import."""
    return next((cause for name, cause in failures.items() if f"{module}.".startswith(f"{name}.")), None)


def _is_for(entry: Entry, settings: Settings, view: FlavorView) -> bool:
    """Whether the entry's suite is meant for its flavor."""
    if entry.suite.flavors is None or not settings.names_flavors:
        hidden_with = (f"{entry.suite.module}.".startswith(f"{module}.") for module in view.foreign)
        return entry.suite.module in view.imported or not any(hidden_with)
    return any(fnmatchcase(entry.id.flavor, glob) for glob in entry.suite.flavors)


def _imported_nowhere(views: Mapping[str, FlavorView], flavors: Collection[str]) -> dict[str, Finding]:
    """A module that wants another compiler is left to the flavors that have not been asked, if there are any."""
    others_may = len(views) < len(flavors) and not any(view.unavailable for view in views.values())
    failures = [
        (module, cause, module in view.foreign) for view in views.values() for module, cause in view.failures.items()
    ]
    # Its failure on a flavor that has its compiler says more.
    failures.sort(key=lambda failure: not failure[2])
    return {
        module: cause
        for module, cause, is_foreign in failures
        if not (is_foreign and others_may) and all(module not in view.imported for view in views.values())
    }


def _refuse_a_broken_project(settings: Settings, views: Mapping[str, FlavorView]) -> None:
    root, nowhere = settings.root, _imported_nowhere(views, settings.flavors)
    of_flavors = [view.unavailable for view in views.values()]
    causes = [
        f"{module} imports on no flavor\n  {_where(root, cause)}"
        for module, cause in nowhere.items()
        if cause not in of_flavors
    ]
    if nowhere or all(view.unavailable for view in views.values()):
        causes += [
            f"flavor {name} cannot be used\n  {_where(root, v.unavailable)}"
            for name, v in views.items()
            if v.unavailable
        ]
    causes += dict.fromkeys(
        f"suite {suite.name} has {glob!r} in flavors=, which matches none of {', '.join(settings.flavors)}"
        for view in views.values()
        for suite in view.declarations()
        if suite.flavors is not None and settings.names_flavors
        for glob in suite.flavors
        if not any(fnmatchcase(flavor, glob) for flavor in settings.flavors)
    )
    places: dict[str, set[str]] = {}
    for suite in (suite for view in views.values() for suite in view.declarations()):
        place = f"{suite.module} ({shown(suite.file, root)}:{suite.line})"
        places.setdefault(suite.name, set()).add(place)
    causes += [
        f"two suites are named {name}, in {' and '.join(sorted(found))}; goldens are filed by that name"
        for name, found in places.items()
        if len(found) > 1
    ]
    if causes:
        raise CannotStart("\n".join(causes))


def _entries(flavor: str, views: Mapping[str, FlavorView]) -> Iterator[Entry]:
    view, failures = views[flavor], views[flavor].failures
    for other in views.values():
        broken = {
            module: view.unavailable or (None if module in view.imported else _failure_of(module, failures))
            for module in {suite.module for suite in other.declarations()}
        }
        for suite, config, arch in other.builds():
            if other is view or broken[suite.module]:
                entry = EntryId(suite.name, config, arch, flavor)
                expected = next((it for glob, it in suite.expected_errors.items() if _matches(glob, entry)), None)
                yield Entry(entry, suite, broken[suite.module], None if view.unavailable else expected)
    built = {(suite.name, arch) for suite, _, arch in view.builds()}
    for suite in view.declarations():
        for arch in suite.archs:
            # Its configs for this architecture, if it has any, would show only in the import that failed.
            if (suite.name, arch) not in built and (cause := view.refusal(suite.module, arch)):
                yield Entry(EntryId(suite.name, ANY, arch, flavor), suite, cause)
        if suite.table:
            for line, cause_text in suite.table.failures:
                finding = Finding(Kind.ERROR, f"this row gives no config\n{cause_text}", suite.table.path, line)
                yield Entry(EntryId(suite.name, f"line-{line}", ANY, flavor), suite, finding)


def _matches(glob: str, entry: EntryId) -> bool:
    pairs = zip(entry[1:], glob.split("/"), strict=False)
    return glob.count("/") < 3 and all(part == each or fnmatchcase(part, each) for part, each in pairs)


def _unmatched_expected_errors(entries: Collection[Entry], flavors: Collection[str]) -> Iterator[Entry]:
    """One failed entry for each suite that lists an expected error which none of its entries could have."""
    by_suite: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.suite.expected_errors:
            by_suite.setdefault(entry.id.suite, []).append(entry)
    for first, *rest in by_suite.values():
        ids = {entry.id._replace(flavor=flavor) for entry in (first, *rest) for flavor in flavors}
        if unmatched := [glob for glob in first.suite.expected_errors if not any(_matches(glob, each) for each in ids)]:
            message = f"expected_errors has {', '.join(map(repr, unmatched))}, which matches no entry"
            finding = Finding(
                Kind.STALE_WAIVER, f"{message}\na key is a glob over config/arch/flavor; correct or remove it"
            )
            yield Entry(first.id.whole_file, first.suite, first.placed(finding))


def _refusal_notes(root: Path, views: Mapping[str, FlavorView], archs: Collection[str]) -> Iterator[str]:
    """A module that fails for some architectures may be refusing them, or may have suites there that nobody sees."""
    for view in views.values():
        declaring = {suite.module for suite in view.declarations()}
        for module in sorted({module for module, _ in view.refusals} & view.imported - declaring):
            refused = {arch: cause for (name, arch), cause in view.refusals.items() if name == module}
            if relevant := [arch for arch in refused if arch in archs or len(refused) < len(TARGETS) / 2]:
                cause = _where(root, refused[relevant[0]]).splitlines()[0]
                yield f"{module} does not import for {', '.join(relevant)}, so it gives no suites there ({cause})"


def _where(root: Path, finding: Finding) -> str:
    place = ":".join(str(part) for part in (finding.file and shown(finding.file, root), finding.line) if part)
    return f"{place}: {finding.message}" if place else finding.message


def _nothing_selected(settings: Settings, selection: Selection, matrix: Collection[EntryId]) -> str:
    if not any(selection.allows("flavor", flavor) for flavor in settings.flavors):
        return f"nothing selected: {selection.flags} matches none of {', '.join(settings.flavors)}"
    if not matrix:
        sources = {"no suite is declared in": settings.suites, "pytest finds no test in": settings.tests.paths}
        lacks = [f"{lack} {', '.join(names)}" for lack, names in sources.items() if names]
        return f"nothing selected: {', and '.join(lacks)}"
    return f"nothing selected: {selection.flags} matches none of the {len(matrix)} entries\nnext: irguard list"


def _table_note(root: Path, suite: Declaration) -> str:
    assert suite.table is not None
    fates = suite.table.fates
    counts = ", ".join(f"{fates.get(fate, 0)} {fate}" for fate in ("built", "duplicate", "filtered", "failed"))
    return f"{suite.name}: {sum(fates.values())} rows of {shown(suite.table.path, root)}: {counts}"
