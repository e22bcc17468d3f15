"""Finds each flavor's compilers, and installs those that are missing."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from irguard import frontends
from irguard.model import Progress

CLANG_VARIABLE = "IRGUARD_CLANG"


@dataclass(frozen=True)
class Flavor:
    """Pinned releases, or another Python environment. With neither, it is the compilers of this environment."""

    name: str
    releases: tuple[tuple[str, str], ...] = ()
    """Package and version."""
    python: str | None = None
    variables: tuple[tuple[str, str], ...] = ()
    """Set in its workers' environment. The flavor's clang is one of them."""

    @property
    def packages(self) -> tuple[str, ...]:
        return tuple(package for package, _ in self.releases)

    def hidden(self, flavors: Iterable["Flavor"]) -> tuple[str, ...]:
        """The compilers that its workers cannot import, even where they are installed.

        FlyDSL projects import Triton for other purposes, so Triton is hidden only if another flavor pins it.
        """
        pinned = {package for flavor in flavors for package in flavor.packages}
        wanted = [name for name, kind in frontends.PACKAGES.items() if kind.always_hooked or name in pinned]
        return tuple(name for name in wanted if self.releases and name not in self.packages)


@dataclass(frozen=True)
class Installation:
    python: str
    paths: tuple[str, ...] = ()
    """These go first on the import path."""


class FlavorUnavailable(Exception):
    pass


def provide(flavor: Flavor, cache: Path, progress: Progress) -> Installation:
    if (clang := dict(flavor.variables).get(CLANG_VARIABLE)) and shutil.which(clang) is None:
        raise FlavorUnavailable(f"flavor {flavor.name}: {clang} is not installed")
    if flavor.python is not None:
        if shutil.which(flavor.python) is None:
            raise FlavorUnavailable(f"flavor {flavor.name}: {flavor.python} is not a program")
        return Installation(flavor.python)
    absent = [release for release in flavor.releases if not _is_in_this_environment(*release)]
    return Installation(sys.executable, tuple(str(_installed(flavor, *each, cache, progress)) for each in absent))


def is_at_hand(flavor: Flavor, cache: Path) -> bool:
    """Whether `provide` has nothing to install."""
    return all(_is_in_this_environment(*it) or _cached_init_file(*it, cache).is_file() for it in flavor.releases)


def _cached_init_file(package: str, version: str, cache: Path) -> Path:
    name = f"{package}-{version}-{sys.implementation.cache_tag}-{os.uname().machine}"
    return cache / "flavors" / name / package / "__init__.py"


def _is_in_this_environment(package: str, version: str) -> bool:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        return False
    record = Path(spec.origin).parents[1] / f"{package}-{version}.dist-info"
    # A local build may carry a release's number, and pip marks one with this file.
    return record.is_dir() and not (record / "direct_url.json").exists()


def _installed(flavor: Flavor, package: str, version: str, cache: Path, progress: Progress) -> Path:
    init_file = _cached_init_file(package, version, cache)
    folder = init_file.parents[1]
    staging, requirement = Path(f"{folder}.partial"), f"{package}=={version}"
    if init_file.is_file():
        return folder
    import subprocess  # these two are slow to import

    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with progress.task(f"installing {requirement} for flavor {flavor.name}"), FileLock(f"{folder}.lock"):
            if init_file.is_file():
                return folder  # another run got here first
            for leftover in (staging, folder):
                shutil.rmtree(leftover, ignore_errors=True)
            command = [*_installer(), "--no-deps", "--target", str(staging), requirement]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
            if done.returncode != 0:
                cause = "\n".join(done.stderr.strip().splitlines()[-3:])
                raise FlavorUnavailable(f"flavor {flavor.name}: cannot install {requirement}\n{cause}")
            return staging.rename(folder)
    except OSError as error:
        raise FlavorUnavailable(f"flavor {flavor.name}: cannot install into {folder}: {error}") from error


def _installer() -> list[str]:
    if importlib.util.find_spec("pip") is None and (uv := shutil.which("uv")):
        return [uv, "pip", "install", "--python", sys.executable, "--compile-bytecode"]
    return [sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--no-input"]
