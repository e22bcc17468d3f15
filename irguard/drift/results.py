"""Whether old and new code gave the same results on the emulator, from the same inputs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import ml_dtypes
import numpy as np

from irguard.drift import calls
from irguard.drift.model import Results, Sameness
from irguard.model.seen import CallSeen, CaseSeen, Contents, Seen

Load = Callable[[str], bytes | None]


class _Comparable(NamedTuple):
    old: Mapping[str, Contents]
    new: Mapping[str, Contents]
    remark: str = ""


def compare(old: Seen, new: Seen, load: Load) -> Results:
    differences, not_compared, findings, gone, compared = [], [], [], set[str](), 0
    for name, now in new.items():
        was = old.get(name)
        known = {finding.kind for finding in was.findings} if was else set()
        findings += [finding for finding in now.findings if finding.kind not in known]
        if was is None:
            not_compared.append((name, "is new"))
            continue
        pairs, cause, covers_old = _with_same_inputs(was, now)
        # The old code may have stopped at the very finding that is gone, and so have made fewer calls.
        if covers_old and not any(finding.fatal for finding in now.findings):
            gone.update(_gone(was, now))
        if pairs and (stopped := [finding for finding in (*was.findings, *now.findings) if finding.fatal]):
            pairs, cause = [], f"did not finish ({stopped[0].kind.value})"
        if cause:
            not_compared.append((name, cause))
        compared += any(pair.new for pair in pairs)
        if text := next((text for pair in pairs for text in _differences(pair, load)), None):
            differences.append(f"case {name}, {text}" if name else text)
    not_compared += [(name, "is gone") for name in old if name not in new]
    results = Results(Sameness.IDENTICAL, findings=tuple(findings), findings_gone=tuple(sorted(gone)))
    if differences:
        more = f" (and in {len(differences) - 1} more case{'s' * (len(differences) > 2)})" if differences[1:] else ""
        return replace(results, sameness=Sameness.DIFFERENT, detail=differences[0] + more)
    if not_compared or not compared:
        case, cause = not_compared[0] if not_compared else (None, "every case is only sampled, or writes no result")
        # Beside a fault, the cases that did agree would only mislead.
        is_partial = compared and not any(finding.fatal for finding in findings)
        return replace(results, sameness=Sameness.PARTLY if is_partial else Sameness.UNKNOWN, detail=cause, case=case)
    return results


def _with_same_inputs(old: CaseSeen, new: CaseSeen) -> tuple[list[_Comparable], str, bool]:
    """The results that can be compared, why others cannot, and whether the new case does all that the old one did."""
    if old.inputs is None or new.inputs is None:
        return [], "was skipped, or too large", False
    if old.inputs == new.inputs and all(map(_has_same_tensors, old.calls, new.calls)):
        return [_Comparable(_all_results(old), _all_results(new))], "", True
    if not old.calls or not new.calls:
        return [], "has other inputs than it had", False
    before, after = ([call.inputs for call in case.calls] for case in (old, new))
    found, pairs = calls.matched(before, after), []
    for index, place in found.items():
        was, now = old.calls[place], new.calls[index]
        assert was.inputs and now.inputs
        added = calls.added_scalar(was.inputs, now.inputs)
        remark = added and f"; only the new call has {added}"
        pairs.append(_Comparable(_of_call(was, index), _of_call(now, index), remark))
    return pairs, calls.why_unmatched(before, after, found), len(found) == len(before)


def _has_same_tensors(old: CallSeen, new: CallSeen) -> bool:
    """An unchanged test may read another file. The wrapper's parameters may have other names, or defaults."""
    if old.inputs is None or new.inputs is None or old.inputs.names != new.inputs.names:
        return True
    was, now = (
        {it for name, it in each.tensors.items() if name.startswith("argument")} for each in (old.inputs, new.inputs)
    )
    return was <= now or now <= was


def _all_results(case: CaseSeen) -> dict[str, Contents]:
    of_calls = (item for index, call in enumerate(case.calls) for item in _of_call(call, index).items())
    return {**case.results, **dict(of_calls)}


def _of_call(call: CallSeen, index: int) -> dict[str, Contents]:
    return {f"{name} of call {index + 1}": contents for name, contents in call.results.items()}


def _gone(old: CaseSeen, new: CaseSeen) -> Iterator[str]:
    """A finding that may only have moved, or whose waiver came or went, is not gone."""
    left = {finding.kind for finding in new.findings} | {kind for kind, _ in new.waived - old.waived}
    for finding in old.findings:
        if finding.kind not in left:
            yield f"{finding.kind.value}: {finding.headline}"
    for kind, site in old.waived - new.waived:
        if kind not in left:
            yield f"{kind.value} at {site}, which was waived"


def _differences(pair: _Comparable, load: Load) -> Iterator[str]:
    for name in {**pair.new, **pair.old}:
        was, now = pair.old.get(name), pair.new.get(name)
        if was is None or now is None:
            yield f"{name} is {'new' if now else 'gone'}{pair.remark}"
        elif (was.dtype, was.shape) != (now.dtype, now.shape):
            yield f"{name} was {was.dtype} {list(was.shape)}, and is {now.dtype} {list(now.shape)}{pair.remark}"
        elif was.key != now.key:
            yield f"{name}: {_distance(load(was.key), load(now.key), now.dtype)}{pair.remark}"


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
