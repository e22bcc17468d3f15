"""Gets each flavor's FlyDSL onto this machine."""

import importlib.util
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from irguard.progress import Progress


@dataclass(frozen=True)
class Flavor:
    """A release, another Python environment, or with neither the FlyDSL in this one."""

    name: str
    version: str | None = None
    python: str | None = None


@dataclass(frozen=True)
class Installation:
    python: str
    path: str | None = None
    """Goes first on the import path."""


class FlavorUnavailable(Exception):
    pass


def provide(flavor: Flavor, cache: Path, progress: Progress) -> Installation:
    if flavor.python is not None:
        if shutil.which(flavor.python) is None:
            raise FlavorUnavailable(f"flavor {flavor.name}: {flavor.python} is not a program")
        return Installation(flavor.python)
    if flavor.version is None or _is_in_this_environment(flavor.version):
        return Installation(sys.executable)
    folder = cache / "flavors" / f"flydsl-{flavor.version}-{sys.implementation.cache_tag}-{platform.machine()}"
    if not (folder / "flydsl" / "__init__.py").is_file():
        try:
            _install(flavor, folder, progress)
        except OSError as error:
            raise FlavorUnavailable(f"flavor {flavor.name}: cannot install into {folder}: {error}") from error
    return Installation(sys.executable, str(folder))


def _is_in_this_environment(version: str) -> bool:
    spec = importlib.util.find_spec("flydsl")
    if spec is None or spec.origin is None:
        return False
    record = Path(spec.origin).parents[1] / f"flydsl-{version}.dist-info"
    # A local build may carry a release's number, and pip marks one with this file.
    return record.is_dir() and not (record / "direct_url.json").exists()


def _install(flavor: Flavor, folder: Path, progress: Progress) -> None:
    from filelock import FileLock

    requirement = f"flydsl=={flavor.version}"
    staging = Path(f"{folder}.partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with progress.task(f"installing {requirement} for flavor {flavor.name}"), FileLock(f"{folder}.lock"):
        if (folder / "flydsl" / "__init__.py").is_file():
            return  # another run got here first
        for leftover in (staging, folder):
            shutil.rmtree(leftover, ignore_errors=True)
        command = [*_installer(), "--no-deps", "--target", str(staging), requirement]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            cause = "\n".join(done.stderr.strip().splitlines()[-3:])
            raise FlavorUnavailable(f"flavor {flavor.name}: cannot install {requirement}\n{cause}")
        staging.rename(folder)


def _installer() -> list[str]:
    if importlib.util.find_spec("pip") is None and (uv := shutil.which("uv")):
        return [uv, "pip", "install", "--python", sys.executable, "--compile-bytecode"]
    return [sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--no-input"]
