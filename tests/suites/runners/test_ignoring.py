"""A known runner neither stops nor fails for an ignored test, and still fails for anything else."""

import itertools
import json
import re
import subprocess

import pytest

from harness.model.settings import names_test
from harness.suites.runners import wiring
from tests.suites.runners.conftest import slow_case


def run(suite, command, *ignored):
    """The exit code, the ids that failed, and the ids that passed."""
    outcomes = suite.run(command, ignored=ignored).outcomes
    return suite.code, *({test for test in outcomes if outcomes[test] == how} for how in ("failed", "passed"))


def test_the_expression_names_the_same_tests_as_the_rules(suite):
    suite.need("node")
    parts = ["a", "a/b.py", "::", " > ", "[1]", "/", ":", "😀", "(x|$^+{\\-\n"]
    ids = ["".join(some) for size in range(1, 5) for some in itertools.product(parts, repeat=size)]
    ids += ["f::a::b::a", "f::a > b > a", "f::b > a > b", "f::b::a::b", "f > a::b", "f::b:::a", "f::b > > a"]
    patterns = [part for part in parts if part != "/"]
    patterns += ["./a/", "a::a", "a > a", "*", "?", "a*", "*::a", "**/b.py", "?[1]", "a/*.py", "b.py"]
    expected = [[test for test in ids if names_test(pattern, test)] for pattern in patterns]
    expressions = [wiring.ignoring_expression([pattern]) for pattern in patterns]
    assert [list(filter(re.compile(one).match, ids)) for one in expressions] == expected
    script = """const [all, ids] = JSON.parse(fs.readFileSync(0, 'utf8'));
    JSON.stringify(all.map((one) => new RegExp(one, 'u')).map((one) => ids.filter((id) => one.test(id))))"""
    said = subprocess.check_output(["node", "-p", script], input=json.dumps([expressions, ids]).encode())
    assert json.loads(said) == expected


PYTHON = {
    "test_a.py": "import long_gone\n",
    "test_b.py": """import unittest
class T(unittest.TestCase):
    def test_1_old(self):
        self.fail()
    def test_2_old(self):
        with self.subTest(n=1):
            raise ValueError
    @unittest.expectedFailure
    def test_3_old(self):
        pass
    def test_4_new(self):
        pass
""",
}
PYTEST = "python -m pytest -q -p no:cacheprovider"


@pytest.mark.parametrize("command", [f"{PYTEST} -x", "python -m unittest -f", slow_case(f"{PYTEST} -x -n 2")])
def test_python_goes_on_past_ignored_tests_and_files(suite, command):
    suite.write(PYTHON)
    failed = {"test_a.py", *(f"test_b.py::T::test_{n}_old" for n in (1, 2, 3))}
    assert run(suite, command, "test_a.py", "*_old") == (0, failed, {"test_b.py::T::test_4_new"})
    assert run(suite, command, "test_a.py", "test_1_old")[0]


def test_pytest_still_fails_for_a_plugin_s_threshold(suite):
    # This is how pytest-cov fails a run.
    plugin = """import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    yield
    session.testsfailed += 1
"""
    suite.write({**PYTHON, "conftest.py": plugin})
    assert run(suite, PYTEST, "test_a.py", "*_old")[0] == 1


def test_the_next_step_is_reached_when_pytest_has_only_an_ignored_file(suite):
    suite.write({"test_a.py": PYTHON["test_a.py"]})
    assert run(suite, f"{PYTEST} test_a.py && exit 7", "test_a.py") == (7, {"test_a.py"}, set())


NODE = "const { describe, test, before } = require('node:test');\n"
SCRIPT = """describe('sums', () => {
  test('old', () => { throw new Error('no'); });
  test('new', () => {});
});
"""
OLD, NEW, BROKEN = "test/a.test.js::sums > old", "test/a.test.js::sums > new", "test/broken.test.js"


@pytest.mark.parametrize(
    "command", ["node --test", slow_case("jest --bail -i"), slow_case("vitest run --globals --bail 1")]
)
def test_javascript_goes_on_past_ignored_tests_and_files(suite, command):
    suite.need(runner := command.split()[0])
    source = NODE + SCRIPT if runner == "node" else SCRIPT
    suite.write({"package.json": "{}", "test/a.test.js": source, BROKEN: "this is ( not code"})
    assert run(suite, command, "old", BROKEN) == (0, {OLD, BROKEN}, {NEW})
    assert run(suite, command, "old")[0] == run(suite, command, BROKEN)[0] == 1


def test_node_does_not_fail_the_test_around_an_ignored_one(suite):
    suite.need("node")
    inner = "test('outer', async (t) => { await t.test('old', () => { throw new Error('no'); }); });"
    suite.write({"a.test.js": NODE + inner})
    assert run(suite, "node --test", "old") == (0, {"a.test.js::outer > old"}, {"a.test.js::outer"})


def test_a_crash_of_node_after_an_ignored_failure_counts(suite):
    suite.need("node")
    suite.write({"test/a.test.js": NODE + SCRIPT + "setTimeout(() => { throw new Error('late'); }, 200);"})
    assert run(suite, "node --test", "old")[1] == {OLD, "test/a.test.js"}


@pytest.mark.parametrize(("percent", "code"), [slow_case(100, 1), slow_case(0, 0)])
def test_jest_still_fails_for_its_coverage_threshold(suite, percent, code):
    suite.need("jest")
    settings = {"coverageThreshold": {"global": {"functions": percent}}}
    suite.write(
        {
            "package.json": json.dumps({"jest": settings}),
            "lib.js": "exports.unused = () => 1;",
            "test/a.test.js": f"require('../lib.js');\n{SCRIPT}",
        }
    )
    assert run(suite, "jest --coverage", "old") == (code, {OLD}, {NEW})


@pytest.mark.slow
def test_an_ignored_test_may_miss_its_jest_snapshot(suite):
    suite.need("jest")
    suite.write(
        {"package.json": "{}", "a.test.js": "test('old', () => expect(1).toMatchInlineSnapshot(`2`));"}
    )
    assert run(suite, "jest", "old") == (0, {"a.test.js::old"}, set())


@pytest.mark.slow
def test_vitest_still_checks_coverage(suite):
    suite.need("vitest")
    provider = """export default { getProvider: () => ({
      name: 'strict', initialize(vitest) { this.options = vitest.config.coverage; }, clean() {},
      resolveOptions() { return this.options; }, onAfterSuiteRun() {}, generateCoverage() {},
      reportCoverage() { process.exitCode = 9; } }) };"""
    coverage = {"enabled": True, "provider": "custom", "customProviderModule": "./strict.mjs"}
    config = f"export default {json.dumps({'test': {'coverage': coverage}})}"
    suite.write({"strict.mjs": provider, "vitest.config.mjs": config, "test/a.test.js": SCRIPT})
    assert run(suite, "vitest run --globals", "old") == (9, {OLD}, {NEW})


@pytest.mark.slow
def test_an_unhandled_error_in_vitest_counts_unless_its_file_is_ignored(suite):
    suite.need("vitest")
    stray = "test('stray', async () => { Promise.reject(new Error('x')); await new Promise(setImmediate); });"
    suite.write({"package.json": "{}", "test/a.test.js": SCRIPT + stray})
    assert run(suite, "vitest run --globals", "old")[0] == 1
    assert run(suite, "vitest run --globals", "test/a.test.js")[0] == 0


GO = {
    "go.mod": "module m\n\ngo 1.21\n",
    "a/a_test.go": """package a
import "testing"
func TestOld(t *testing.T) { panic("no") }
func TestTable(t *testing.T) {
	t.Run("old", func(t *testing.T) { t.Fail() })
	t.Run("new", func(t *testing.T) {})
}
""",
    "broken/b_test.go": "package broken\nvar x int = gone\n",
}


@pytest.mark.parametrize("flags", ["-failfast", slow_case("-coverprofile=c.out -skip Other")])
@pytest.mark.slow
def test_go_runs_a_package_again_without_its_ignored_failures(suite, flags):
    suite.need("go")
    suite.write(GO)
    assert run(suite, f"go test -vet=off {flags} ./...", "TestOld", "TestTable/old", "broken") == (
        0,
        {"a/a_test.go::TestOld", "a/a_test.go::TestTable/old", "broken"},
        {"a/a_test.go::TestTable", "a/a_test.go::TestTable/new"},
    )


@pytest.mark.parametrize("source", ["var x int = gone", 'import _ "m/unwritten"'])
@pytest.mark.slow
def test_go_builds_a_package_without_an_ignored_file_that_does_not_compile(suite, source):
    suite.need("go")
    passing = 'package m\nimport "testing"\nfunc TestOld(t *testing.T) {}\n'
    suite.write({"go.mod": GO["go.mod"], "old_test.go": passing, "new_test.go": f"package m\n{source}\n"})
    assert run(suite, "go test ./...", "new_test.go") == (0, {"new_test.go"}, {"old_test.go::TestOld"})
    suite.write({"m.go": "package m\nvar y int = missing\n"})
    assert run(suite, "go test ./...", "new_test.go")[0] == 1


@pytest.mark.slow
def test_go_still_fails_for_what_an_ignored_failure_would_hide(suite):
    suite.need("go")
    suite.write(GO)
    ignored = ("TestOld", "TestTable/old")
    assert run(suite, "go test ./...", *ignored)[0] == 1
    main = 'package a\nimport ("os"; "testing")\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(1) }\n'
    suite.write({"a/main_test.go": main})
    code, failed, _ = run(suite, "go test ./a", *ignored)
    assert code == 1 and "a" in failed


MANIFEST = '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
RUST = {"Cargo.toml": MANIFEST, "src/lib.rs": "#[test] fn old() { panic!() }\n#[test] fn new() {}\n"}


@pytest.mark.slow
def test_cargo_goes_on_past_ignored_tests_and_files(suite):
    suite.need("cargo")
    suite.write(RUST)
    assert run(suite, "cargo test", "old") == (0, {"src/lib.rs::old"}, {"src/lib.rs::new"})
    suite.write({"tests/gone.rs": "use long_gone;"})
    failed = {"src/lib.rs::old", "tests/gone.rs"}
    assert run(suite, "cargo test", "old", "tests/gone.rs") == (0, failed, {"src/lib.rs::new"})
    suite.write({"build.rs": "fn main() {}"})
    assert run(suite, "cargo test --all-targets", "old", "tests/gone.rs") == (0, failed, {"src/lib.rs::new"})
    assert "--custom-build" not in suite.output


@pytest.mark.parametrize(
    "more",
    [
        {"examples/bad.rs": "fn main() { gone() }", "tests/gone.rs": "use long_gone;"},
        {
            "Cargo.toml": MANIFEST + '[[test]]\nname = "own"\nharness = false\n',
            "tests/own.rs": "fn main() { panic!() }",
        },
    ],
)
@pytest.mark.slow
def test_cargo_still_fails_for_another_target(suite, more):
    suite.need("cargo")
    suite.write(RUST | more)
    assert run(suite, "cargo test", "old", "tests/gone.rs")[0] == 101


@pytest.mark.slow
@pytest.mark.parametrize(("user", "code"), [("db", 1), ("", 0)])
def test_an_ignored_test_does_not_excuse_the_teardown_of_a_fixture_that_others_use(suite, user, code):
    fixture = "import pytest\n@pytest.fixture(scope='session')\ndef db():\n    yield\n    raise OSError\n"
    tests = f"def test_new({user}): pass\ndef test_old(db): assert 0\n"
    suite.write({"conftest.py": fixture, "test_a.py": tests})
    suite.run("python -m pytest", ignored=["test_old"])
    assert suite.code == code
