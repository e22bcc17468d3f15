"""`nondeterministic` under threads, and `name-collision`."""

import pytest

from tests.gate.sources import CONFIGS, STORE, TWO_CONFIGS, add_scale
from tests.support import FLAVORS, Project

THREADED = (CONFIGS, CONFIGS + ", threaded=True")
THROUGH_SLOT = [
    ("        if index < n:", "        SLOT.value = x[0] * gain\n        if index < n:"),
    (STORE, "out[index] = x[index] * gain + SLOT.value"),
]
SLOTS = {
    "shared_slot": "SLOT = __import__('types').SimpleNamespace()",
    "local_slot": "SLOT = __import__('threading').local()",
}
WITH_LDS = (
    "        if index < n:",
    "        words = fx.SharedAllocator().allocate(fx.Array[fx.Float32, 128, 16]).peek().ptr\n"
    "        words[index] = x[0]\n        if index < n:",
)


def named(expression):
    return "    @flyc.kernel\n", f"    @flyc.kernel(name={expression})\n"


@pytest.fixture(scope="module")
def threaded(tmp_path_factory, flavor):
    project = Project(tmp_path_factory.mktemp("threads"), flavors={flavor: FLAVORS[flavor]})
    for name, slot in SLOTS.items():
        add_scale(project, name, THREADED, ("def build", f"{slot}\n\n\ndef build"), *THROUGH_SLOT)
    add_scale(project, "with_lds", THREADED, WITH_LDS)
    return project.irguard("check", "--json")


def test_a_module_level_slot_fails_under_threads_and_a_thread_local_one_does_not(threaded, flavor):
    assert threaded.kinds(f"shared_slot/a/gfx942/{flavor}") == {"nondeterministic", "missing"}
    assert threaded.kinds(f"local_slot/a/gfx942/{flavor}") == {"missing"}
    assert "notes" not in threaded.entry(f"local_slot/a/gfx942/{flavor}")


def test_flydsls_own_thread_bug_is_not_blamed_on_the_kernel_but_is_reported(threaded, flavor):
    entry = threaded.entry(f"with_lds/a/gfx942/{flavor}")
    assert [finding["kind"] for finding in entry["findings"]] == ["missing"]
    assert "had to patch FlyDSL's own thread bug" in entry["notes"][0]


def test_one_name_for_different_code_collides_even_across_a_partial_bless(project):
    project.configure(require="none")
    add_scale(project, "clash", TWO_CONFIGS, named('"scale"'))
    add_scale(project, "distinct", TWO_CONFIGS, named('f"scale_{int(gain)}"'))
    add_scale(project, "same_code", TWO_CONFIGS, named('"shared"'), ("build(gain)\n", "build(2.0)\n"))
    report = project.irguard("run", "--json", "--device", "emulator", "--suite", "clash", "--suite", "distinct")
    assert [report.kinds(name) for name in ("clash/a", "clash/b", "distinct/a")] == [{"name-collision"}] * 2 + [set()]
    assert "clash/b/gfx942/installed gives the same name" in report.messages("clash/a")

    assert project.irguard("bless", "--write", "--config", "a").code == 0
    second = project.irguard("bless", "--write", "--json", "--config", "b")
    assert list(second.statuses.values()) == ["failed", "ok", "ok"]
    assert second.kinds("clash") == {"name-collision"}
