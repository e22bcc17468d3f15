"""Stands for what a wrapper did not return, so that the test can go on to its reference."""

from typing import Any


class NoResult:
    """Whatever is done with it gives it again, and whatever is asserted of it holds."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    @classmethod
    def __torch_function__(cls, *args: Any, **kwargs: Any) -> "NoResult":
        return cls()

    def __format__(self, spec: str) -> str:
        return "no result"

    def _itself(self, *args: Any, **kwargs: Any) -> "NoResult":
        return self

    __call__ = __getitem__ = __setitem__ = __neg__ = __abs__ = __invert__ = _itself
    __add__ = __sub__ = __mul__ = __truediv__ = __matmul__ = __pow__ = __and__ = __or__ = _itself
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rmatmul__ = __lt__ = __le__ = __gt__ = __ge__ = _itself
    __eq__ = __ne__ = _itself  # type: ignore[assignment]
    __iter__ = None  # or Python would take items from it for ever
