"""Limits on a suite's resources. They live in the suite's source, so blessing cannot move them."""

from collections.abc import Mapping
from typing import Any

from irguard.model import FIGURES, Finding, Kind, Resources

_MAXIMA = ("spills", "vgprs", "agprs", "sgprs", "scratch", "lds")
_MINIMA = ("occupancy",)


def validate(budget: Mapping[str, Any]) -> None:
    if not isinstance(budget, Mapping):
        raise ValueError(f'a budget is a mapping such as {{"spills": 0}}, not {budget!r}')
    for name, limit in budget.items():
        if name not in (*_MAXIMA, *_MINIMA):
            raise ValueError(
                f"unknown budget {name!r}; a budget sets the most {', '.join(_MAXIMA)} "
                f"or the least {', '.join(_MINIMA)}"
            )
        if type(limit) is not int or limit < 0:
            raise ValueError(f"budget {name!r} is {limit!r}; a limit is a whole number, 0 or more")


def violations(
    budget: Mapping[str, int], kernels: Mapping[str, Resources], specializations: Mapping[str, str] | None = None
) -> list[Finding]:
    findings = []
    for kernel, resources in sorted(kernels.items()):
        for name, limit in budget.items():
            used = getattr(resources, name)
            bound, broken = ("at least", used < limit) if name in _MINIMA else ("at most", used > limit)
            if broken:
                message = f"kernel `{kernel}`: {FIGURES[name]} {used}; the suite's budget is {bound} {limit}"
                if specializations and kernel in specializations:
                    message += f"\nspecialised for {specializations[kernel]}"
                findings.append(Finding(Kind.RESOURCE_LIMIT, message))
    return findings
