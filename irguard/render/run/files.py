"""The files that a run is asked to write about itself."""

import argparse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from irguard.model import CannotStart
from irguard.render.output import FORMATS, empty_earlier, require_writable, write_output
from irguard.render.run.report import RunReport


@dataclass(frozen=True)
class ReportFiles:
    paths: Mapping[str, Path]
    """By format."""
    prefix: str = "--"
    """Of the options."""

    @classmethod
    def asked_by(cls, args: argparse.Namespace, folder: Path, prefix: str = "--") -> "ReportFiles":
        """Relative paths start at `folder`, even if the code that runs changes the current one."""
        given = {name: getattr(args, f"{prefix[2:]}{name}".replace("-", "_"), None) for name in FORMATS}
        return cls({name: folder / path for name, path in given.items() if path}, prefix)

    @property
    def need_coverage(self) -> bool:
        return bool(self.paths.keys() - {"sarif"})

    def prepare(self, *others: Path | None) -> None:
        """Call it before the work. `others` are the files that the run reads or writes beside these."""
        taken = {path.resolve() for path in others if path}
        for name, path in self.paths.items():
            if name != "coverage" or path.parent.is_dir():  # LCOV's folder is made
                require_writable(path, self.prefix + name)
            if path.resolve() in taken and not path.is_char_device():
                raise CannotStart(f"{self.prefix}{name} {path} would overwrite another file of this run")
            taken.add(path.resolve())
        for name, path in self.paths.items():
            empty_earlier(path, self.prefix + name)

    def write(self, report: RunReport) -> None:
        if errors := [str(error) for error in self.try_to_write(report)]:
            raise CannotStart("\n".join(errors))

    def try_to_write(self, report: RunReport) -> Iterator[CannotStart]:
        """One that cannot be written does not keep the others from it."""
        for name, path in self.paths.items():
            try:
                self._write(name, path, report)
            except CannotStart as error:
                yield error

    def _write(self, name: str, path: Path, report: RunReport) -> None:
        # Not at the top, since importing is most of an unchanged `check`.
        from irguard.render import coverage, sarif
        from irguard.render.run import document, page

        if name != "coverage":
            render = {"html": page.render, "sarif": sarif.of_run, "json-file": document.render}[name]
            write_output(path, self.prefix + name, render(report))
        elif report.coverage is not None:
            coverage.write(report.coverage, report.root, path)
