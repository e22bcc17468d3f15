"""One tensor-parallel step in a single launch for each rank: a sharded matrix-vector product and its all-reduce."""

from .host import Mailbox, rank_step
from .kernel import build
from .spec import Spec

__all__ = ["Mailbox", "Spec", "build", "rank_step"]
