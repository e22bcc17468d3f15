"""`doctor` reports a compiler that does not import if, and only if, the project uses it."""

import json
import shutil

import pytest

from tests.gate.kit import write_suites
from tests.support import REPOSITORY
from tests.triton_gate.support import as_if_installed

BROKEN = "raise ImportError('libtriton.so: undefined symbol')"
ABSENT = "raise ModuleNotFoundError(\"No module named 'triton'\", name='triton')"
OPTIONAL = "try:\n    import triton.language\nexcept ImportError:\n    pass\n"
PINS = '[tool.irguard.tests]\npaths = ["test_k.py"]\narchs = ["gfx950"]\n'
slow = pytest.mark.slow


@pytest.fixture
def doctor(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "library.py").write_text("import triton\n")
    (site / "prober.py").write_text(OPTIONAL)

    def doctor(triton):
        """The exit status, and what it says of Triton."""
        (site / "triton.py").write_text(triton or "")
        report = project.irguard("doctor", "--json", env={"PYTHONPATH": str(site)} if triton else as_if_installed())
        checks = [each for each in json.loads(report.out)["checks"] if not each["subject"].startswith("HIP C++")]
        checks = [each for each in checks if "triton" in str(each).lower()]
        return report.code, "".join(f"{each['state']}: {each['text']}" for each in checks)

    return doctor


@pytest.mark.parametrize(
    ("triton", "test", "use"),
    [
        (BROKEN, "import triton", "test_k fails for that reason"),
        (BROKEN, "def test_it():\n    from triton import jit", "test_k.py:2 imports it"),
        pytest.param(BROKEN, "import library", "test_k fails for that reason", marks=slow),
        pytest.param(BROKEN, OPTIONAL, "test_k.py:2 imports it", marks=slow),
        pytest.param(BROKEN, "def test_it():\n    pytest.importorskip('triton')", "test_k.py:2 imports it", marks=slow),
        pytest.param("import os; os.abort()", "import triton", "fails for that reason", marks=slow),
        pytest.param(ABSENT, "import triton", "test_k fails for that reason", marks=slow),
    ],
)
def test_a_triton_that_the_tests_use_is_missing(project, doctor, triton, test, use):
    project.write("pyproject.toml", PINS)
    project.write("test_k.py", test)
    code, said = doctor(triton)
    assert (code, said.startswith("missing: it does not import"), use in said) == (1, True, True), said


@pytest.mark.parametrize(("triton", "module"), [(BROKEN, "import prober"), pytest.param(ABSENT, OPTIONAL, marks=slow)])
def test_a_triton_that_the_suites_do_without_is_not_mentioned(project, doctor, triton, module):
    write_suites(project, module)
    project.write("scripts/compare.py", "import triton")
    assert doctor(triton) == (0, "")


def test_goldens_show_a_use_that_the_source_does_not(project, doctor):
    write_suites(project, "")
    (project.root / "goldens/add_rmsnorm").mkdir(parents=True)
    shutil.copy(REPOSITORY / "goldens/add_rmsnorm/triton39.yaml", project.root / "goldens/add_rmsnorm/installed.yaml")
    code, said = doctor(BROKEN)
    assert (code, "the goldens of add_rmsnorm were made with it" in said, "undefined symbol" in said) == (1, True, True)


@slow
def test_with_no_settings_a_broken_triton_is_a_note_and_a_sound_one_is_named(project, doctor):
    (project.root / "pyproject.toml").unlink()
    code, said = doctor(BROKEN)
    assert (code, said.startswith("note: ")) == (0, True), said
    code, said = doctor(None)
    assert (code, said.startswith("ok: Triton 3.9.0")) == (0, True), said
