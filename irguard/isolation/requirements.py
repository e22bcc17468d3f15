"""The packages that irguard needs. A checkout that was never installed has no metadata that would say."""

import importlib.metadata
import re
from collections.abc import Iterator, Mapping

OF_WORKERS = {"torch": "2.6", "numpy": "2.0", "ml_dtypes": "0.5", "pyyaml": "6"}
"""The oldest release of each that will do. Every flavor's Python needs these."""
OF_THE_COMMAND = {
    "pyyaml": "6",
    "platformdirs": "3",
    "filelock": "3.12",
    "tomlkit": "0.13",
    "rich": "13",
    "jinja2": "3.1",
    "pygments": "2.15",
}


def unmet(needed: Mapping[str, str]) -> Iterator[str]:
    for package, oldest in needed.items():
        try:
            release = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            yield f"{package} is not installed: pip install '{package}>={oldest}'"
        else:
            if _numbers(release) < _numbers(oldest):
                yield f"{package} {release} is too old: pip install '{package}>={oldest}'"


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]
