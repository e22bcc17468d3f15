"""A job's launches get the cores that have no job, and that changes no result."""

import pytest

from irguard.isolation.cores import share
from tests.gate.kit import write_suites

# Each suite notes how its launch ran, in a file that it never reads.
SUITES = """
import time

from irguard.emulator import machine, parallel
from irguard.frontends import session


def note(text):
    with open("noted.txt", "a") as file:
        print(text, file=file)


@suite
def interpreted():
    machine.Machine.attempt = lambda self, dispatch: None
    parallel.LEAST_SHARE_SECONDS = 1e-9
    merge = parallel.ParallelRun._merge
    parallel.ParallelRun._merge = lambda self, result: (note("merged"), merge(self, result))
    return Case("c", args(1 << 17), op(), twice)


@suite
def last():
    def call(x, out):
        for _ in range(1200):
            if session.cores() == 1:
                time.sleep(0.1)
        note(session.cores())
        op()(x, out)

    return Case("c", args(), call, twice)


@suite
def first():
    return Case("c", args(), op(), twice)
"""
RUN = ("run", "--device", "emulator", "--json")


@pytest.mark.parametrize(
    ("cores", "jobs", "each"), [(8, 20, 1), (8, 8, 1), (8, 3, 2), (8, 1, 8), (64, 1, 8), (1, 0, 1)]
)
def test_the_jobs_that_are_left_divide_the_cores(cores, jobs, each):
    assert share(cores, jobs) == each


def test_a_lone_entry_uses_the_other_cores_and_is_still_cached(project):
    write_suites(project, SUITES)
    noted = project.root / "noted.txt"
    alone = project.irguard(*RUN, "--suite", "interpreted", "--jobs", "1", "--no-cache")
    assert (alone.code, noted.exists()) == (0, False)
    assert project.irguard(*RUN, "--suite", "interpreted", "--jobs", "2").out == alone.out
    assert "merged" in noted.read_text()
    noted.write_text("")
    assert project.irguard(*RUN, "--suite", "interpreted", "--jobs", "3").out == alone.out
    assert noted.read_text() == ""


def test_a_running_job_gets_the_core_of_one_that_ends(project):
    write_suites(project, SUITES)
    assert project.irguard(*RUN, "--suite", "first", "--suite", "last", "--jobs", "2").code == 0
    assert set((project.root / "noted.txt").read_text().split()) == {"2"}
