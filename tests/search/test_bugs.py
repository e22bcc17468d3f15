"""Each kind of bug that the search finds from an ordinary test, and the right code on which it must be silent."""

import re

import pytest

pytestmark = pytest.mark.slow

BUGS = {
    "ragged": ("out-of-bounds", "first fails at n = 1\n"),
    "size_in_the_body": ("unwritten-output", "to keep it in the test, set length to 1\n"),
    "at_the_largest_size": ("out-of-bounds", "first fails at n = "),
    "empty": ("error", "first fails at shape[0] = 0\n"),
    "lengths": ("wrong-output", "with offsets=[0, 0, 7]\n"),
    "flags": ("wrong-output", "with doubles=True\n"),
    "length_in_a_tensor": ("wrong-output", "first fails at length = 1\n"),
    "first_of_two_errors": ("wrong-output", "first fails at n = 1\n"),
    "index": ("wrong-output", "the worst, [0], is "),
    "two_bugs": ("out-of-bounds", "first fails at n = 1\n"),
    "large_output": ("offset-overflow", "first wraps at rows = 2,097,153\n"),
    "scale": ("offset-overflow", "first wraps at rows = 2,097,153\n"),
    "after_a_long_loop": ("offset-overflow", "at rows = 2,097,153"),
    "far_rows": ("offset-overflow", "found with `x` stretched past 2 GiB\n"),
    "layout": ("wrong-layout", "add before the call: x = x.new_empty_strided((4, 24), (40, 1)).copy_(x)\n"),
    "in_place": ("wrong-layout", "in `state` after the call, "),
    "loss": ("wrong-gradient", "`Total` gives a wrong gradient for `x`\n"),
    "forward_only": ("wrong-gradient", "`Tripled` gives a wrong gradient for `x`\n"),
    "incoming_layout": ("wrong-layout", "found with the incoming gradient in padded rows\n"),
    "frozen": ("wrong-gradient", "found with no gradient wanted for `x`\n"),
    "autocast": ("error", "it raises RuntimeError: expected m1 and m2 to have the same dtype"),
    "conjugate": ("wrong-layout", "found with `z` stored as its conjugate\n"),
    "twice": ("wrong-state", "found with a second call\n"),
    "stream": ("race", "found with the call on a side stream\n"),
    "order": ("wrong-output", "found with workgroups starting in reverse\n"),
    "config": ("unwritten-output", "with autotune config 2 of 2 of `tuned_kernel` (TILE=32"),
    "falling_data": ("wrong-output", "found with `x[:128] += 50; x[128:] -= 50`"),
    "masked_data": ("wrong-output", "found with `x[:255] = -inf`"),
    "unread_data": ("wrong-output", "the 24 elements from [40] on that the reference does not read"),
    "default": ("wrong-output", "pass chunk=48 to `in_chunks`\n"),
}
RIGHT = {
    "right_refusal": r"n, refused: .*65.*\(AssertionError: a multiple of 32\)",
    "right_no_answer": r"n, not tried, as the set-up or the reference fails: 0 ",
    "right_reference_refuses": r"n, not tried.*: 1 2 3 63 65",
    "right_rounding": r"n, right but for rounding: .*257",
    "right_constant": r"group, not tried.*taken to be made for one",
    "right_window": r"taken to change what the wrapper computes: window=1, window=64, window=96\n",
    "right_tie": r"data, right but for rounding: `x\[2\] = 0`",
    "right_total": r"offsets.length\[0\], compared: 0 1 2 ",
    "right_pitch": r"\(state 1\)",
    "right_method": r"state, compared: a second call",
    "right_number_in_the_reference": r"(?s)^(?!.*group).*compared",
    "right_next_seed": r"state, run whole, with no numbers compared: a second call",
    "right_random": r"layouts, compared: .*transposed",
    "right_straight_through": r"gradients, .*\(it is no derivative in the test either\)",
}


@pytest.fixture(scope="module")
def faulty(repository):
    return repository.explore("-k", "not right", FAULTY="1")


@pytest.fixture(scope="module")
def fixed(repository):
    return repository.explore("-v")


def section(out, start, end):
    (found,) = re.findall(f"(?ms){start}(.*?){end}", out)
    return found


def test_the_tests_alone_find_nothing(repository):
    report = repository.pytest("--irguard-emulate=gfx950", FAULTY="1")
    assert report.code == 0, report


@pytest.mark.parametrize("name", BUGS)
def test_the_bug_is_found_and_its_trigger_is_named(faulty, name):
    kind, words = BUGS[name]
    text = section(faulty.out, rf"^_+ test_{name}\b[^\n]* _+\n", "^(?=___|===)")
    assert faulty.code == 1 and re.findall(r"(?m)^[a-z-]+$", text) == [kind] and words in text, text
    assert 'only = ["explore"]' in text and "rerun: pytest --irguard-emulate gfx950 --irguard-trial=" in text


def test_the_fixed_code_shows_nothing(fixed):
    assert fixed.code == 0, fixed
    assert len(re.findall(r"(?m)^  test_ops.py::test_\w+: [1-9]\d* trial", fixed.out)) == len(BUGS) + len(RIGHT)


@pytest.mark.parametrize("name", RIGHT)
def test_what_is_no_bug_is_tried_and_explained(fixed, name):
    text = section(fixed.out, rf"^  test_ops.py::test_{name}: ", r"^(?!    )")
    assert re.search(RIGHT[name], text), text
