"""Reads the exception that ended some code: did the code fail, or could it not be checked here?"""

import ast
import linecache
import traceback
from collections.abc import Iterator

from irguard.card import hip
from irguard.devices.options import TooLarge
from irguard.findings import chain_of

FOLLOWS = "irguard_follows"
"""An exception's attribute: an earlier one that could not be raised, as it came from under C code or from hipcc."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The exception, and those that it only passes on. One raised while another was handled is a new failure."""
    for link in chain_of(error):
        if link is not error:
            continue
        yield link
        if FOLLOWS in vars(link):
            yield vars(link)[FOLLOWS]
        if is_assertion(link):
            return
        error = link.__cause__ or (link.__context__ if isinstance(link, ImportError) else None)


def is_stop(error: BaseException) -> bool:
    return isinstance(error, TooLarge) or hip.missing(error) is not None


def hidden_failure(error: BaseException) -> BaseException | None:
    """The failure whose place a stop took, as in a `finally` that does work which is too large."""
    for later in chain_of(error):
        earlier = later.__context__
        if earlier is None or any(map(is_stop, causes(earlier))):
            continue
        if is_assertion(earlier) or not _was_caught(earlier, later):
            return earlier
    return None


def is_assertion(error: BaseException) -> bool:
    """`Failed` is what `pytest.fail` raises."""
    return isinstance(error, AssertionError) or type(error).__name__ == "Failed"


def _was_caught(earlier: BaseException, later: BaseException) -> bool:
    """Whether the later one came out of an `except` clause, and not out of a `finally` or the end of a `with`."""
    if earlier.__traceback__ is None:
        return True
    frame = earlier.__traceback__.tb_frame
    lines = [line for each, line in traceback.walk_tb(later.__traceback__) if each is frame]
    source = "".join(linecache.getlines(frame.f_code.co_filename))
    if not lines or not source or not frame.f_code.co_filename.endswith(".py"):
        return True
    handlers = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ExceptHandler))
    return any(handler.lineno <= lines[-1] <= (handler.end_lineno or 0) for handler in handlers)
