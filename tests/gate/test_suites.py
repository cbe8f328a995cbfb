"""Several suites in a real repository: what runs, what waits, and what stays on record."""

import os
import pty
from pathlib import Path

import pytest

from harness.history import reading_tests
from harness.rules.suite import Selection
from tests.project import LOG, Project, isolated_environment

# Each line of $1 is a test's name and its command.
RUNNER = """\
echo "$2" >>~/ran
status=0
echo '<testsuite>' >"$HARNESS_REPORT"
while read -r name check; do
    if sh -c "$check"; then inner=; else inner='<failure/>' status=1; fi
    echo "<testcase file='$1' name='$name'>$inner</testcase>" >>"$HARNESS_REPORT"
done <"$1"
echo '</testsuite>' >>"$HARNESS_REPORT"
exit $status
"""
SUITES = [
    {"name": "api", "dir": "api", "run": "sh ../run.sh api.test.txt api"},
    {"name": "web", "dir": "web", "run": "sh ../run.sh web.test.txt web"},
    {"name": "e2e", "when": "done", "run": "sh run.sh e2e.test.txt e2e"},
]


def ran(project):
    names = project.noted("ran").split()
    Path(project.env["HOME"], "ran").write_text("")
    return names


def chore(project, *options):
    return project.commit("Tidy", "-m", "Feature: none", *options).text


def waiting(project):
    return project.status()["head"]["waiting"]


def on_record(project, owner="none"):
    lines = project.read(f".harness/evidence/{owner}.txt").splitlines()
    return [line.rpartition("::")[2] for line in lines if line.startswith("test ")]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    base = tmp_path_factory.mktemp("suites")
    project = Project(base / "project", isolated_environment(base))
    project.git("init")
    for name in ("api", "web"):
        project.write(f"{name}/app.txt", "fine\n")
        project.write(f"{name}/{name}.test.txt", f"{name}_works grep -q fine app.txt\n")
    project.write("e2e.test.txt", "together grep -q fine api/app.txt\n")
    project.write("run.sh", RUNNER)
    project.write("README.md", "Hello\n")
    project.commit("Start")
    together = " && ".join(f"(cd {suite.get('dir', '.')} && {suite['run']})" for suite in SUITES[2:])
    project.harness("init", "--feature", "One", "--feature", "Two", "--test", together)
    project.configure(test=None, suites=SUITES, untested=["*.md"])
    assert ran(project) == ["e2e", "e2e", "api", "web"]
    return project


@pytest.fixture
def three(template, tmp_path):
    return template.copy(tmp_path / "project")


def test_only_what_changed_runs_and_the_rest_stays_on_record(three, tmp_path):
    three.append("web/app.txt", "more\n")
    assert "not run: api, e2e" in chore(three)
    assert ran(three) == ["web"] and on_record(three) == ["api_works", "together", "web_works"]
    entry = three.json("log")["entries"][0]
    assert (entry["ran"], entry["not_run"], entry["result"]) == (["web"], ["api", "e2e"], "green")
    assert three.json("verify")["recorded"] and ran(three) == ["api", "web", "e2e"]
    three.append("README.md", "More\n")
    three.git("commit", "-am", "Docs", "-m", "Feature: none")
    three.write("api/app.txt", "half done\n")
    three.harness("plan", "add", "Three")
    three.harness("block", "F002", "--reason", "Later")
    assert ran(three) == []
    head = three.clone(tmp_path / "clone").status()["head"]
    assert head["green"] and head["waiting"] == []
    assert three.findings() == []


def test_a_bypassed_change_is_never_skipped(three):
    three.git("mv", "api/app.txt", "web/moved.txt")
    three.commit_ungated("Oops")
    three.append("README.md", "More\n")
    assert "not green (its parent is not)" in chore(three) and ran(three) == []
    three.append("web/app.txt", "more\n")
    assert "the suite api," in three.refused_commit("tests-failed", "F001: the page")


def test_a_test_that_goes_from_a_suite_that_ran_is_missed(three):
    three.write("web/web.test.txt", "")
    assert "web_works is gone" in three.refused_commit("regression", "F001: the page")


def test_a_test_may_move_to_a_suite_that_waits(three):
    three.append("api/api.test.txt", "slow true\n")
    chore(three)
    slow = {**SUITES[0], "name": "slow", "when": "done", "run": "sh ../run.sh api.test.txt slow"}
    three.configure(suites=[*SUITES, slow])
    three.replace("run.sh", "    if sh", '    [ "$name $2" != "slow api" ] || continue\n    if sh')
    assert "green" in chore(three) and "slow" in on_record(three)


def test_a_suite_that_stops_reporting_loses_no_test_even_with_a_reason(three):
    three.replace("run.sh", "status=0", '[ "$2" != web ] || exit 0\nstatus=0')
    text = three.refused_commit("regression", "F001: faster", "-m", "Test-Change: faster")
    assert "no per-test results" in text


def test_a_slow_test_belongs_to_the_feature_that_brought_it(three):
    three.append("e2e.test.txt", "second grep -q two web/two.txt\n")
    three.write("web/two.txt", "two\n")
    three.commit("F002: the page")
    assert waiting(three) == ["e2e"]
    assert "no new test" in three.refused("no-proof", "harness", "done", "F001")
    three.harness("verify")
    assert on_record(three, "F002") == ["second"]
    three.harness("done", "F002")
    assert three.json("show", "F002")["feature"]["challenge"] == "fails-without"


def test_a_flip_runs_every_suite_and_the_challenge_only_its_own(three):
    three.write("api/one.txt", "one\n")
    three.append("api/api.test.txt", "first grep -q one one.txt\n")
    three.harness("done", "F001")
    assert ran(three) == ["api", "web", "e2e"] and waiting(three) == []
    assert three.json("show", "F001")["feature"]["challenge"] == "fails-without"
    three.write("web/app.txt", "broken\n")
    three.refused("tests-failed", "harness", "done", "F002", "--proof", "manual: looked")
    assert ran(three) == ["api", "web"]


def test_a_revert_knows_what_its_checkpoint_passed(three):
    three.harness("verify")
    three.write("api/app.txt", "broken\n")
    three.commit_ungated("Oops")
    assert waiting(three) == ["e2e"]
    three.harness("revert")
    assert three.green() and waiting(three) == []


@pytest.mark.slow
def test_a_suite_has_its_own_time_limit_and_server(three):
    serve = 'exec python3 -m http.server --bind 127.0.0.1 "$HARNESS_PORT"'
    page = "sys.argv[1] + '/app.txt'"
    fetch = f'python3 -c "import sys, urllib.request as u; u.urlopen({page})" "http://127.0.0.1:$PORT"'
    three.configure(suites=[*SUITES, {"name": "page", "dir": "web", "run": fetch, "serve": serve}])
    assert three.green()
    three.configure(suites=[*SUITES, {"name": "hang", "run": "sleep 30", "timeout": 0.2}])
    assert not three.green() and "tests-failed" in three.read(LOG)


@pytest.mark.slow
def test_a_terminal_shows_which_suite_runs_and_for_how_long(three):
    three.append("web/web.test.txt", "slow sleep 1.1\n")
    screen, line = pty.openpty()
    command = f"git commit -qam 'F001: wait' 2>{os.ttyname(line)}"
    three.run("sh", "-c", command, env={"TERM": "xterm"})
    shown = os.read(screen, 10_000).decode()
    os.close(screen), os.close(line)
    assert "running web (`sh ../run.sh web.test.txt web`), 1 s" in shown and "harness: ran web" in shown


def test_a_test_that_goes_from_a_suite_that_waits_is_missed_at_once(three):
    three.append("e2e.test.txt", "unfinished false\n")
    three.commit("F001: a first test")
    assert ran(three) == ["api", "web"]
    three.write("e2e.test.txt", "other true\n")
    assert "together is gone" in three.refused_commit("regression", "F001: fewer tests")
    three.commit("F001: fewer tests", "-m", "Test-Change: it is obsolete")
    assert "together" not in on_record(three) and waiting(three) == []


def test_a_reason_given_afterwards_releases_a_test_that_waited(three):
    three.replace("run.sh", "    if sh", '    [ "$name" != together ] || continue\n    if sh')
    chore(three)
    assert "together is gone" in three.refused("regression", "harness", "verify")
    chore(three, "--allow-empty", "--trailer", "Test-Change: it is obsolete")
    assert on_record(three) == ["api_works", "web_works"] and waiting(three) == [] and three.green()


def test_a_pass_of_a_suite_that_is_gone_vouches_for_nothing(three):
    three.configure(suites=[{"name": "old", "when": "done", "run": "true"}, *SUITES])
    three.harness("verify")
    three.configure(suites=[{**suite, "when": "done"} for suite in SUITES])
    assert not three.green() and "not green (every suite waits)" in three.read(LOG)


@pytest.mark.slow
class TestChangedSuites:
    def test_a_renamed_suite_keeps_its_tests_and_a_removed_one_loses_them_at_once(self, three):
        three.harness("verify")
        three.configure(suites=[*SUITES[:2], {**SUITES[2], "name": "slow"}])
        assert three.green() and "proof suite slow e2e.test.txt" in three.read(".harness/evidence/none.txt")
        three.configure(suites=[SUITES[0], SUITES[2]])
        assert "not green (regression)" in three.read(LOG)

    def test_a_missing_folder_is_named(self, three):
        three.git("mv", "web", "site")
        assert "its `dir`, web, is no folder" in three.refused_commit("tests-failed", "F001: move")

    def test_a_suite_depends_on_its_own_tests(self, three):
        three.configure(
            suites=[{**SUITES[0], "paths": ["api", "web"]}, {**SUITES[1], "paths": ["x"]}, SUITES[2]]
        )
        three.replace("web/web.test.txt", "fine", "broken")
        assert "the suite web," in three.refused_commit("tests-failed", "F001: stricter")

    def test_the_old_tests_of_a_new_suite_prove_no_feature(self, three):
        three.write("more.test.txt", "old true\n")
        chore(three)
        three.write("web/app.txt", "fine, but not committed\n")
        three.configure(suites=[*SUITES, {"name": "more", "run": "sh run.sh more.test.txt more"}])
        three.refused("no-proof", "harness", "done", "F001")

    def test_nor_do_those_of_a_runner_that_starts_to_report(self, three):
        three.write("web/old.test.js", "old true\n")
        chore(three)
        more = """[ "$2" != web ] || echo "<testcase file='old.test.js' name='old'/>" >>"$HARNESS_REPORT"\n"""
        three.replace("run.sh", "echo '</testsuite>'", more + "echo '</testsuite>'")
        three.refused("no-proof", "harness", "done", "F001")
        three.commit("F001: report more")
        assert "old" in on_record(three)

    def test_a_slow_test_that_was_left_out_proves_the_feature_that_turns_it_on(self, three):
        three.replace("run.sh", "    if sh", '    [ "$name" != "#" ] || continue\n    if sh')
        three.append("e2e.test.txt", "# later test -f web/one.txt\n")
        chore(three)
        three.harness("verify")
        three.replace("e2e.test.txt", "# later", "later")
        three.write("web/one.txt", "one\n")
        three.harness("done", "F001")
        assert on_record(three, "F001") == ["later"]


PYTHON = """\
class TestShop:
    def test_pay(self):
        assert pay(1) == 2

@pytest.mark.parametrize("x", [1, 2])
def test_row(x):
    assert pay(x) > x

def test_fast():
    assert pay(5) == 6
"""
SCRIPT = 'test("pays", async () => {\n  await go("/");\n  expect(total()).toBe(2);\n});\n'
SOURCES = {
    "test_a.py": (PYTHON, ["TestShop::test_pay", "test_row[1]", "test_row[2]"]),
    "a.spec.js": (SCRIPT, ["pays"]),
    "ATest.java": ("@Test\nvoid pays() { check(1); }\n", ["pays"]),
}


@pytest.mark.parametrize(
    ("path", "old", "new", "in_doubt"),
    [
        ("test_a.py", "test_pay", "test_paying", True),
        ("test_a.py", "TestShop", "TestStore", True),
        ("test_a.py", "[1, 2]", "[1]", True),
        ("test_a.py", "def test_row", "@pytest.mark.skip\ndef test_row", True),
        ("test_a.py", "pay(5) == 6", "pay(6) == 7", False),
        ("test_a.py", "pay(1) == 2", "pay(2) == 3", False),
        ("test_a.py", "[1, 2]", "[1, 2, 3]", False),
        ("a.spec.js", SCRIPT, f"/* {SCRIPT} */", True),
        ("a.spec.js", "test(", "test.fixme(", True),
        ("a.spec.js", SCRIPT, SCRIPT + SCRIPT.replace("pays", "pays twice"), False),
        ("a.spec.js", '"/"', '"/shop"', False),
        ("ATest.java", "@Test", "@Test @Disabled", True),
        ("ATest.java", "pays", "buys", True),
        ("ATest.java", "(1)", "(2)", False),
    ],
)
def test_only_an_edit_that_may_lose_a_test_runs_its_waiting_suite(path, old, new, in_doubt):
    source, names = SOURCES[path]
    assert (
        reading_tests.may_have_lost(path, source.encode(), source.replace(old, new).encode(), names)
        == in_doubt
    )


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        ("test -s docs/a.md", True),
        ("grep -r x ./docs/", True),
        ("lint 'docs/*.md'", True),
        ("lint src", False),
    ],
)
def test_a_verify_runs_for_an_untested_file_that_it_names(command, runs):
    assert Selection(set(), only_untested=["docs/a.md"]).runs_verify(command) == runs


def test_a_failing_suite_that_waits_does_not_hold_up_changes_to_other_tests(three):
    three.append("e2e.test.txt", "unfinished false\n")
    three.append("api/api.test.txt", "draft test -f app.txt\n")
    three.commit("F001: first tests")
    three.replace("api/api.test.txt", "draft test -f app.txt\n", "")
    three.commit("F001: no draft")
    three.write("web/web.test.txt", "new true\nnewer true\n")
    three.commit("F001: other tests", "-m", "Test-Change: the page is new")
    assert "e2e" not in ran(three)


def test_a_run_does_not_start_on_a_waiting_suite_that_is_red(three):
    three.append("e2e.test.txt", "broken false\n")
    chore(three)
    result = three.json("run", "--command", "true", code=1)
    assert result["sessions"] == [] and "the suite e2e" in result["reason"]
