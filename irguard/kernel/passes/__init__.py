"""What cannot be decoded one instruction at a time. Each rewrite takes a whole kernel's operations, once."""

from collections.abc import Sequence

from irguard.kernel.graph import Block
from irguard.kernel.passes import half_overflow, implicit_arguments, private_memory, shared_operands


def rewrite(blocks: Sequence[Block], shortcuts: bool) -> None:
    """The entry block comes first, and each block follows those that dominate it."""
    implicit_arguments.resolve(blocks)
    private_memory.promote(blocks)
    half_overflow.clamp(blocks)
    if shortcuts:
        shared_operands.share(blocks)
