"""Scopes, orderings and `volatile`, which each vendor's back end compiles in its own way."""

from irguard.kernel.builder import Builder, instruction
from irguard.kernel.operations import Sync, Value
from irguard.kernel.vendors import vendor_of


@instruction("fence")
def fence(b: Builder) -> None:
    vendor_of(b.target).fence(b)


def before_access(b: Builder) -> Sync:
    return vendor_of(b.target).before_access(b)


def after_access(b: Builder, pointer: Value) -> None:
    vendor_of(b.target).after_access(b, pointer)
