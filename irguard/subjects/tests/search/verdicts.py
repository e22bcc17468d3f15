"""Whether a trial that ran a whole test has found something. In doubt, it has not."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from irguard.explore.search import Search, defect_of, recurring
from irguard.explore.tried import Depth, Tried
from irguard.model import Finding, Kind
from irguard.subjects.tests.search.plans import Culprit, Failed, Observation, Plan

_USUAL_ERRORS = 4
"""How many times the error of the test's own run is still rounding."""
_SHARE_WITH_OTHER_DATA = 0.3
"""Of the largest value. The exponential of a large number magnifies its rounding, and no tolerance was set for that."""
_MOST_GROWTH = 1e6
"""If both sides grow by more, as the inverse of a nearly singular matrix does, the reference is no better."""
_LARGEST_HALF = 2.0**15
_WITHOUT_FINDINGS = {
    Culprit.REFUSAL: Depth.REFUSED,
    Culprit.TEST: Depth.INVALID,
    Culprit.SIZE: Depth.SKIPPED,
    Culprit.IRGUARD: Depth.SKIPPED,
}


class TrialVerdict:
    def __init__(self, plan: Plan, known: Observation, run: Callable[[Plan], Observation], search: Search) -> None:
        """`known` is a run that passed."""
        self._plan, self._known, self._run, self._search = plan, known, run, search
        self.seen = run(plan)

    def tried(self) -> Tried:
        seen = self.seen
        if seen.culprit in _WITHOUT_FINDINGS:
            return self._nothing(_WITHOUT_FINDINGS[seen.culprit], seen)
        if not seen.compared_only_finite:
            return replace(seen.tried, depth=Depth.INVALID, findings=(), cause="the reference is not finite")
        if seen.culprit is Culprit.WRAPPER:
            return self._after_exception()
        if seen.culprit is Culprit.JUDGEMENT:
            return self._after_assertion()
        return self._confirmed(seen.tried)

    def _confirmed(self, tried: Tried) -> Tried:
        if not self._search.new_among(tried.findings):
            return tried
        return replace(tried, findings=tuple(recurring(tried, self._run(self._plan).tried)))

    def _nothing(self, depth: Depth, seen: Observation) -> Tried:
        return replace(self.seen.tried, depth=depth, findings=(), cause=seen.error.headline if seen.error else "")

    def _after_exception(self) -> Tried:
        again = self._run(replace(self._plan, skips_failed_wrapper=True))
        if again.culprit not in (None, Culprit.JUDGEMENT):
            return self._nothing(_WITHOUT_FINDINGS.get(again.culprit, Depth.SKIPPED), again)
        findings, error = recurring(self.seen.tried, again.tried), self.seen.error
        if error is not None and again.has_skipped_wrapper and not any(finding.fatal for finding in findings):
            cause = "the wrapper did not mean to raise this, and the test's reference takes the same input"
            fix = "handle this input, or refuse it with an assert"
            findings.append(replace(error, message=f"{error.message}\n{cause}\n{fix}"))
        return replace(self.seen.tried, depth=Depth.WHOLE, findings=tuple(findings))

    def _after_assertion(self) -> Tried:
        seen, known = self.seen, self._known
        compared = [each for each in seen.failed if self._is_comparison(each)]
        is_only_not_finite = not compared and seen.has_non_finite and not known.has_non_finite and not self._plan.redraw
        if not compared and not is_only_not_finite:
            cause = f"it compares no two tensors where it fails: {seen.error and seen.error.headline}"
            return replace(seen.tried, depth=Depth.SKIPPED, findings=(), cause=cause)
        wrong = [each for each in compared if not self._is_rounding(each)]
        if any(each.mismatch.error == math.inf and not self._is_the_wrappers(each) for each in wrong):
            return replace(seen.tried, depth=Depth.INVALID, findings=(), cause="the reference is not finite")
        if seen.has_empty_input and (seen.has_computed_nan or not compared):
            return replace(seen.tried, depth=Depth.INVALID, findings=(), cause="an empty input has no answer here")
        is_explained = {*map(defect_of, self._search.unwaived(seen.tried.findings))} - {
            *map(defect_of, known.tried.findings)
        }
        if (compared and not wrong) or is_explained:  # a sanitizer's finding is the better cause
            return self._confirmed(replace(seen.tried, depth=Depth.COMPARED if wrong else Depth.ROUNDED))
        # A NaN may come from the very zeros or infinities that make a tie.
        are_finite = all(each.mismatch.error < math.inf for each in wrong)
        nudged = self._run(replace(self._plan, nudges=True, breaks_ties=bool(wrong) and are_finite))
        if nudged.culprit not in (None, Culprit.JUDGEMENT):
            return self._nothing(Depth.SKIPPED, nudged)
        if nudged.culprit is Culprit.JUDGEMENT and is_only_not_finite and nudged.has_non_finite:
            return replace(seen.tried, depth=Depth.COMPARED, findings=(self._finding("its result is not finite"),))
        for first, second in zip(seen.failed, nudged.failed, strict=False):
            is_same = first.lines == second.lines and any(first is each for each in wrong)
            if is_same and not first.mismatch.is_unstable(second.mismatch):
                finding = self._finding(first.mismatch.described(max(first.epsilon, seen.epsilon)))
                return replace(seen.tried, depth=Depth.COMPARED, findings=(*seen.tried.findings, finding))
        return replace(seen.tried, depth=Depth.ROUNDED)

    def _is_comparison(self, failed: Failed) -> bool:
        usual = self._known.usual.get(failed.lines)
        return failed.is_judgement if usual is None else usual.agrees

    def _is_rounding(self, failed: Failed) -> bool:
        if failed.is_exact:
            return not failed.mismatch.error
        mismatch, usual = failed.mismatch, self._known.usual.get(failed.lines)
        if usual and mismatch.error < math.inf and mismatch.scale > _MOST_GROWTH * usual.scale > 0:
            return True
        # A result that should be zero is what is left of terms as large as the usual ones.
        least_scale = min(usual.scale, 1) if usual else 0
        share = _USUAL_ERRORS * usual.error / usual.scale if usual and usual.scale else 0
        share = max(share, _SHARE_WITH_OTHER_DATA if self._plan.redraw else 0)
        is_usual = mismatch.error <= share * max(mismatch.scale, least_scale)
        return is_usual or mismatch.is_small(max(failed.epsilon, self.seen.epsilon), least_scale)

    def _is_the_wrappers(self, failed: Failed) -> bool:
        """Whether what is not finite is the wrapper's side, and the other side would fit its type."""
        got, want = failed.mismatch.got, failed.mismatch.want
        if got.shape != want.shape:
            return True
        differs = np.isinf(failed.mismatch.errors)
        finite = [side[differs] for side in (got, want) if np.isfinite(side[differs]).all()]
        overflows = self._plan.redraw is not None and failed.mismatch.scale > _LARGEST_HALF
        return self.seen.has_non_finite and bool(finite) and not overflows

    def _finding(self, symptom: str) -> Finding:
        calls, error = [*(self.seen.calls or self._known.calls).values()], self.seen.error
        assert error is not None
        test_line = self.seen.failed[0].lines[-1] if self.seen.failed else (error.file, error.line)
        names = " or ".join(dict.fromkeys(f"`{call.name}`" for call in reversed(calls))) or "the code"
        kind = (
            Kind.UNWRITTEN_OUTPUT
            if self.seen.has_left_poison and not self._known.has_left_poison
            else Kind.WRONG_OUTPUT
        )
        wrong = "leaves part of its result unwritten" if kind is Kind.UNWRITTEN_OUTPUT else "gives a wrong result"
        lines = [
            f"{names} accepts this input, and {wrong}",
            f"the test's assertion at {test_line[0]}:{test_line[1]} fails, by more than rounding: {symptom}",
            *(line for line in error.message.splitlines() if line.startswith("with autotune config")),
            "mask or handle this case in the kernel, or refuse it with an assert",
        ]
        return Finding(kind, "\n".join(lines), *(calls[-1].place if calls else test_line))
