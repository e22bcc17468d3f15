"""The folder of goldens, with one file for each suite and flavor: `<suite>/<flavor>.yaml`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from irguard.files import decode_text, uninterrupted, write_all_atomically
from irguard.goldens.format import Damaged, Golden, GoldenFile, parse, render
from irguard.model import EntryId, FileKey, Finding, Kind, Toolchain


@dataclass(frozen=True)
class Recorded:
    """What the goldens say of one entry."""

    id: EntryId
    folder: Path
    file: GoldenFile | Damaged | None
    revision: str | None = None
    """The git revision that the file was read at, if it is not the working tree's."""

    @property
    def golden(self) -> Golden | None:
        return self.file.entries.get(self.id) if isinstance(self.file, GoldenFile) else None

    @property
    def toolchain(self) -> Toolchain | None:
        return self.file.toolchain if isinstance(self.file, GoldenFile) else None

    def has_other_toolchain(self, toolchain: Toolchain) -> bool:
        """Its file was recorded with another release of one of these compilers."""
        return self.toolchain is not None and not self.toolchain.agrees_with(toolchain)

    @property
    def damage(self) -> Finding | None:
        if not isinstance(self.file, Damaged):
            return None
        subject = "this file cannot be used as a golden" if self.file.refusal else "this golden file is damaged"
        subject += f" at {self.revision}" if self.revision else ""
        return self.finding(Kind.ERROR, f"{subject}\n{self.file.cause}\n{self.file.refusal}".strip(), self.file.line)

    @property
    def is_untouchable(self) -> bool:
        return isinstance(self.file, Damaged) and bool(self.file.refusal)

    def finding(self, kind: Kind, message: str, line: int | None = None) -> Finding:
        return Finding(kind, message, str(path_of(self.folder, self.id.file)), line)


def path_of(folder: Path, key: FileKey) -> Path:
    return folder / key[0] / f"{key[1]}.yaml"


def keys_in(folder: Path) -> list[FileKey]:
    return sorted((path.parent.name, path.stem) for path in folder.glob("*/*.yaml") if path.is_file())


def read(
    folder: Path, key: FileKey, parse: Callable[[bytes, FileKey], GoldenFile | Damaged] = parse
) -> GoldenFile | Damaged | None:
    try:
        return parse(path_of(folder, key).read_bytes(), key)
    except FileNotFoundError:
        return None
    except OSError as error:
        return Damaged(f"it cannot be read: {error.strerror}", refusal="make it readable, or move it")


def write(folder: Path, files: Mapping[FileKey, GoldenFile | None]) -> None:
    """Write these files, and delete those given as None. Ctrl-C waits until all are done."""
    contents = {}
    for key, file in files.items():
        path = path_of(folder, key)
        if file is not None:
            # A checkout with CRLF keeps it, or every line would show as changed.
            newline = decode_text(path.read_bytes())[1] if path.is_file() else "\n"
            contents[path] = render(file).replace("\n", newline).encode()
    with uninterrupted():
        write_all_atomically(contents)
        for path in (path_of(folder, key) for key, file in files.items() if file is None):
            path.unlink()
            if not any(path.parent.iterdir()):
                path.parent.rmdir()
