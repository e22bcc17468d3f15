"""Tells a project's test code from the code that it ships."""

import os
import re
from pathlib import Path

from irguard.isolation import blame

_TEST_PATH = re.compile(r"(^|/)(\w+_)?tests?/|(^|/)(conftest|test_[^/]*|[^/]*_test)\.py$")


def is_test_code(file: str, root: Path, test_file: str | None) -> bool | None:
    """None for a library. `test_file` is absolute, and counts whatever its name."""
    if blame.is_library(file, blame.libraries):
        return None
    path = os.path.abspath(file)
    is_ours = Path(path).is_relative_to(root) and "/site-packages/" not in path
    return path == test_file or (is_ours and _TEST_PATH.search(os.path.relpath(path, root)) is not None)
