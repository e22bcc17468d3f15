"""Refuses files that are not exactly the shards of one run."""

import collections
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence

from irguard.model import CannotStart
from irguard.render.text import and_more
from irguard.shards.checkout import Checkout
from irguard.shards.file import Shard

_NAMED = 5
Files = Sequence[tuple[str, Shard]]


def require_one_run(files: Files, here: Checkout) -> None:
    if problem := next(_problems(files, here), None):
        raise CannotStart(f"the shards are not one whole run: {problem}")


def require_each_once(expected: Collection[object], found: Iterable[object], noun: str) -> None:
    """`expected` are the entries or tests of the whole run, and `found` those for which the shards have results."""
    counts = collections.Counter(found)
    problems = {
        "no shard has a result for": [each for each in expected if each not in counts],
        "more than one shard has a result for": [each for each, count in counts.items() if count > 1],
        "this checkout does not have": [*counts.keys() - set(expected)],
    }
    for problem, names in problems.items():
        if names:
            listed = ", ".join(sorted(map(str, names))[:_NAMED]) + and_more(len(names) - _NAMED)
            raise CannotStart(f"the shards are not one whole run: {problem} the {noun} {listed}")


def _problems(files: Files, here: Checkout) -> Iterator[str]:
    first_name, first = files[0]
    names: dict[int, str] = {}
    for name, shard in files:
        if difference := shard.checkout.difference_from(here):
            yield f"{name} {difference}"
        if shard.command != first.command:
            yield f"{first_name} is of `{first.command}`, and {name} of `{shard.command}`; merge each on its own"
        if shard.count != first.count:
            yield f"{first_name} is one of {first.count} shards, and {name} one of {shard.count}"
        if shard.number in names:
            yield f"{names[shard.number]} and {name} are both shard {shard.number}/{shard.count}"
        names[shard.number] = name
        if shard.entries and first.entries and shard.entries.part.card != first.entries.part.card:
            yield f"{first_name} ran on {first.entries.part.card}, and {name} on {shard.entries.part.card}"
        if shard.tests and first.tests and shard.tests.compilers != first.tests.compilers:
            yield f"{first_name} had {', '.join(first.tests.compilers)}, and {name} {', '.join(shard.tests.compilers)}"
        if shard.tests and first.tests and (other := shard.tests.ids.selected ^ first.tests.ids.selected):
            yield f"{first_name} and {name} divide different sets of tests; only one set has {min(other)}"
    absent = (f"{number}/{first.count}" for number in range(1, first.count + 1) if number not in names)
    if missing := ", ".join(itertools.islice(absent, _NAMED)):
        yield f"there is no file of shard {missing}{and_more(first.count - len(names) - _NAMED)}"
