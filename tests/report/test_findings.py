"""A finding fits on a screen, and each cause is listed once."""

from dataclasses import replace
from pathlib import Path

from irguard.devices.autotune_notes import lines_for
from irguard.devices.run_log import Ending, RunLog
from irguard.frontends.tuning import Autotuner, Tuning, Turn
from irguard.model import EntryId, Finding, Frame, Kind, Outcome, Result, Status
from irguard.render import causes, emulated_runs, results

ROOT = Path("/no/such/project")


def found(lines, other=(), kind=Kind.OUT_OF_BOUNDS, message="load from `x`", access="load", **fields):
    stack, other = (tuple(Frame("k.py", line) for line in each) for each in (lines, other))
    return Finding(kind, message, *stack[0], stack=stack, other_stack=other, access=access, **fields)


def test_a_race_with_deep_stacks_many_callers_and_many_tests_fits_on_a_screen():
    race = [found([1, n, *range(500, 530)], range(600, 630), Kind.RACE, "m\n" * 4 + "m") for n in range(10, 34)]
    tests = {f"test_{n}": (RunLog(findings=race), Ending.FINDING) for n in range(50)}
    text, _, _ = emulated_runs.of_tests(tests, (), ROOT)
    assert len(text.splitlines()) <= 32
    for words in ("k.py:529", "... 28 more calls", "k.py:14 and 19 more", "usual fix: order them", "and 47 more"):
        assert words in text


def test_a_line_is_not_repeated_as_its_own_other_party():
    assert "k.py:1\n" not in emulated_runs.describe([found([1], [1])], ROOT).partition("k.py:1\n")[2]
    assert "the use of its value:\n    k.py:2" in emulated_runs.describe([found([1], [2], Kind.OFFSET_OVERFLOW)], ROOT)


def test_what_differs_in_its_cause_is_never_listed_as_one():
    wrong = Finding(Kind.WRONG_OUTPUT, "`out1`: 3 of 1,000 elements differ", "k.py", 1)
    distinct = [found([1]), found([2]), found([1], access="store"), found([1], kind=Kind.MISALIGNED), wrong]
    distinct += [replace(wrong, message=wrong.message.replace("out1", "out2")), found([3], [4], Kind.RACE)]
    distinct += [Finding(Kind.UNSUPPORTED, f"mfma.{size}", "k.py", 1) for size in (16, 32)]
    same = [found([1, 9]), replace(wrong, message="`out1`: 70 of 90 elements differ"), found([4], [3], Kind.RACE)]
    assert [cause.first for cause in causes.among(distinct + same)] == distinct


def test_entries_and_cases_that_fail_at_one_line_list_it_once():
    def result(number):
        findings = tuple(found([1], message=f"load from `x` ({number} bytes)", case=case) for case in "abc")
        return Result(EntryId("s", f"c{number:02}", "gfx942", "f"), Status.FAILED, findings, next="irguard run")

    text = results.as_text(Outcome("run", tuple(map(result, range(24)))), ROOT)
    assert text.count("load from") == 1 and "also in cases b, c" in text and "s/c05/gfx942/f and 18 more" in text


def test_a_finding_names_only_the_autotune_configs_that_bear_on_it(tmp_path):
    (file := tmp_path / "k.py").write_text("def k0():\n    pass\n\ndef plain():\n    pass\n")

    def lines(line, position, frontend="triton", kernels=9):
        tuners = (Autotuner(frontend, f"k{number}", (), (), {}) for number in range(kernels))
        stack = (Frame(str(file), line),) if line else ()
        return [*lines_for(Finding(Kind.RACE, "m", stack=stack), {it.kernel: Turn(it, position) for it in tuners})]

    names = ", ".join(f"`k{number}`" for number in range(9))
    assert (lines(2, 0), lines(2, 1), lines(5, 0)) == (["with k0"], ["with k0"], [])
    assert lines(5, 1) == [f"with autotune config 2 of {names}, which ran before"]
    assert lines(None, 0) == [f"with autotune config 1 of {names}"]
    assert lines(5, 0, "flydsl", kernels=1) == ["with k0"]


def test_kernels_with_the_same_configs_are_all_known_to_have_others():
    tuning = Tuning()
    for kernel in "ab":
        tuning.note(Autotuner("triton", kernel, (), ({"B": "1"}, {"B": "2"}), {}))
    assert (tuning.take_tuned_kernels(), tuning.take_tuned_kernels()) == ({"a", "b"}, set())
