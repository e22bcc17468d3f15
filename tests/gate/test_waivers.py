"""A repository can accept today's findings, site by site, and fail only on new ones."""

from tests.gate.kit import write_suites

SUITES = """
KEPT = []


def publish(out, value):
    out[0] = value


def racy(name, body):
    @flyc.kernel(name=name)
    def kernel(x: fx.Tensor, out: fx.Tensor, last: fx.Tensor):
        out[fx.block_idx.x] = x[fx.block_idx.x] * 2.0
        body(last, x[fx.block_idx.x])

    @flyc.jit
    def launcher(x: fx.Tensor, out: fx.Tensor, last: fx.Tensor):
        kernel(x, out, last).launch(grid=(4, 1, 1), block=(1, 1, 1))

    return launcher


def case(launch):
    return Case("c", {**args(4), "last": Scratch((2,), F)}, launch, lambda x, out, last: 2 * x)


@suite
def first():
    return case(racy("same", publish))


@suite
def second():
    launcher = racy("same", lambda last, value: None)
    return case(lambda x, out, last: (KEPT.append(x), launcher(x, out, last))[1])
"""
NEW_RACE = """

def publish_too(out, value):
    out[1] = value


@suite
def third():
    return case(racy("other", publish_too))
"""
RUN = ("run", "--device", "emulator")


def test_from_the_first_findings_to_a_stale_waiver(project):
    path = write_suites(project, SUITES)
    found = project.irguard(*RUN).out
    assert f'kind = "race"\n    at = "{path}::publish"' in found
    for text in ("out[0] = value", "body(last, x[fx.block_idx.x])"):
        assert any(f"{path}:{project.line_of(path, text)} " in line and text in line for line in found.splitlines())

    waived = project.irguard("waive", "--reason", "accepted for now")
    assert waived.code == 0
    assert waived.out.splitlines()[-5:] == [
        "added 4 waivers to pyproject.toml",
        f"  retained-tensor at {path}::case",
        f"  name-collision at {path}::first",
        f"  race at {path}::publish",
        f"  name-collision at {path}::second",
    ]
    blessed = project.irguard("bless", "--write", "--json", "--device", "emulator")
    assert [entry["validated"] for entry in blessed.entries.values()] == [True, True]
    assert f"waived race at {path}::publish: accepted for now" in blessed.entry("first")["notes"]

    write_suites(project, SUITES + NEW_RACE)
    assert list(project.irguard(*RUN, "--json").statuses.values()) == ["ok", "ok", "failed"]

    write_suites(project, SUITES.replace("out[0] = value", "out[0] + value").replace("KEPT.append(x)", "0"))
    project.edit(path, "def second", "def renamed")
    project.edit(path, 'launcher = racy("same"', 'launcher = racy("own"')
    stale = project.irguard(*RUN, "--json")
    messages = [finding["message"] for entry in stale.entries.values() for finding in entry["findings"]]
    assert (stale.code, len(messages)) == (1, 4) and all("waives nothing" in message for message in messages)
    assert sum("no such file or function" in message for message in messages) == 1
    assert project.irguard(*RUN, "--suite", "first").code == 0
