"""Tells a wrapper that refuses an input from one that crashes on it, by how the exception was raised."""

import dis
import re
from collections.abc import Iterator
from types import TracebackType

from irguard import frontends
from irguard.files import PACKAGE
from irguard.findings import LaunchError, chain_of
from irguard.isolation import blame

_RAISE = dis.opmap["RAISE_VARARGS"]
"""What both `raise` and a failed `assert` run."""
_TORCH_ASSERTIONS = ("_check", "_assert")
_FAILED_STATIC_ASSERT = "CompileTimeAssertionFailure"


def is_refusal(error: BaseException) -> bool:
    """Whether the project's code raised it on purpose: by `raise`, `assert`, `torch._check` or `tl.static_assert`.

    Its type does not matter. A `raise` that only passes on a compiler's crash is no refusal.
    """
    steps, cause = list(_steps(error)), error.__cause__ or error.__context__
    if type(error).__name__ == _FAILED_STATIC_ASSERT:
        return True
    if not steps or _is_compilers(steps[-1]):
        # A compiler wraps what the kernel's own Python raises. Triton also cuts its frames out of the traceback.
        return cause is not None and _has_met_a_compiler(cause) and is_refusal(cause)
    if not _is_raise(steps[-1]):
        return False
    while steps[1:] and _is_torch_assertion(steps[-1]):
        steps.pop()
    is_projects = blame.is_users(steps[-1].tb_frame.f_code.co_filename) and not _is_compilers(steps[-1])
    return is_projects and not (cause is not None and is_compiler_crash(cause))


def is_meant(error: BaseException) -> bool:
    """For an input that nobody has declared: also a limit of the compiler's or the card's is a refusal."""
    return is_refusal(error) or isinstance(error, NotImplementedError) or _is_beyond_a_limit(error)


def _is_beyond_a_limit(error: BaseException) -> bool:
    """Whether a compiler or the card says that it cannot take a tile, a grid or a tensor of this shape."""
    limits = "|".join(kind.limits for kind in frontends.KINDS.values())
    return any(
        hasattr(link, "irguard_kind") or (_has_met_a_compiler(link) and re.search(limits, str(link)) is not None)
        for link in chain_of(error)
    )


def is_irguards_own(error: BaseException) -> bool:
    """Whether it is a fault of irguard's, and not one that its card or a front end raises as a real one would."""
    files = [step.tb_frame.f_code.co_filename for step in _steps(error) if not _module(step).startswith("numpy")]
    package = files[-1].removeprefix(PACKAGE).partition("/")[0] if files and files[-1].startswith(PACKAGE) else None
    return package not in (None, "card", "frontends", "subjects") and not isinstance(error, LaunchError)


def is_compiler_crash(error: BaseException) -> bool:
    """Whether it came out of a compiler, and is neither a refusal nor a limit of the card that a front end knows."""
    if is_refusal(error) or hasattr(error, "irguard_kind"):
        return False
    cause = error.__cause__ or error.__context__
    return _has_met_a_compiler(error) or (cause is not None and is_compiler_crash(cause))


def _has_met_a_compiler(error: BaseException) -> bool:
    return type(error).__module__.partition(".")[0] in frontends.PACKAGES or any(map(_is_compilers, _steps(error)))


def _steps(error: BaseException) -> Iterator[TracebackType]:
    step = error.__traceback__
    while step is not None:
        yield step
        step = step.tb_next


def _is_raise(step: TracebackType) -> bool:
    return step.tb_frame.f_code.co_code[step.tb_lasti] == _RAISE


def _module(step: TracebackType) -> str:
    return str(step.tb_frame.f_globals.get("__name__"))


def _is_compilers(step: TracebackType) -> bool:
    return _module(step).partition(".")[0] in frontends.PACKAGES


def _is_torch_assertion(step: TracebackType) -> bool:
    return _module(step) == "torch" and step.tb_frame.f_code.co_name.startswith(_TORCH_ASSERTIONS)
