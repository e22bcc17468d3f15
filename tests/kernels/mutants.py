"""Copies of the shipped kernels with a bug put in by textual edits, each with a one-case suite named after it."""

import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

KERNELS = Path(__file__).parents[2] / "kernels"


class Edit(NamedTuple):
    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Mutant:
    name: str
    family: str
    edits: tuple[Edit, ...]
    case: str
    """An expression for the suite's cases, in terms of the helpers in the family's own suite module."""
    finding: str | None
    """The kind that irguard must report; None for a copy that must pass."""
    options: str = "archs=['gfx942']"
    in_bounds: bool = True
    """Safe to run on a real GPU."""

    @property
    def is_triton(self):
        return self.family == "add_rmsnorm"

    def control(self):
        """The same case on the kernel as it ships."""
        return replace(self, name=f"{self.name}_control", edits=(), finding=None)


def _apply(folder, edit):
    path = folder / edit.file
    source = path.read_text()
    assert source.count(edit.old) == 1, f"{edit.file} has {source.count(edit.old)} of {edit.old!r}; an edit needs one"
    path.write_text(source.replace(edit.old, edit.new))


def install(root, mutants):
    """Writes each mutant as a package under `root`, and returns their names for `[tool.irguard] suites`."""
    for mutant in mutants:
        package = Path(root, mutant.name)
        for part in ("common", mutant.family):
            shutil.copytree(KERNELS / part, package / part, ignore=shutil.ignore_patterns("__pycache__"))
        (package / "__init__.py").touch()
        family = package / mutant.family
        # Copies that kept one symbol would be reported as name collisions.
        rename = Edit("kernel.py", "name=spec.name", f"name='{mutant.name}_' + spec.name")
        for edit in (*mutant.edits, *[rename] * (not mutant.is_triton)):
            _apply(family, edit)
        helpers = re.split(r"^@irguard\.suite", (family / "suite.py").read_text(), flags=re.MULTILINE)[0]
        suite = f"@irguard.suite({mutant.options})\ndef {mutant.name}():\n    return {mutant.case}\n"
        (family / "suite.py").write_text(helpers + suite)
    return [mutant.name for mutant in mutants]


def _gdn(name, old, new, finding, **options):
    case = "Decoder(Tile(4, 16, 8)).mixed_lanes()"
    return Mutant(name, "gdn_decode", (Edit("kernel.py", old, new),), case, finding, **options)


_OUT = "_dot(spec, state, q) + u * k_dot_q"
_STORE_STATE = "aligned(head.new_state + (row * spec.head_k_dim + column), ACCESS_BYTES).store(updated)"

GDN_MUTANTS = (
    _gdn("gdn_sq_dropped", _OUT, "u * k_dot_q", "wrong-output"),
    _gdn("gdn_sk_before_decay", "_dot(spec, state, k)", "_dot(spec, _widen(stored), k)", "wrong-state"),
    _gdn("gdn_output_high", _OUT, f"({_OUT}) * 1.05", "wrong-output"),
    _gdn("gdn_no_decay", "piece * head.decay for", "piece for", "wrong-state"),
    _gdn("gdn_state_not_written", _STORE_STATE, "pass", "wrong-state"),
    _gdn("gdn_idle_or", "(read_page >= 0) & (", "(read_page >= 0) | (", "out-of-bounds", in_bounds=False),
)
