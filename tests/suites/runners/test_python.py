import sys

import pytest

from tests.suites.runners.conftest import slow_case

ONE = {"tests/test_a.py": "def test_a(): pass\n"}
PASSES = {"tests/test_a.py::test_a": "passed"}
EVERY_KIND = """
import pytest

@pytest.fixture
def bad_setup(): raise OSError
@pytest.fixture
def bad_teardown():
    yield
    raise OSError

class TestX:
    @pytest.mark.parametrize("a, b", [(1, 2), (__file__, "x::y")])
    def test_y(self, a, b): pass

def test_fails(): assert 0
def test_skips(): pytest.skip()
@pytest.mark.xfail
def test_xfail(): assert 0
@pytest.mark.xfail
def test_xpass(): pass
def test_setup(bad_setup): pass
def test_teardown(bad_teardown): pass
def test_deselected(): pass
"""


@pytest.mark.parametrize("runner", ["pytest", slow_case("python -m pytest -n 2")])
def test_every_kind_of_outcome(suite, runner):
    suite.write({"tests/test_a.py": EVERY_KIND})
    assert suite.outcomes(f"{runner} -p no:cacheprovider -k 'not deselected'", code=1) == {
        "tests/test_a.py::TestX::test_y[1-2]": "passed",
        "tests/test_a.py::TestX::test_y[tests/test_a.py-x::y]": "passed",
        "tests/test_a.py::test_fails": "failed",
        "tests/test_a.py::test_skips": "skipped",
        "tests/test_a.py::test_xfail": "skipped",
        "tests/test_a.py::test_xpass": "skipped",
        "tests/test_a.py::test_setup": "failed",
        "tests/test_a.py::test_teardown": "failed",
    }
    reasons = suite.results.why("failed")
    assert [reasons[f"tests/test_a.py::test_{name}"] for name in ("fails", "setup")] == [
        "AssertionError: assert 0",
        "OSError",
    ]
    assert suite.files() == ["tests/test_a.py"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "cd tests && pytest",
        "pytest --rootdir=elsewhere tests",
        f"A=1 PYTHONPATH=src '{sys.executable}' -m pytest",
        f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 '{sys.executable}' -m pytest",
        'pytest --junitxml="$HARNESS_REPORT"',
        "make test",
        "sh scripts/test.sh",
    ],
)
def test_any_way_to_start_pytest_gives_the_same_id(suite, command):
    suite.need("make")
    script = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=src python3 -m pytest\n"
    makefile = "export PYTHONPATH := src\ntest:\n\tpytest\n"
    suite.write({**ONE, "Makefile": makefile, "scripts/test.sh": script, "elsewhere/x": ""})
    assert suite.outcomes(command) == PASSES


def test_uv_run_where_its_cache_cannot_be_written(suite):
    suite.need("uv")
    suite.env["UV_CACHE_DIR"] = f"{suite.root}/tests/test_a.py/cache"
    suite.write(ONE)
    assert suite.outcomes(f"uv run --offline --no-project --python '{sys.executable}' pytest") == PASSES


@pytest.mark.parametrize("prefix", ["", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "])
def test_a_python_that_cannot_be_wired_still_passes(suite, prefix):
    suite.write(ONE)
    assert suite.run(f"{prefix}python -I -m pytest") is None
    assert suite.code == 0


@pytest.mark.parametrize("command", ["pytest", "pytest tests"])
def test_no_tests(suite, command):
    assert suite.finds_nothing(command)


def test_a_usage_error_is_not_an_empty_suite(suite):
    assert suite.outcomes("pytest --no-such-flag", code=4) == {}


def test_an_empty_runner_does_not_excuse_a_chain_that_it_cut_short(suite):
    suite.write(ONE)
    assert suite.outcomes("pytest && pytest -k nothing && exit 1", code=5) == PASSES


@pytest.mark.parametrize(("file", "code"), [("tests/test_b.py", 2), ("tests/conftest.py", 4)])
def test_a_file_that_does_not_import_fails(suite, file, code):
    suite.write({**ONE, file: "import missing_module\n"})
    assert suite.outcomes("pytest", code) == {file: "failed"}
    assert "ModuleNotFoundError: No module named 'missing_module'" in suite.results.why("failed")[file]


def test_leaving_with_exit_0_half_way_passes_no_test(suite):
    suite.write({"test_a.py": "import os\ndef test_a(): os._exit(0)\n"})
    assert suite.outcomes("pytest") == {}


def test_tests_see_no_wiring_and_their_own_pytest_is_not_heard(suite):
    outer = """
import os, subprocess, pytest
def test_outer():
    assert "PYTHONPATH" not in os.environ and "NODE_OPTIONS" not in os.environ
    assert subprocess.run(["pytest", "inner.py"]).returncode == 1
    assert pytest.main(["inner.py"]) == 1
"""
    suite.write({"test_outer.py": outer, "inner.py": "def test_inner(): assert 0\n"})
    assert suite.outcomes("pytest") == {"test_outer.py::test_outer": "passed"}


def test_two_runners_in_a_chain(suite):
    suite.need("node")
    suite.write({**ONE, "a.test.js": "require('node:test')('b', () => {})"})
    assert suite.outcomes("pytest && node --test") == {**PASSES, "a.test.js::b": "passed"}


SUBTESTS = """
import unittest
class A(unittest.TestCase):
    def test_some(self):
        with self.subTest(1): self.skipTest("")
        with self.subTest(2): pass
    def test_none(self):
        with self.subTest(1): self.skipTest("")
"""


@pytest.mark.parametrize("start", ["python3 -W error -X dev -munittest", f"'{sys.executable}' -m unittest"])
def test_unittest_however_python_starts_and_with_a_skipped_subtest(suite, start):
    suite.write({"test_a.py": SUBTESTS})
    assert suite.outcomes(f"{start} test_a") == {
        "test_a.py::A::test_some": "passed",
        "test_a.py::A::test_none": "skipped",
    }


def test_the_word_unittest_stays_where_the_probe_cannot_take_its_place(suite):
    suite.write({"test_a.py": SUBTESTS, "say.py": "import sys; print(sys.argv[1:])"})
    assert suite.run("python3 -E -m unittest && python3 say.py -m unittest '' 'a b'") is None
    assert suite.code == 0 and "['-m', 'unittest', '', 'a b']" in suite.output


def test_unittest(suite):
    cases = """
import unittest
class A(unittest.TestCase):
    def test_passes(self): pass
    def test_subtest(self):
        with self.subTest(1): self.fail()
    @unittest.skip("")
    def test_skips(self): pass
    @unittest.expectedFailure
    def test_xfail(self): self.fail()
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test_never(self): pass
"""
    suite.write({"tests/__init__.py": "", "tests/test_a.py": cases, "tests/test_b.py": "import missing\n"})
    assert suite.outcomes("python3 -m unittest discover", code=1) == {
        "tests/test_a.py::A::test_passes": "passed",
        "tests/test_a.py::A::test_subtest": "failed",
        "tests/test_a.py::A::test_skips": "skipped",
        "tests/test_a.py::A::test_xfail": "skipped",
        "tests/test_a.py::B::setUpClass": "failed",
        "tests/test_b.py": "failed",
    }
    assert suite.results.why("failed")["tests/test_b.py"] == "ModuleNotFoundError: No module named 'missing'"
