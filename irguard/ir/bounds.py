"""What a kernel was compiled to assume of its launches, from the attributes in LLVM's AMDGPUUsage.rst."""

import re
from dataclasses import dataclass
from functools import lru_cache

from irguard.ir.syntax import headers
from irguard.model import Dim3

_ANY_CLUSTER = (1024, 1024, 1024)


@dataclass(frozen=True)
class LaunchBounds:
    threads: tuple[int, ...] | None
    """The fewest and the most in a block."""
    block: Dim3 | None
    most_workgroups: Dim3 | None
    cluster: Dim3 | None


@lru_cache(maxsize=64)
def launch_bounds(llvm_ir: str, kernel: str) -> LaunchBounds:
    header = match[0] if (match := headers(llvm_ir).get(kernel)) else ""

    def definition(reference: str, line: str) -> str:
        name = re.search(reference, header)
        found = name and re.search(f"^{line.format(name[1])} = (.*)", llvm_ir, re.MULTILINE)
        return found[1] if found else ""

    attributes = dict(re.findall(r'"([\w-]+)"="([\d,]+)"', header + definition(r" (#\d+)", "attributes {}")))
    numbers = {name: tuple(map(int, value.split(","))) for name, value in attributes.items()}
    block = tuple(map(int, re.findall(r"i32 (\d+)", definition(r"!reqd_work_group_size (!\d+)", "{}"))))
    cluster = _dim3(numbers.get("amdgpu-cluster-dims", ()))
    return LaunchBounds(
        numbers.get("amdgpu-flat-work-group-size"),
        _dim3(block),
        _dim3(numbers.get("amdgpu-max-num-workgroups", ())),
        {(0, 0, 0): (1, 1, 1), _ANY_CLUSTER: None}.get(cluster, cluster) if cluster else None,
    )


def _dim3(numbers: tuple[int, ...]) -> Dim3 | None:
    return (numbers[0], numbers[1], numbers[2]) if len(numbers) == 3 else None
