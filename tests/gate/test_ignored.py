"""One test's result excuses nothing else: not another step of the command, and not a namesake."""

import sys

import pytest

from harness.model import record
from harness.model.plan import Plan
from harness.model.settings import Config
from harness.rules.suite import DueChecks, SuiteOutcome
from harness.suites.request import SuiteRequest
from tests.gate.conftest import built_once

pytestmark = pytest.mark.slow

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 '{sys.executable}' -m pytest -q -p no:cacheprovider"
COPY = 'cp report.xml "$HARNESS_REPORT"'
CHORE = "Tidy\n\nFeature: none"


def report(*cases, failing=()):
    """As mocha writes it. Each case is `classname/name`."""
    rows = (
        '<testcase file="t.js" classname="{}" name="{}">'.format(*case.split("/"))
        + ("<failure/></testcase>" if case in failing else "</testcase>")
        for case in cases
    )
    return f"<testsuite>{''.join(rows)}</testsuite>"


def outcome(folder, command, *ignored):
    config = Config({"test": command, "ignore_tests": list(ignored)})
    run = folder.run_suite(SuiteRequest(config, [command]))
    return SuiteOutcome(DueChecks(Plan({}), config), run)


def test_an_ignored_failure_hides_neither_a_linter_nor_the_other_tests(calc):
    calc.write("tests/test_a_old.py", "import long_gone\n")
    calc.write("Makefile", f"test:\n\t{PYTEST}\n\t! grep -q TODO calc.py\n")
    calc.commit_ungated("Old test")
    calc.configure(test="make test", ignore_tests=["tests/test_a_old.py"])
    assert calc.green()
    calc.append("calc.py", "# TODO\n")
    calc.refused_commit("tests-failed", CHORE)
    calc.write("calc.py", "def same(a):\n    return 0\n")
    assert "test_same" in calc.refused_commit("tests-failed", CHORE)


def test_a_run_in_which_only_an_ignored_file_failed_to_load_checks_nothing(folder):
    folder.write("test_old.py", "import long_gone\n")
    suite = outcome(folder, PYTEST, "test_old.py")
    assert suite.ignored == {"test_old.py"} and not suite.checked_something


def test_a_report_that_repeats_a_known_runner_s_failure_excuses_no_exit_code(folder):
    folder.write("test_a.py", "def test_old():\n    assert False\n\n\ndef test_new():\n    pass\n")
    folder.write("report.xml", report("a/test_old", failing=["a/test_old"]))
    assert outcome(folder, f"{PYTEST}; {COPY}; exit 1", "test_old").violations([])


@pytest.mark.parametrize(
    ("ending", "others", "excused"),
    [
        ("exit 1", ["a/new"], True),
        ("exit 3", ["a/new"], True),
        ("make -s", ["a/new"], True),
        ("exit 2", ["a/new"], False),
        ("exit 139", ["a/new"], False),
        ("exit 1", [], False),
    ],
)
def test_plain_junit_excuses_only_an_exit_code_that_failing_tests_give(folder, ending, others, excused):
    failing = ["old/one", "old/two", "old/three"]
    folder.write("report.xml", report(*failing, *others, failing=failing))
    folder.write("Makefile", "test:\n\tfalse\n")
    assert (not outcome(folder, f"{COPY}; {ending}", "old").violations([])) == excused


def test_a_runner_that_broke_off_is_not_excused(folder):
    folder.write("report.xml", report("a/new").replace("<testsuite>", '<testsuite name="old"><error/>'))
    suite = outcome(folder, f"{COPY}; exit 1", "old")
    assert suite.ignored == {"old"} and suite.violations([])


def test_a_cached_pass_does_not_outlive_ignore_tests(project):
    project.configure(ignore_tests=["checks/old.sh"])
    project.write("checks/old.sh", "false\n")
    project.commit(CHORE)
    assert project.green()
    project.configure(ignore_tests=[])
    assert not project.green()


def on_record(project, owner):
    return sorted(record.tests_in(record.parse("", project.read(record.path_of(owner)).encode())[1]))


SOURCE = """describe('login', () => { it('works', () => { expect(login()).toBe(1); }); });
describe('search', () => { it('works', () => { expect(search()).toBe(2); }); });
"""


@built_once("repo")
def with_former_ids(repo):
    """F001 has `t.js::works` on record, as the first release wrote the ids of these two tests."""
    repo.write("report.xml", report("/loads"))
    repo.commit("Tests")
    repo.harness("init", "--feature", "One", "--feature", "Two", "--test", COPY)
    repo.write("t.js", SOURCE)
    repo.write("report.xml", report("/loads", "/works"))
    repo.harness("done", "F001")
    assert on_record(repo, "F001") == ["t.js::works"]


@pytest.fixture
def released(with_former_ids):
    with_former_ids.write("report.xml", report("/loads", "login/works", "search/works"))
    return with_former_ids


def test_former_ids_are_carried_over_and_then_each_test_counts(released):
    released.flip("F002")
    released.refused_commit("no-proof", "The old tests prove nothing new")
    released.flip("F002", to=False)
    assert "touches the tests" not in released.commit("F002: start").text
    assert on_record(released, "F001") == ["t.js::login > works", "t.js::search > works"]
    assert released.green() and released.findings() == []
    for left in (["login/works"], ["login/works", "cart/works"], ["login/works", "/works"]):
        released.write("report.xml", report("/loads", *left))
        assert "search > works is gone" in released.refused_commit("regression", CHORE)


def test_assertions_stay_guarded_under_a_classname_that_is_not_in_the_source(released):
    released.write("t.js", "it('works', () => { expect(login()).toBe(1); });\n")
    released.write("report.xml", report("/loads", "/works"))
    released.commit(CHORE)
    released.write("report.xml", report("/loads", "Chrome/works"))
    for id in ("t.js::works", "t.js::Chrome > works"):  # the commit that carries the id over, and a later one
        released.replace("t.js", "toBe(1)", "toBeDefined()")
        assert id in released.refused_commit("test-changed", CHORE)
        released.replace("t.js", "toBeDefined()", "toBe(1)")
        released.commit(CHORE, "--allow-empty")


def test_patterns_with_former_ids_still_match(released):
    released.write("report.xml", report("/loads", "login/works", "a/old", failing=["a/old"]))
    released.commit_ungated("An old test")
    released.configure(ignore_tests=["t.js::old"])
    released.flip("F002")
    assert "ignored: t.js::a > old" in released.commit("Two\n\nProof: t.js::works").text
    assert on_record(released, "F002") == ["t.js::login > works"]


def test_a_namesake_on_record_does_not_stand_in_for_a_test_outside_any_group(released):
    released.write("report.xml", report("/loads", "/works", "cart/works"))
    released.append("t.js", "describe('cart', () => { it('works', () => { expect(cart()).toBe(3); }); });\n")
    released.harness("done", "F002")
    assert on_record(released, "F002") == ["t.js::cart > works"]
    released.write("report.xml", report("/loads", "cart/works"))
    released.refused_commit("regression", CHORE)
