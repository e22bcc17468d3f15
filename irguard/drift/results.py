"""Whether old and new code gave the same results on the emulator, from the same inputs."""

from collections.abc import Callable, Iterator, Mapping

import ml_dtypes
import numpy as np

from irguard.drift.model import Results, Sameness
from irguard.model.seen import Contents, Seen

Load = Callable[[str], bytes | None]


def compare(old: Seen, new: Seen, load: Load) -> Results:
    differences, not_compared, findings, compared = [], [], [], 0
    for name, now in new.items():
        was = old.get(name)
        known = {finding.kind for finding in was.findings} if was else set()
        findings += [finding for finding in now.findings if finding.kind not in known]
        if was is None:
            not_compared.append((name, "is new"))
        elif was.inputs != now.inputs:
            not_compared.append((name, "has other inputs than it had"))
        elif stopped := [finding for finding in (*was.findings, *now.findings) if finding.fatal]:
            not_compared.append((name, f"did not finish ({stopped[0].kind.value})"))
        else:
            compared += bool(now.results)
            differences += [f"case {name}, {text}" for text in _differences(was.results, now.results, load)][:1]
    if differences:
        more = f" (and in {len(differences) - 1} more case{'s' * (len(differences) > 2)})" if differences[1:] else ""
        return Results(Sameness.DIFFERENT, differences[0] + more, tuple(findings))
    if not_compared or not compared:
        case, cause = not_compared[0] if not_compared else (None, "every case is only sampled, or writes no result")
        return Results(Sameness.UNKNOWN, cause, tuple(findings), case)
    return Results(Sameness.IDENTICAL, "", tuple(findings))


def _differences(old: Mapping[str, Contents], new: Mapping[str, Contents], load: Load) -> Iterator[str]:
    for name in {**new, **old}:
        was, now = old.get(name), new.get(name)
        if was is None or now is None:
            yield f"{name} is {'new' if now else 'gone'}"
        elif (was.dtype, was.shape) != (now.dtype, now.shape):
            yield f"{name} was {was.dtype} {list(was.shape)}, and is {now.dtype} {list(now.shape)}"
        elif was.key != now.key:
            yield f"{name}: {_distance(load(was.key), load(now.key), now.dtype)}"


def _distance(old: bytes | None, new: bytes | None, dtype_name: str) -> str:
    if old is None or new is None:
        return "some elements differ"
    dtype = np.dtype(getattr(ml_dtypes, dtype_name, None) or getattr(np, dtype_name, np.uint8))
    differs = (np.frombuffer(old, np.uint8) != np.frombuffer(new, np.uint8)).reshape(-1, dtype.itemsize).any(axis=1)
    with np.errstate(all="ignore"):
        was, now = (np.frombuffer(data, dtype) for data in (old, new))
        # A float64 would round away a small gap between large integers, and the imaginary part of a complex number.
        wide = np.complex128 if dtype.kind == "c" else np.float64
        before, after = was.astype(wide), now.astype(wide)
        exact = object if dtype.kind in "iu" and dtype.itemsize == 8 else wide
        gaps = np.abs(now[differs].astype(exact) - was[differs].astype(exact)).astype(np.float64)
        finite = np.abs(before[np.isfinite(before)])
        text = f"{len(gaps):,} of {len(before):,} elements differ"
        if largest := gaps[np.isfinite(gaps)].max(initial=0):
            text += f", by up to {largest:.3g} among values of about {np.sqrt(np.mean(finite**2)):.3g}"
    if zeros := int(((before == 0) & (after == 0))[differs].sum()):
        text += ", only in the sign of a zero" if zeros == len(gaps) else f"; {zeros:,} only in the sign of a zero"
    not_finite = int((~np.isfinite(gaps)).sum())
    return f"{text}; {not_finite:,} are NaN, infinite or unwritten on one side" if not_finite else text
